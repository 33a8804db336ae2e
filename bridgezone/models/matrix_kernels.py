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
# For functions that make no array: counting references costs as much as a small product does.
_UNCOUNTED: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
uncounted: Any = njit(cache=True, **_UNCOUNTED)
inlined: Any = njit(forceinline=True, **_UNCOUNTED)


@compiled
def aligned(size: int) -> ndarray:
    """A load that straddles two cache lines costs double, and torch rounds by alignment."""
    space = np.empty(size + LANES, np.float32)
    first = -np.int64(space.ctypes.data // 4) % LANES
    return space[first : first + size]


@uncounted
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


@uncounted
def add_rows(rows: ndarray, sums: ndarray) -> None:
    """Adds each of `rows` to the one row of `sums`."""
    for column in range(0, rows.shape[1], 4 * LANES):
        zero = quadruple_zeros()
        total = load_part(sums, 0, column, zero)
        for row in range(len(rows)):
            total = total + load_part(rows, row, column, zero)
        store_part(sums, 0, column, total)


@uncounted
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


@uncounted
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
    whole = len(out) - len(out) % 4
    for i in range(0, whole, 4):
        a, b = _begun(zero, start, i, column), _begun(zero, start, i + 1, column)
        c, d = _begun(zero, start, i + 2, column), _begun(zero, start, i + 3, column)
        for inner in range(len(right)):
            values, at = load_part(right, inner, column, zero), i * row_step + inner * column_step
            a = a + values * left[np.uint64(at)]
            b = b + values * left[np.uint64(at + row_step)]
            c = c + values * left[np.uint64(at + 2 * row_step)]
            d = d + values * left[np.uint64(at + 3 * row_step)]
        _finish(a, zero, gate, rectify, out, i, column)
        _finish(b, zero, gate, rectify, out, i + 1, column)
        _finish(c, zero, gate, rectify, out, i + 2, column)
        _finish(d, zero, gate, rectify, out, i + 3, column)
    for i in range(whole, len(out)):
        a = _begun(zero, start, i, column)
        for inner in range(len(right)):
            at = i * row_step + inner * column_step
            a = a + load_part(right, inner, column, zero) * left[np.uint64(at)]
        _finish(a, zero, gate, rectify, out, i, column)


@inlined
def _begun(zero: Any, start: ndarray, row: int, column: int) -> Any:
    return load_part(start, min(row, len(start) - 1), column, zero) if len(start) else zero


@inlined
def _finish(
    sums: Any, zero: Any, gate: ndarray, rectify: bool, out: ndarray, row: int, column: int
) -> None:
    if rectify:
        sums = rectified(sums)
    elif len(gate):
        sums = gated(sums, load_part(gate, row, column, zero))
    store_part(out, row, column, sums)
