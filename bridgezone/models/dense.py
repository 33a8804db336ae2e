"""Linear layers with ReLUs between them, as one step of autograd."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn.functional import linear

from bridgezone.models import dense_kernels

MOST_WIDTH = 512
# With fewer or narrower registers, the kernels would lose to torch's.
COMPILED = torch.backends.cpu.get_cpu_capability() == "AVX512"
_NO_RELU = np.empty((0, 0), np.float32)


def dense(x: Tensor, parameters: Sequence[Tensor]) -> Tensor:
    """[…, inputs] to […, outputs]. `parameters` are each layer's weight and then its bias."""
    weights = parameters[::2]
    if not (COMPILED and x.is_cpu and x.dtype == torch.float32) or any(
        max(weight.shape) > MOST_WIDTH for weight in weights
    ):
        for depth, weight in enumerate(weights):
            x = linear(x.relu_() if depth else x, weight, parameters[2 * depth + 1])
        return x
    if torch.is_grad_enabled():
        return _Differentiable.apply(x, *parameters)
    return _shaped(_activations(x, parameters)[-1], x)


def _activations(x: Tensor, parameters: Sequence[Tensor]) -> list[np.ndarray]:
    """The input, and each layer's output."""
    values = [_rows(x)]
    for place in range(0, len(parameters), 2):
        weight, bias = parameters[place].numpy(), parameters[place + 1].numpy()
        values.append(dense_kernels.forward(values[-1], weight, bias, place + 2 < len(parameters)))
    return values


def _rows(tensor: Tensor) -> np.ndarray:
    array = np.ascontiguousarray(tensor.numpy())
    return array.reshape(array.size // array.shape[-1], array.shape[-1])


def _shaped(rows: np.ndarray, like: Tensor) -> Tensor:
    return torch.from_numpy(rows.reshape(*like.shape[:-1], rows.shape[1]))


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, *parameters: Tensor) -> Tensor:
        ctx.save_for_backward(x, *parameters)
        *ctx.inputs, output = _activations(x, parameters)
        return _shaped(output, x)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        x, *parameters = ctx.saved_tensors
        gradients: list[Tensor | None] = [None] * (1 + len(parameters))
        upstream = _rows(d_out)
        for depth, seen in reversed(list(enumerate(ctx.inputs))):
            if ctx.needs_input_grad[1 + 2 * depth]:
                pair = dense_kernels.parameter_gradients(upstream, seen)
                gradients[1 + 2 * depth : 3 + 2 * depth] = map(torch.from_numpy, pair)
            if depth or ctx.needs_input_grad[0]:
                weight = parameters[2 * depth].numpy()
                upstream = dense_kernels.input_gradient(
                    upstream, weight, seen if depth else _NO_RELU
                )
        if ctx.needs_input_grad[0]:
            gradients[0] = _shaped(upstream, x)
        return tuple(gradients)
