"""PyG's GATv2 layer, with its edge stage fused into one compiled pass on the CPU."""

import math
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from bridgezone.models.dense import Dense
from bridgezone.models.gatv2_kernels import FEATURES, NEGATIVE_SLOPE, attend, attend_backward
from bridgezone.models.lanes import LANES


@dataclass(frozen=True)
class Edges:
    """Directed edges sorted by destination, self loops included."""

    starts: np.ndarray
    """int32 [nodes + 1]: the edges into node i are `starts[i]` to `starts[i + 1]`."""
    sources: np.ndarray
    """int32 [edges]."""
    features: np.ndarray | None = None
    """float32 [edges, F]."""
    _sent: dict[torch.device, Any] = field(default_factory=dict, init=False, repr=False)

    def edge_index(self) -> np.ndarray:
        """int64 [2, edges]: sources over destinations, as PyG's `edge_index`."""
        destinations = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        return np.stack([self.sources, destinations])

    def on(self, device: torch.device) -> tuple[Tensor, Tensor | None]:
        """The index and the features. They are sent once, however many layers read them."""
        if device not in self._sent:
            arrays = self.edge_index(), self.features
            self._sent[device] = [
                x if x is None else torch.tensor(x, device=device) for x in arrays
            ]
        return self._sent[device]


class FusedGATv2(nn.Module):
    """GATv2 (Brody et al., "How Attentive are Graph Attention Networks?"), heads concatenated.

    Parameters, their first values and results are `GATv2Conv`'s. It is no subclass, because PyG
    takes seconds to import. It is fastest when `out_channels` is a multiple of 16: other sizes are
    padded on every call.

    Shapes: `x` [nodes, in_channels] gives [nodes, heads * out_channels].
    """

    def __init__(
        self, in_channels: int, out_channels: int, heads: int = 1, edge_dim: int | None = None
    ) -> None:
        super().__init__()
        self.out_channels, self.heads, self.edge_dim = out_channels, heads, edge_dim
        width = heads * out_channels
        self.att = nn.Parameter(torch.empty(1, heads, out_channels))
        self.bias = nn.Parameter(torch.zeros(width))
        self.lin_l, self.lin_r = _Linear(in_channels, width), _Linear(in_channels, width)
        self.lin_edge = _Linear(edge_dim, width, bias=False) if edge_dim else None
        linears: list[Any] = [*self.children()]
        for linear in linears * 2:  # Twice, as PyG draws them.
            _glorot(linear.weight)
            if linear.bias is not None:
                nn.init.uniform_(linear.bias, -(bound := 1 / math.sqrt(in_channels)), bound)
        _glorot(self.att)
        self._to_left, self._to_right = Dense.of(self.lin_l), Dense.of(self.lin_r)

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        if not self._fuses(x):
            return self._unfused(x, edges)
        if torch.is_grad_enabled():
            return _Differentiable.apply(edges, *self._tensors(x))
        return _EdgeStage(edges, *self._tensors(x)).forward()

    @torch.no_grad()
    def attention(self, x: Tensor, edges: Edges) -> Tensor:
        """[edges, heads]: each edge's weight among those into its destination."""
        if not self._fuses(x):
            return self._unfused(x, edges, return_attention_weights=True)[1][1]
        stage = _EdgeStage(edges, *self._tensors(x))
        stage.forward()
        return torch.from_numpy(stage.attention.T)

    def _fuses(self, x: Tensor) -> bool:
        return x.is_cpu and x.dtype == torch.float32 and (self.edge_dim or 0) <= FEATURES

    def _tensors(self, x: Tensor) -> tuple[Any, ...]:
        to_edge = self.lin_edge
        return (
            self._to_left(x),
            self._to_right(x),
            self.att,
            None if to_edge is None else to_edge.weight,
            self.bias,
        )

    def _unfused(self, x: Tensor, edges: Edges, **options: bool) -> Any:
        index, features = edges.on(x.device)
        features = features.to(x) if self.edge_dim and features is not None else None
        layer = _pyg_layer(x.shape[1], self.out_channels, self.heads, self.edge_dim)
        parameters: dict[str, Tensor] = dict(self.named_parameters())
        return torch.func.functional_call(layer, parameters, (x, index, features), options)


class _Linear(nn.Linear):
    def reset_parameters(self) -> None:
        """Left to `FusedGATv2`."""


