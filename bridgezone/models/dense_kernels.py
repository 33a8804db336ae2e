"""A stack of linear layers with ReLUs between them, and its gradients, compiled.

At small widths a general BLAS spends much of its time packing its operands, and each bias and ReLU
would be another pass over memory. Here a few rows at a time go through every layer.

`layers` has a row for each: the addresses of its weight and bias, its outputs and its inputs.
`hidden` is flat: the [rows, outputs] of each layer but the last, one after another.
"""

from typing import Any

import numpy as np
from numba import carray, njit, prange
from numpy import ndarray

from bridgezone.models.lanes import LANES, floats_at
from bridgezone.models.matrix_kernels import add_rows, aligned, compiled, product, transpose

WEIGHT, BIAS, OUTPUTS, INPUTS = range(4)
ROWS_IN_CACHE = 128
_threaded: Any = njit(cache=True, parallel=True)


@compiled
def forward(
    part: int, parts: int, x: ndarray, layers: ndarray, hidden: ndarray, out: ndarray
) -> None:
    """Fills one part of the rows of `out`, and of `hidden` unless that is empty."""
    places, last = _places(layers), len(layers) - 1
    turned = aligned(places[-1])
    for depth in range(len(layers)):
        transpose(_weight(layers, depth), _turned(turned[places[depth] :], layers[depth]))
    scratch, none = _scratch(layers), out[:0]
    for first in _blocks(part, parts, len(x)):
        end = min(first + ROWS_IN_CACHE, len(x))
        seen = x[first:end]
        for depth in range(len(layers)):
            width = layers[depth, OUTPUTS]
            if depth == last:
                made = out[first:end]
            elif len(hidden):
                made = _hidden(hidden, layers, depth, len(x))[first:end]
            else:
                made = _matrix(scratch[depth % 2], end - first, width)
            bias = carray(floats_at(layers[depth, BIAS]), (1, width))
            if depth == last and 2 * width <= LANES <= min(seen.shape):
                _few_outputs(seen, _weight(layers, depth), bias, scratch[depth % 2], made)
            else:
                weight = _turned(turned[places[depth] :], layers[depth])
                product(seen.ravel(), seen.shape[1], 1, weight, bias, none, depth < last, made)
            seen = made


@compiled
def backward(
    part: int,
    parts: int,
    x: ndarray,
    layers: ndarray,
    hidden: ndarray,
    d_out: ndarray,
    d_x: ndarray,
    d_parameters: ndarray,
) -> None:
    """Fills one part of the rows of `d_x`, and that part's row of `d_parameters`, unless empty.

    That row is each layer's weight and then its bias, flat.
    """
    places, scratch, none = _places(layers), _scratch(layers), x[:0]
    sums = aligned(places[-1] if len(d_parameters) else 0)
    sums[:] = 0
    for first in _blocks(part, parts, len(x)):
        end = min(first + ROWS_IN_CACHE, len(x))
        upstream = d_out[first:end]
        for depth in range(len(layers) - 1, -1, -1):
            seen = (_hidden(hidden, layers, depth - 1, len(x)) if depth else x)[first:end]
            if len(sums):
                d_weight, d_bias = _layer_sums(sums[places[depth] :], layers[depth])
                narrow, wide = (seen, upstream) if _turns(layers[depth]) else (upstream, seen)
                product(narrow.ravel(), 1, len(d_weight), wide, d_weight, none, False, d_weight)
                add_rows(upstream, d_bias)
            if depth or len(d_x):
                made = _matrix(scratch[depth % 2], *seen.shape) if depth else d_x[first:end]
                weight, gate = _weight(layers, depth), seen if depth else none
                product(upstream.ravel(), len(weight), 1, weight, none, gate, False, made)
                upstream = made
    if len(sums):
        _lay_out(sums, places, layers, d_parameters[part])


@_threaded
def forward_on_threads(
    parts: int, x: ndarray, layers: ndarray, hidden: ndarray, out: ndarray
) -> None:
    for part in prange(parts):
        forward(np.int64(part), parts, x, layers, hidden, out)


