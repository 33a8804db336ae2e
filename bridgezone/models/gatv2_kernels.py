"""GATv2's edge stage and its gradient, compiled. Nothing of size [edges, width] is stored.

For an edge from j to i, and one head:

    mixed = left[j] + right[i] + features[edge] @ edge_weight
    attention[edge] = softmax, over i's edges, of att · leaky_relu(mixed)
    out[i] = bias + the sum of attention[edge] * left[j]

Shapes: `left`, `right` and `out` are [nodes, width], `att` and `bias` [1, width], `edge_weight`
[F, width], `features` [edges, F] and `attention` [heads, edges]. All are contiguous float32, and a
head's share of the width is a multiple of LANES.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy import ndarray

from bridgezone.models.lanes import LANES, load, slopes, store, total, zeros

NEGATIVE_SLOPE = 0.2
_compiled: Any = njit(cache=True, error_model="numpy", fastmath={"contract"})


@_compiled
def attend(
    left: ndarray,
    right: ndarray,
    att: ndarray,
    edge_weight: ndarray,
    bias: ndarray,
    starts: ndarray,
    sources: ndarray,
    features: ndarray,
    attention: ndarray,
    out: ndarray,
) -> None:
    """Fill `attention` and `out`."""
    nodes, size = len(left), left.shape[1] // len(attention)
    for node in range(nodes):
        first, last = starts[node], starts[node + 1]
        if not 0 <= first <= last <= len(sources):
            raise IndexError("the edges' starts are out of range")
        for head in range(len(attention)):
            highest = np.float32(-np.inf)
            for edge in range(first, last):
                source = sources[edge]
                if not 0 <= source < nodes:
                    raise IndexError("an edge's source is out of range")
                score = zeros()
                for column in range(head * size, (head + 1) * size, LANES):
                    mixed = load(left, source, column) + load(right, node, column)
                    for feature in range(len(edge_weight)):
                        mixed = mixed + load(edge_weight, feature, column) * features[edge, feature]
                    score = score + mixed * slopes(mixed, NEGATIVE_SLOPE) * load(att, 0, column)
                attention[head, edge] = total(score)
                highest = max(highest, attention[head, edge])
            mass = np.float32(0)
            for edge in range(first, last):
                attention[head, edge] = math.exp(attention[head, edge] - highest)
                mass += attention[head, edge]
            for edge in range(first, last):
                attention[head, edge] /= mass
            for column in range(head * size, (head + 1) * size, LANES):
                message = load(bias, 0, column)
                for edge in range(first, last):
                    message = message + load(left, sources[edge], column) * attention[head, edge]
                store(out, node, column, message)


@_compiled
def attend_backward(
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
    d_scores: ndarray,
) -> None:
    """Fill `d_right` and add to the other gradients. `d_scores` [edges] is working space."""
    size = left.shape[1] // len(attention)
    for node in range(len(left)):
        first, last = starts[node], starts[node + 1]
        for head in range(len(attention)):
            expected = np.float32(0)
            for edge in range(first, last):
                product = zeros()
                for column in range(head * size, (head + 1) * size, LANES):
                    product = product + load(d_out, node, column) * load(
                        left, sources[edge], column
                    )
                d_scores[edge] = total(product)
                expected += attention[head, edge] * d_scores[edge]
            for column in range(head * size, (head + 1) * size, LANES):
                upstream, own = load(d_out, node, column), load(right, node, column)
                d_own, d_direction = zeros(), zeros()
                for edge in range(first, last):
                    source, share = sources[edge], attention[head, edge]
                    mixed = load(left, source, column) + own
                    for feature in range(len(edge_weight)):
                        mixed = mixed + load(edge_weight, feature, column) * features[edge, feature]
                    gate = slopes(mixed, NEGATIVE_SLOPE) * (share * (d_scores[edge] - expected))
                    d_mixed = gate * load(att, 0, column)
                    d_direction = d_direction + gate * mixed
                    d_own = d_own + d_mixed
                    d_source = d_mixed + upstream * share
                    store(d_left, source, column, load(d_left, source, column) + d_source)
                    for feature in range(len(edge_weight)):
                        so_far = load(d_edge_weight, feature, column)
                        step = d_mixed * features[edge, feature]
                        store(d_edge_weight, feature, column, so_far + step)
                store(d_right, node, column, d_own)
                store(d_att, 0, column, load(d_att, 0, column) + d_direction)
                store(d_bias, 0, column, load(d_bias, 0, column) + upstream)