def _glorot(weight: Any) -> None:
    bound = math.sqrt(6 / sum(weight.shape[-2:]))
    nn.init.uniform_(weight, -bound, bound)


@cache
def _pyg_layer(in_channels: int, out_channels: int, heads: int, edge_dim: int | None) -> nn.Module:
    """With no weights of its own, so that making it draws no random numbers."""
    from torch_geometric.nn import GATv2Conv

    options = {"negative_slope": NEGATIVE_SLOPE, "add_self_loops": False, "edge_dim": edge_dim}
    with torch.device("meta"):
        return GATv2Conv(in_channels, out_channels, heads, **options)


class _EdgeStage:
    """One call's arrays, checked and laid out as the kernels need them."""

    def __init__(
        self,
        edges: Edges,
        left: Tensor,
        right: Tensor,
        att: Tensor,
        edge_weight: Tensor | None,
        bias: Tensor,
    ) -> None:
        _, self.heads, self.size = att.shape
        nodes, width = left.shape
        starts, sources, features = edges.starts, edges.sources, edges.features
        if edge_weight is None:
            by_feature = np.empty((0, width), np.float32)
            features = np.empty((len(sources), 0), np.float32)
        else:
            by_feature = edge_weight.numpy().T.copy()
        # The kernels read raw memory, so a mismatch must never reach them.
        if features is None or features.shape != (len(sources), len(by_feature)):
            raise ValueError(f"each edge needs {len(by_feature)} features")
        if len(starts) != nodes + 1 or left.dtype != torch.float32:
            raise ValueError(f"{nodes} nodes need {nodes + 1} starts, and float32 values")
        self.features = len(by_feature)
        if missing := FEATURES - self.features:
            features = np.concatenate([features, np.zeros((len(sources), missing), np.float32)], 1)
            by_feature = np.concatenate([by_feature, np.zeros((missing, width), np.float32)])
        self.graph = starts, sources, features
        rows = left.numpy(), right.numpy(), att.numpy().reshape(1, width), by_feature
        self.inputs = tuple(map(self._padded, rows))
        self.bias = self._padded(bias.numpy()[None])
        self.attention = np.empty((self.heads, len(sources)), np.float32)

    def forward(self) -> Tensor:
        out = _empty(self.inputs[0].shape)
        attend(self.inputs, self.bias, self.graph, self.attention, out)
        return self._trimmed(out)

    def backward(self, d_out: Tensor) -> tuple[Tensor | None, ...]:
        gradients = [_empty(array.shape) for array in (*self.inputs, self.bias)]
        for summed in (gradients[0], *gradients[2:]):
            summed.fill(0)
        upstream = self._padded(d_out.contiguous().numpy())
        attend_backward(self.inputs, self.graph, self.attention, upstream, gradients)
        d_left, d_right, d_att, d_edge_weight, d_bias = map(self._trimmed, gradients)
        d_att = d_att.reshape(1, self.heads, self.size)
        return (
            d_left,
            d_right,
            d_att,
            d_edge_weight[: self.features].T if self.features else None,
            d_bias[0],
        )

    def _padded(self, rows: np.ndarray) -> np.ndarray:
        if self.size % LANES == 0:
            return rows
        size = self.size + -self.size % LANES
        padded = np.zeros((len(rows), self.heads, size), np.float32)
        padded[..., : self.size] = rows.reshape(len(rows), self.heads, self.size)
        return padded.reshape(len(rows), self.heads * size)

    def _trimmed(self, rows: np.ndarray) -> Tensor:
        if self.size % LANES:
            by_head = rows.reshape(len(rows), self.heads, rows.shape[1] // self.heads)
            rows = by_head[..., : self.size].copy().reshape(len(rows), self.heads * self.size)
        return torch.from_numpy(rows)


def _empty(shape: tuple[int, ...]) -> np.ndarray:
    """Torch aligns its memory to 64 bytes. With numpy's, matrix products may round differently."""
    return torch.empty(shape).numpy()


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, edges: Edges, *tensors: Any) -> Tensor:
        # Saved so that autograd refuses a parameter that was changed before the backward pass.
        ctx.save_for_backward(*tensors)
        ctx.stage = _EdgeStage(edges, *tensors)
        return ctx.stage.forward()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        _ = ctx.saved_tensors
        return None, *ctx.stage.backward(d_out)
