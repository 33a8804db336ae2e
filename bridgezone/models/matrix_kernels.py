"""Products and transposes of small, contiguous float32 matrices, compiled for AVX-512."""

from typing import Any

import numpy as np
from numba import njit
from numpy import ndarray

from bridgezone.models.lanes import (
    LANES,
    double_zeros,
    gated,
    load_part,
    quadruple_zeros,
    rectified,
    store_part,
    transpose_tile,
    zeros,
)

compiled: Any = njit(cache=True, error_model="numpy", nogil=True)


@compiled
def aligned(size: int) -> ndarray:
    """A load that straddles two cache lines costs double, and torch rounds by alignment."""
    space = np.empty(size + LANES, np.float32)
    first = -np.int64(space.ctypes.data // 4) % LANES
    return space[first : first + size]


@compiled
def transpose(matrix: ndarray, out: ndarray) -> None:
    rows, columns = matrix.shape
    if min(rows, columns) < LANES:
        for row in range(np.uint64(rows)):
            for column in range(np.uint64(columns)):
                out[column, row] = matrix[row, column]
        return
    for row in range(0, rows, LANES):
        for column in range(0, columns, LANES):
            # The last tiles overlap their neighbours.
            transpose_tile(matrix, min(row, rows - LANES), min(column, columns - LANES), out)


@compiled
def add_rows(rows: ndarray, sums: ndarray) -> None:
    """Adds each of `rows` to the one row of `sums`."""
    for column in range(0, rows.shape[1], 4 * LANES):
        zero = quadruple_zeros()
        total = load_part(sums, 0, column, zero)
        for row in range(len(rows)):
            total = total + load_part(rows, row, column, zero)
        store_part(sums, 0, column, total)


@compiled
def product(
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


@compiled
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
            a, b, c, d = rectified(a), rectified(b), rectified(c), rectified(d)
        elif len(gate):
            a = gated(a, load_part(gate, i, column, zero))
            b = gated(b, load_part(gate, j, column, zero))
            c = gated(c, load_part(gate, k, column, zero))
            d = gated(d, load_part(gate, m, column, zero))
        store_part(out, i, column, a)
        store_part(out, j, column, b)
        store_part(out, k, column, c)
        store_part(out, m, column, d)
