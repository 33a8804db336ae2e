"""PyG's GATv2 layer, with its edge stage fused into one compiled pass on the CPU."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch_geometric.nn import GATv2Conv

from bridgezone.models.dense import dense
from bridgezone.models.gatv2_kernels import FEATURES, NEGATIVE_SLOPE, attend, attend_backward
from bridgezone.models.lanes import LANES


class Edges(NamedTuple):
    """Directed edges sorted by destination, self loops included."""

    starts: np.ndarray
    """int32 [nodes + 1]: the edges into node i are `starts[i]` to `starts[i + 1]`."""
    sources: np.ndarray
    """int32 [edges]."""
    features: np.ndarray | None = None
    """float32 [edges, F]."""

    def edge_index(self) -> np.ndarray:
        """int64 [2, edges]: sources over destinations, as PyG's `edge_index`."""
        destinations = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        return np.stack([self.sources, destinations])


class FusedGATv2(GATv2Conv):
    """GATv2 (Brody et al., "How Attentive are Graph Attention Networks?"), heads concatenated.

    Parameters, names and results are `GATv2Conv`'s. It is fastest when `out_channels` is a multiple
    of 16: other sizes are padded on every call.

    Shapes: `x` [nodes, in_channels] gives [nodes, heads * out_channels].
    """

    def __init__(
        self, in_channels: int, out_channels: int, heads: int = 1, edge_dim: int | None = None
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            heads,
            negative_slope=NEGATIVE_SLOPE,
            add_self_loops=False,
            edge_dim=edge_dim,
        )

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        if not x.is_cpu or x.dtype != torch.float32 or (self.edge_dim or 0) > FEATURES:
            return self._unfused(x, edges)
        to_left, to_right = self.lin_l, self.lin_r
        tensors = (
            dense(x, (to_left.weight, to_left.bias)),
            dense(x, (to_right.weight, to_right.bias)),
            self.att,
            self.lin_edge.weight if self.edge_dim else None,
            self.bias,
        )
        if torch.is_grad_enabled():
            return _Differentiable.apply(edges, *tensors)
        return _EdgeStage(edges, *tensors).forward()

    def attention(self, x: Tensor, edges: Edges) -> Tensor:
        """[edges, heads]: each edge's weight among those into its destination."""
        return self._unfused(x, edges, return_attention_weights=True)[1][1]

    def _unfused(self, x: Tensor, edges: Edges, **options: bool) -> Any:
        index = torch.from_numpy(edges.edge_index()).to(x.device)
        features = torch.tensor(edges.features).to(x) if self.edge_dim else None
        return super().forward(x, index, features, **options)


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
        starts, sources, features = edges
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
