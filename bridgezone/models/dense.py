"""Linear layers with ReLUs between them, as one step of autograd."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from threading import get_ident
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from bridgezone.models import dense_kernels
from bridgezone.models.matrix_kernels import aligned

MOST_WIDTH = 512
# With fewer or narrower registers, the kernels would lose to torch's.
COMPILED = torch.backends.cpu.get_cpu_capability() == "AVX512"
LEAST_ROWS_ON_A_THREAD = 256
LEAST_ROWS_IN_A_SUM, MOST_SUMS = 1024, 16
_NO_HIDDEN, _NO_ROWS = np.empty(0, np.float32), np.empty((0, 0), np.float32)


class Dense:
    """`parameters` are each layer's weight and then its bias. It keeps them, and owns none."""

    def __init__(self, parameters: Sequence[Tensor]) -> None:
        self.parameters = parameters
        self._addresses: list[int] = []
        self._layers: _Layers | None = None

    @classmethod
    def of(cls, *layers: nn.Linear) -> "Dense":
        return cls([parameter for layer in layers for parameter in (layer.weight, layer.bias)])

    def __call__(self, x: Tensor, *, frozen: bool = False) -> Tensor:
        """[…, inputs] to […, outputs]. If `frozen`, only the input gets a gradient."""
        # Moving the parameters to another device, or into a flat vector, changes their addresses.
        if (addresses := [*map(Tensor.data_ptr, self.parameters)]) != self._addresses:
            self._addresses = addresses
            self._layers = _Layers(self.parameters) if _suit_kernels(self.parameters) else None
        layers = self._layers
        if not (layers and x.dtype is torch.float32 and x.is_cpu and x.shape[-1] == layers.inputs):
            stack = [each.detach() for each in self.parameters] if frozen else self.parameters
            for place in range(0, len(stack), 2):
                x = linear(x.relu_() if place else x, stack[place], stack[place + 1])
            return x
        if torch.is_grad_enabled():
            return _Differentiable.apply(layers, frozen, x, *self.parameters)
        return layers.forward(x.numpy(), _NO_HIDDEN)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must not take these addresses with it."""
        return Dense, (self.parameters,)


def _suit_kernels(parameters: Sequence[Tensor]) -> bool:
    """They read raw memory, so nothing that does not fit may reach them."""
    weights, biases = parameters[::2], parameters[1::2]
    return (
        COMPILED
        and all(x.is_cpu and x.dtype is torch.float32 and x.is_contiguous() for x in parameters)
        and all(0 < size <= MOST_WIDTH for weight in weights for size in weight.shape)
        and all(
            bias.shape == weight.shape[:1] for weight, bias in zip(weights, biases, strict=True)
        )
        and all(len(first) == second.shape[1] for first, second in pairwise(weights))
    )


class _Layers:
    """The parameters where they now lie, and the kernels' calls on them."""

    def __init__(self, parameters: Sequence[Tensor]) -> None:
        # Held, so that their memory outlives the table.
        self._arrays = arrays = [parameter.detach().numpy() for parameter in parameters]
        pairs = zip(arrays[::2], arrays[1::2], strict=True)
        self.table = np.array([(w.ctypes.data, b.ctypes.data, *w.shape) for w, b in pairs])
        self.inputs, self.outputs = arrays[0].shape[1], len(arrays[-1])
        self.hidden_width = sum(map(len, arrays[1:-1:2]))
        self._ends = [0, *accumulate(array.size for array in arrays)]

    def forward(self, x: np.ndarray, hidden: np.ndarray) -> Tensor:
        rows = _rows(x, self.inputs)
        out = aligned(len(rows) * self.outputs)
        arrays = rows, self.table, hidden, out.reshape(-1, self.outputs)
        if len(rows) < 2 * LEAST_ROWS_ON_A_THREAD:
            dense_kernels.forward(0, 1, *arrays)
        else:
            parts = min(len(rows) // LEAST_ROWS_ON_A_THREAD, torch.get_num_threads())
            _run(dense_kernels.forward, dense_kernels.forward_on_threads, parts, *arrays)
        return torch.from_numpy(out.reshape(*x.shape[:-1], self.outputs))

    def backward(
        self, x: np.ndarray, hidden: np.ndarray, d_out: np.ndarray, of_input: bool, learns: bool
    ) -> list[Tensor | None]:
        """The gradients of the input, if wanted, and of the parameters, if it `learns`."""
        rows = _rows(x, self.inputs)
        # Not by the number of threads, which would then change how the gradient is rounded.
        parts = min(1 << (len(rows) // (2 * LEAST_ROWS_IN_A_SUM)).bit_length(), MOST_SUMS)
        d_x = aligned(x.size).reshape(rows.shape) if of_input else _NO_ROWS
        by_part = np.empty((parts * learns, self._ends[-1]), np.float32)
        arrays = rows, self.table, hidden, _rows(d_out, self.outputs), d_x, by_part
        _run(dense_kernels.backward, dense_kernels.backward_on_threads, parts, *arrays)
        first = torch.from_numpy(d_x.reshape(x.shape)) if of_input else None
        if not learns:
            return [first, *[None] * len(self._arrays)]
        flat = by_part.sum(0) if parts > 1 else by_part[0]
        return [first] + [
            torch.from_numpy(flat[start:end].reshape(array.shape))
            for array, (start, end) in zip(self._arrays, pairwise(self._ends), strict=True)
        ]


def _rows(array: np.ndarray, width: int) -> np.ndarray:
    return array.ravel().reshape(-1, width)


def _run(kernel: Any, on_threads: Any, parts: int, *arrays: np.ndarray) -> None:
    """On as many threads as torch may use."""
    if parts > 1 and (threads := torch.get_num_threads()) > 1:
        _give_numba(threads, get_ident())
        on_threads(parts, *arrays)
    else:
        for part in range(parts):
            kernel(part, parts, *arrays)


@lru_cache(maxsize=1)
def _give_numba(threads: int, caller: int) -> None:
    """The setting is kept for each calling thread."""
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    torch.set_num_threads(
        threads
    )  # The two share OpenMP, whose setting numba changes as it starts.


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, layers: _Layers, frozen: bool, x: Tensor, *parameters: Tensor) -> Tensor:
        # Saved so that autograd refuses a tensor that was changed before the backward pass.
        ctx.save_for_backward(x, *parameters)
        array = x.numpy()
        hidden = aligned(array.size // layers.inputs * layers.hidden_width)
        ctx.call = layers, frozen, hidden
        return layers.forward(array, hidden)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise NotImplementedError("the compiled layers have no second derivative")
        (layers, frozen, hidden), x = ctx.call, ctx.saved_tensors[0]
        _, _, of_input, *of_parameters = ctx.needs_input_grad
        learns = any(of_parameters) and not frozen
        return None, None, *layers.backward(x.numpy(), hidden, d_out.numpy(), of_input, learns)
