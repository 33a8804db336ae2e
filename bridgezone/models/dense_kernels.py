"""A linear layer with its ReLU, and their gradients, compiled for small widths on AVX-512.

At these sizes a general BLAS spends much of its time packing its operands, and the bias, the ReLU
and their gradients would each be another pass over memory. All arrays are contiguous float32.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy import ndarray

from bridgezone.models.lanes import (
    LANES,
    double_zeros,
    load_part,
    quadruple_zeros,
    slopes,
    store_part,
    zeros,
)

ROWS_IN_CACHE = 64
_compiled: Any = njit(cache=True, error_model="numpy", nogil=True)


@_compiled
def forward(x: ndarray, weight: ndarray, bias: ndarray, rectify: bool) -> ndarray:
    """x·weightᵀ + bias, perhaps through a ReLU."""
    if x.shape[1] != weight.shape[1] or len(bias) != len(weight):
        raise ValueError("the layer's input has the wrong width")
    out, start = _aligned(len(x), len(weight)), bias.reshape(1, -1)
    _product(x.ravel(), x.shape[1], 1, _transposed(weight), start, out[:0], rectify, out)
    return out


@_compiled
def input_gradient(d_out: ndarray, weight: ndarray, rectified: ndarray) -> ndarray:
    """Taken back through the ReLU that gave the layer's input `rectified`, unless that is empty."""
    d_x = _aligned(len(d_out), weight.shape[1])
    _product(d_out.ravel(), d_out.shape[1], 1, weight, d_x[:0], rectified, False, d_x)
    return d_x


@_compiled
def parameter_gradients(d_out: ndarray, x: ndarray) -> tuple[ndarray, ndarray]:
    outputs = d_out.shape[1]
    # The wider of the two lies along the lanes, so that fewer of them are idle.
    turned = x.shape[1] < min(outputs, 4 * LANES)
    narrow, wide = (x, d_out) if turned else (d_out, x)
    sums, d_bias = _aligned(narrow.shape[1], wide.shape[1]), _aligned(1, outputs)
    sums[:], d_bias[:] = 0, 0
    for first in range(0, len(x), ROWS_IN_CACHE):
        end = first + ROWS_IN_CACHE
        _product(narrow[first:end].ravel(), 1, len(sums), wide[first:end], sums, x[:0], False, sums)
        rows = d_out[first:end]
        for column in range(0, outputs, 4 * LANES):
            zero = quadruple_zeros()
            total = load_part(d_bias, 0, column, zero)
            for row in range(len(rows)):
                total = total + load_part(rows, row, column, zero)
            store_part(d_bias, 0, column, total)
    return _transposed(sums) if turned else sums, d_bias[0]


@_compiled
def _aligned(rows: int, columns: int) -> ndarray:
    """A load that straddles two cache lines costs double, and torch rounds by alignment."""
    space = np.empty(rows * columns + LANES, np.float32)
    first = -np.int64(space.ctypes.data // 4) % LANES
    return space[first : first + rows * columns].reshape(rows, columns)


@_compiled
def _transposed(matrix: ndarray) -> ndarray:
    out = _aligned(matrix.shape[1], len(matrix))
    for first in range(0, len(matrix), 8):
        for column in range(np.uint64(len(out))):
            for row in range(np.uint64(first), np.uint64(min(first + 8, len(matrix)))):
                out[column, row] = matrix[row, column]
    return out


@_compiled
def _product(
    left: ndarray,
    row_step: int,
    column_step: int,
    right: ndarray,
    start: ndarray,
    gate: ndarray,
    rectify: bool,
    out: ndarray,
) -> None:
    """out = start + left·right, then zero where `gate` is, or if `rectify` where it is negative.

    `left` is flat, with these steps. `start` has a row for each of `out`'s, or one, or none.
    """
    operands = left, row_step, column_step, right, start, gate, rectify, out
    for column in range(0, out.shape[1], 4 * LANES):
        if out.shape[1] - column > 2 * LANES:
            _panel(quadruple_zeros(), column, *operands)
        elif out.shape[1] - column > LANES:
            _panel(double_zeros(), column, *operands)
        else:
            _panel(zeros(), column, *operands)


@_compiled
def _panel(
    zero: Any,
    column: int,
    left: ndarray,
    row_step: int,
    column_step: int,
    right: ndarray,
    start: ndarray,
    gate: ndarray,
    rectify: bool,
    out: ndarray,
) -> None:
    """The columns from `column` on, as many as `zero` has lanes. Four rows stay in registers."""
    last, last_start = len(out) - 1, len(start) - 1
    for i in range(0, len(out), 4):
        # Past the end, the last row is worked out again.
        j, k, m = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        a = b = c = d = zero
        if len(start):
            a = load_part(start, min(i, last_start), column, zero)
            b = load_part(start, min(j, last_start), column, zero)
            c = load_part(start, min(k, last_start), column, zero)
            d = load_part(start, min(m, last_start), column, zero)
        for inner in range(len(right)):
            values, at = load_part(right, inner, column, zero), inner * column_step
            a = a + values * left[np.uint64(i * row_step + at)]
            b = b + values * left[np.uint64(j * row_step + at)]
            c = c + values * left[np.uint64(k * row_step + at)]
            d = d + values * left[np.uint64(m * row_step + at)]
        if rectify:
            a, b, c, d = a * slopes(a, 0), b * slopes(b, 0), c * slopes(c, 0), d * slopes(d, 0)
        elif len(gate):
            a = a * slopes(load_part(gate, i, column, zero), 0)
            b = b * slopes(load_part(gate, j, column, zero), 0)
            c = c * slopes(load_part(gate, k, column, zero), 0)
            d = d * slopes(load_part(gate, m, column, zero), 0)
        store_part(out, i, column, a)
        store_part(out, j, column, b)
        store_part(out, k, column, c)
        store_part(out, m, column, d)
