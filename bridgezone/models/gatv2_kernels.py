"""GATv2's edge stage and its gradient, compiled. Nothing of size [edges, width] is stored.

For an edge from j to i, and one head:

    mixed = left[j] + right[i] + features[edge] @ edge_weight
    attention[edge] = softmax, over i's edges, of att · leaky_relu(mixed)
    out[i] = bias + the sum of attention[edge] * left[j]

Shapes: `left`, `right` and `out` are [nodes, width], `att` and `bias` [1, width], `edge_weight`
[2, width], `features` [edges, 2] and `attention` [heads, edges]. All are contiguous float32, and a
head's share of the width is a multiple of LANES.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy import ndarray, uint32

from bridgezone.models.lanes import LANES, load_like, slopes, store, total, widest_dividing

NEGATIVE_SLOPE = 0.2
FEATURES = 2
# Below this a weight is nothing, and its products would be subnormal numbers, which are slow.
LEAST_SCORE = np.float32(-40)
_compiled: Any = njit(cache=True, error_model="numpy", fastmath={"contract"})


def attend(inputs: tuple, bias: ndarray, graph: tuple, attention: ndarray, out: ndarray) -> None:
    """Fill `attention` and `out`, from (left, right, att, edge_weight) and `Edges`' arrays."""
    lanes = widest_dividing(out.shape[1] // len(attention))
    _score(lanes, *inputs, *graph, attention)
    np.exp(attention, out=attention)
    _gather(lanes, inputs[0], bias, *graph[:2], attention, out)


def attend_backward(
    inputs: tuple, graph: tuple, attention: ndarray, d_out: ndarray, gradients: list[ndarray]
) -> None:
    """`gradients` are of the inputs and the bias. All but right's must start as zeros."""
    lanes = widest_dividing(d_out.shape[1] // len(attention))
    _backward(lanes, *inputs, *graph, attention, d_out, *gradients)


@_compiled
def _score(
    lanes: Any,
    left: ndarray,
    right: ndarray,
    att: ndarray,
    edge_weight: ndarray,
    starts: ndarray,
    sources: ndarray,
    features: ndarray,
    scores: ndarray,
) -> None:
    """Each edge's score, less the highest among those into its node."""
    nodes, size = len(left), left.shape[1] // len(scores)
    for node in range(nodes):
        if not 0 <= starts[node] <= starts[node + 1] <= len(sources):
            raise IndexError("the edges' starts are out of range")
    if len(sources) and not 0 <= sources.min() <= sources.max() < nodes:
        raise IndexError("an edge's source is out of range")
    scores[:] = 0
    for head in range(len(scores)):
        score = scores[head]
        for column in range(head * size, (head + 1) * size, LANES * len(lanes)):
            direction = load_like(lanes, att, 0, column)
            first, second = (
                load_like(lanes, edge_weight, 0, column),
                load_like(lanes, edge_weight, 1, column),
            )
            for node in range(nodes):
                own = load_like(lanes, right, node, column)
                for edge in range(uint32(starts[node]), uint32(starts[node + 1])):
                    mixed = load_like(lanes, left, sources[edge], column) + own
                    mixed = mixed + first * features[edge, 0] + second * features[edge, 1]
                    score[edge] += total(mixed * slopes(mixed, NEGATIVE_SLOPE) * direction)
        for node in range(nodes):
            highest = np.float32(-np.inf)
            for edge in range(uint32(starts[node]), uint32(starts[node + 1])):
                highest = max(highest, score[edge])
            for edge in range(uint32(starts[node]), uint32(starts[node + 1])):
                score[edge] = np.maximum(score[edge] - highest, LEAST_SCORE)


@_compiled
def _gather(
    lanes: Any,
    left: ndarray,
    bias: ndarray,
    starts: ndarray,
    sources: ndarray,
    attention: ndarray,
    out: ndarray,
) -> None:
    """Scales each node's `attention` to a sum of 1, and fills `out`."""
    size = left.shape[1] // len(attention)
    for node in range(len(left)):
        begin, end = uint32(starts[node]), uint32(starts[node + 1])
        for head in range(len(attention)):
            mass = np.float32(0)
            for edge in range(begin, end):
                mass += attention[head, edge]
            for edge in range(begin, end):
                attention[head, edge] /= mass
            for column in range(head * size, (head + 1) * size, LANES * len(lanes)):
                message = load_like(lanes, bias, 0, column)
                for edge in range(begin, end):
                    sent = load_like(lanes, left, sources[edge], column)
                    message = message + sent * attention[head, edge]
                store(out, node, column, message)


@_compiled
def _backward(
    lanes: Any,
    left: ndarray,
    right: ndarray,
    att: ndarray,
    edge_weight: ndarray,
    starts: ndarray,
    sources: ndarray,
    features: ndarray,
    attention: ndarray,
    d_out: ndarray,
    d_left: ndarray,
    d_right: ndarray,
    d_att: ndarray,
    d_edge_weight: ndarray,
    d_bias: ndarray,
) -> None:
    size, d_scores = left.shape[1] // len(attention), np.empty(len(sources), np.float32)
    for head in range(len(attention)):
        shares, columns = attention[head], range(head * size, (head + 1) * size, LANES * len(lanes))
        d_scores[:] = 0
        for node in range(len(left)):
            begin, end = uint32(starts[node]), uint32(starts[node + 1])
            for column in columns:
                upstream = load_like(lanes, d_out, node, column)
                for edge in range(begin, end):
                    d_scores[edge] += total(
                        upstream * load_like(lanes, left, sources[edge], column)
                    )
            expected = np.float32(0)
            for edge in range(begin, end):
                expected += shares[edge] * d_scores[edge]
            for edge in range(begin, end):
                d_scores[edge] = shares[edge] * (d_scores[edge] - expected)

        for column in columns:
            direction = load_like(lanes, att, 0, column)
            first, second = (
                load_like(lanes, edge_weight, 0, column),
                load_like(lanes, edge_weight, 1, column),
            )
            d_direction = d_first = d_second = d_offset = zero = load_like(lanes, d_bias, 0, column)
            for node in range(len(left)):
                upstream = load_like(lanes, d_out, node, column)
                own, d_own = load_like(lanes, right, node, column), zero
                for edge in range(uint32(starts[node]), uint32(starts[node + 1])):
                    source = sources[edge]
                    mixed = load_like(lanes, left, source, column) + own
                    mixed = mixed + first * features[edge, 0] + second * features[edge, 1]
                    gate = slopes(mixed, NEGATIVE_SLOPE) * d_scores[edge]
                    d_mixed = gate * direction
                    d_direction, d_own = d_direction + gate * mixed, d_own + d_mixed
                    d_first = d_first + d_mixed * features[edge, 0]
                    d_second = d_second + d_mixed * features[edge, 1]
                    so_far = load_like(lanes, d_left, source, column)
                    store(d_left, source, column, so_far + d_mixed + upstream * shares[edge])
                store(d_right, node, column, d_own)
                d_offset = d_offset + upstream
            store(d_att, 0, column, d_direction)
            store(d_edge_weight, 0, column, d_first)
            store(d_edge_weight, 1, column, d_second)
            store(d_bias, 0, column, d_offset)
