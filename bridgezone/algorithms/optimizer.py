"""Adam on one flat vector. For small networks, a call for each tensor costs more than its work."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn


class FlatAdam(torch.optim.Adam):
    """Makes the parameters views of `flat`. They must not be moved to another device afterwards."""

    def __init__(self, parameters: Sequence[nn.Parameter], lr: float) -> None:
        self.parameters = trainable(parameters)
        self.flat = flatten(self.parameters)
        super().__init__([self.flat], lr, fused=True)
        moments = {name: torch.zeros_like(self.flat) for name in ("exp_avg", "exp_avg_sq")}
        self.moments = self.state[self.flat] = {"step": self.flat.new_zeros(()), **moments}
        state = self.flat, *self.moments.values()
        self._arrays: list[Any] = [x.numpy() for x in state if x.is_cpu]

    def descend(self, gradient: Tensor, most_norm: float | None, norm: Tensor) -> None:
        """One step along the flat `gradient`, scaled down if `norm` is above `most_norm`."""
        if not self.flat.is_cpu:
            if most_norm is not None:
                gradient = gradient * (most_norm / (norm + 1e-6)).clamp_max(1)
            self.flat.grad = gradient
            self.step()
            return
        group = self.param_groups[0]
        scale = 1.0 if most_norm is None else min(most_norm / (norm.item() + 1e-6), 1.0)
        arguments: list[Any] = [*self._arrays, scale, group["lr"], *group["betas"], group["eps"]]
        _adam(gradient.numpy(), *arguments)


def flat_gradient(loss: Tensor, parameters: Sequence[nn.Parameter]) -> Tensor:
    """As `torch.autograd.grad`, whose checks cost as much as a small network's backward pass."""
    slopes = torch.autograd.Variable._execution_engine.run_backward(
        (loss,),
        (torch.ones_like(loss),),
        False,
        False,
        tuple(parameters),
        True,
        accumulate_grad=False,
    )
    return torch._utils._flatten_dense_tensors(
        [torch.zeros_like(x) if d is None else d for x, d in zip(parameters, slopes, strict=True)]
    )


def trainable(parameters: Sequence[nn.Parameter]) -> list[nn.Parameter]:
    return [parameter for parameter in parameters if parameter.requires_grad]


def flatten(parameters: Sequence[nn.Parameter]) -> Tensor:
    """One vector, of which the parameters become views."""
    flat = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(flat, parameters)
    return flat


@njit(cache=True, error_model="numpy")
def _adam(
    gradient: np.ndarray,
    values: np.ndarray,
    step: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    scale: float,
    lr: float,
    mean_decay: float,
    square_decay: float,
    epsilon: float,
) -> None:
    step[()] += 1
    f = np.float32
    rate, unbias = (
        f(lr / (1 - mean_decay ** step[()])),
        f(1 / math.sqrt(1 - square_decay ** step[()])),
    )
    for i in range(len(values)):
        slope = gradient[i] * f(scale)
        first = mean[i] + (slope - mean[i]) * f(1 - mean_decay)
        second = square[i] + (slope * slope - square[i]) * f(1 - square_decay)
        # A dead unit's moments would decay into subnormal numbers, which are slow to work with.
        mean[i] = first = f(0) if abs(first) < f(1e-30) else first
        square[i] = second = f(0) if second < f(1e-30) else second
        values[i] -= rate * first / (np.sqrt(second) * unbias + f(epsilon))
