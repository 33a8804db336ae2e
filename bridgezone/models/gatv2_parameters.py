"""The parameters of PyG's `GATv2Conv`, without PyG.

Importing it takes two seconds, and each process that builds its layer leaves two files in the
temporary folder. Only the paths that run its layer should pay for that.
"""

import math
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call

from bridgezone.models.gatv2_kernels import NEGATIVE_SLOPE


class GATv2Parameters(nn.Module):
    """Names, order and, from the same seed, first values are those of `GATv2Conv`."""

    def __init__(
        self, in_channels: int, out_channels: int, heads: int = 1, edge_dim: int | None = None
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels = in_channels, out_channels
        self.heads, self.edge_dim = heads, edge_dim
        width = heads * out_channels
        self.att = nn.Parameter(torch.empty(1, heads, out_channels))
        self.bias = nn.Parameter(torch.zeros(width))
        self.lin_l, self.lin_r = nn.Linear(in_channels, width), nn.Linear(in_channels, width)
        if edge_dim:
            self.lin_edge = nn.Linear(edge_dim, width, bias=False)
        for linear in self.children():
            _glorot(linear.weight)
            if linear.bias is not None:
                bound = 1 / math.sqrt(in_channels)
                nn.init.uniform_(linear.bias, -bound, bound)
        _glorot(self.att)

    def by_library(self, x: Tensor, index: Tensor, features: Tensor | None, **options: bool) -> Any:
        """What `GATv2Conv` gives with these parameters, on any device."""
        layer = _library_layer(self.in_channels, self.out_channels, self.heads, self.edge_dim)
        return functional_call(layer, dict(self.named_parameters()), (x, index, features), options)


def _glorot(values: Any) -> None:
    bound = math.sqrt(6 / sum(values.shape[-2:]))
    nn.init.uniform_(values, -bound, bound)


@cache
def _library_layer(inputs: int, outputs: int, heads: int, edge_dim: int | None) -> nn.Module:
    from torch_geometric.nn import GATv2Conv

    # With no values of its own, so that building it draws no random numbers.
    with torch.device("meta"):
        return GATv2Conv(
            inputs,
            outputs,
            heads,
            negative_slope=NEGATIVE_SLOPE,
            add_self_loops=False,
            edge_dim=edge_dim,
        )