@_threaded
def backward_on_threads(
    parts: int,
    x: ndarray,
    layers: ndarray,
    hidden: ndarray,
    d_out: ndarray,
    d_x: ndarray,
    d_parameters: ndarray,
) -> None:
    for part in prange(parts):
        backward(np.int64(part), parts, x, layers, hidden, d_out, d_x, d_parameters)


@compiled
def _few_outputs(
    seen: ndarray, weight: ndarray, bias: ndarray, room: ndarray, out: ndarray
) -> None:
    """With the rows along the lanes, because the outputs would leave most of them idle."""
    rows, inputs = seen.shape
    turned, sums = _matrix(room, inputs, rows), _matrix(room[seen.size :], len(weight), rows)
    transpose(seen, turned)
    for output in range(len(sums)):
        for row in range(np.uint64(rows)):
            sums[output, row] = bias[0, output]
    product(weight.ravel(), inputs, 1, turned, sums, sums[:0], False, sums)
    transpose(sums, out)


@compiled
def _blocks(part: int, parts: int, rows: int) -> range:
    """The first row of each block in this part."""
    blocks = -(-rows // ROWS_IN_CACHE)
    first, end = blocks * part // parts, blocks * (part + 1) // parts
    return range(first * ROWS_IN_CACHE, end * ROWS_IN_CACHE, ROWS_IN_CACHE)


@compiled
def _places(layers: ndarray) -> ndarray:
    """Where each layer begins, and the last ends, in aligned room for their weights and biases."""
    places = np.empty(len(layers) + 1, np.int64)
    places[0] = 0
    for depth in range(len(layers)):
        size = layers[depth, OUTPUTS] * (layers[depth, INPUTS] + 1)
        places[depth + 1] = places[depth] + size + -size % LANES
    return places


@compiled
def _scratch(layers: ndarray) -> ndarray:
    """Room for a block's way into a layer, and out of it."""
    widest = 0
    for depth in range(len(layers)):
        widest = max(widest, layers[depth, INPUTS] + LANES)
    return _matrix(aligned(2 * ROWS_IN_CACHE * widest), 2, ROWS_IN_CACHE * widest)


@compiled
def _matrix(flat: ndarray, rows: int, columns: int) -> ndarray:
    return flat[: rows * columns].reshape(rows, columns)


@compiled
def _weight(layers: ndarray, depth: int) -> ndarray:
    return carray(floats_at(layers[depth, WEIGHT]), (layers[depth, OUTPUTS], layers[depth, INPUTS]))


@compiled
def _turned(flat: ndarray, layer: ndarray) -> ndarray:
    return _matrix(flat, layer[INPUTS], layer[OUTPUTS])


@compiled
def _hidden(hidden: ndarray, layers: ndarray, depth: int, rows: int) -> ndarray:
    first = 0
    for before in range(depth):
        first += rows * layers[before, OUTPUTS]
    return _matrix(hidden[first:], rows, layers[depth, OUTPUTS])


@compiled
def _turns(layer: ndarray) -> bool:
    """A weight's gradient is summed with its wider side along the lanes, so that fewer are idle."""
    return layer[INPUTS] < min(layer[OUTPUTS], 4 * LANES)


@compiled
def _layer_sums(flat: ndarray, layer: ndarray) -> tuple[ndarray, ndarray]:
    outputs, inputs = layer[OUTPUTS], layer[INPUTS]
    d_weight = _turned(flat, layer) if _turns(layer) else _matrix(flat, outputs, inputs)
    return d_weight, _matrix(flat[outputs * inputs :], 1, outputs)


@compiled
def _lay_out(sums: ndarray, places: ndarray, layers: ndarray, out: ndarray) -> None:
    for depth in range(len(layers)):
        outputs, inputs = layers[depth, OUTPUTS], layers[depth, INPUTS]
        own, size = sums[places[depth] :], outputs * (inputs + 1)
        for entry in range(np.uint64(size)):
            out[entry] = own[entry]
        if _turns(layers[depth]):
            transpose(_turned(own, layers[depth]), _matrix(out, outputs, inputs))
        out = out[size:]
