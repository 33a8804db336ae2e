"""Algorithm 1's rule over a table of nearest neighbours, and its batched form for small clouds.

The k-NN and Gabriel graphs are the same rule with one of its two halves switched off.
"""

from typing import NamedTuple

import numpy as np

from bridgezone.graphs.config import ProximityConfig
from bridgezone.graphs.geometry import (
    dot_and_cross,
    helper,
    kernel,
    merge,
    sort_indices,
    squared_distance,
)

EPSILON = 1e-8
FEWEST_NEIGHBOURS = 3
MOST_COUNTED = 80
"""Counting takes cubic time, and loses to insertion in larger clouds."""


class Rule(NamedTuple):
    k: float
    alpha: float
    beta: float
    """0 prunes nothing."""
    fewest: int
    most: int
    """The bounds of the adaptive k, both at most n − 1."""


def rule_for(config: ProximityConfig, n: int) -> Rule:
    fewest, most, beta = {
        "knn_gabriel": (FEWEST_NEIGHBOURS, max(FEWEST_NEIGHBOURS, 2 * config.k), config.beta),
        "gabriel": (n, n, config.beta),
        "knn": (config.k, config.k, 0.0),
    }[config.builder]
    return Rule(float(config.k), config.alpha, beta, min(fewest, n - 1), min(most, n - 1))


@helper
def _select(
    points: np.ndarray,
    neighbours: np.ndarray,
    rule: tuple,
    density: np.ndarray,
    order: np.ndarray,
    kept: np.ndarray,
) -> None:
    """Eq. 11 to 13: move the neighbours that point u keeps to `neighbours[u, :kept[u]]`.

    `neighbours` is [n, most], nearest first. `density` and `order` are scratch of length n.
    """
    k, alpha, beta, fewest, most = rule
    n, median = len(points), 1.0
    if fewest < most:
        base = int(min(k, most))
        for u in range(n):
            total = 0.0
            for rank in range(base):
                total += np.sqrt(squared_distance(points, u, neighbours[u, rank]))
            density[u] = 1 / (total / base + EPSILON)
        sort_indices(density, n, order)
        median = (density[order[(n - 1) // 2]] + density[order[n // 2]]) / 2
    for u in range(n):
        count = most
        if fewest < most:
            count = max(fewest, int(min(k * (density[u] / median) ** alpha, most)))
        # Farthest first: whatever blocks an edge is nearer to u than its other end is.
        for rank in range(count - 1 if beta > 0 else 0, 0, -1):
            v = neighbours[u, rank]
            threshold = (beta * beta - 1) * squared_distance(points, u, v) / 4
            for nearer in range(rank):
                if dot_and_cross(points, u, v, neighbours[u, nearer])[0] < threshold:
                    count -= 1
                    neighbours[u, rank] = neighbours[u, count]
                    break
        kept[u] = count


@kernel
def select_neighbours(points: np.ndarray, neighbours: np.ndarray, rule: tuple) -> np.ndarray:
    """Apply the rule to one cloud's table, in place. Returns how many each row keeps."""
    n = len(points)
    kept = np.empty(n, np.int64)
    _select(points, neighbours, rule, np.empty(n, np.float64), np.empty(n, np.int64), kept)
    return kept


@kernel
def fill_adjacency(clouds: np.ndarray, rule: tuple, connect: bool, adjacent: np.ndarray) -> None:
    """Set the edges of float64 [clouds, n, 2] in bool [clouds, n, n], for n ≥ 2."""
    n = clouds.shape[1]
    neighbours, scratch = np.empty((n, rule[4]), np.int64), np.empty(n, np.float64)
    kept, pieces = np.empty(n, np.int64), np.empty(n, np.int64)
    for cloud in range(len(clouds)):
        points = clouds[cloud]
        if n <= MOST_COUNTED:
            _count_nearest(points, scratch, kept, neighbours)
        else:
            _insert_nearest(points, scratch, neighbours)
        _select(points, neighbours, rule, scratch, pieces, kept)
        for u in range(n):
            pieces[u] = u
        left = n
        for u in range(n):
            for rank in range(kept[u]):
                v = neighbours[u, rank]
                adjacent[cloud, u, v] = adjacent[cloud, v, u] = True
                if connect and left > 1:
                    left -= merge(pieces, n, u, v)
        for _ in range(left - 1 if connect else 0):
            u, v = _shortest_between(points, pieces)
            adjacent[cloud, u, v] = adjacent[cloud, v, u] = True
            merge(pieces, n, u, v)


@helper
def _count_nearest(
    points: np.ndarray, lengths: np.ndarray, ranks: np.ndarray, neighbours: np.ndarray
) -> None:
    """A point's rank is the count of those before it. Unlike a sort, that has no branch to miss."""
    n, most = neighbours.shape
    for u in range(n):
        for v in range(n):
            lengths[v] = squared_distance(points, u, v)
        lengths[u] = np.inf
        for v in range(n):
            rank, length = 0, lengths[v]
            for w in range(v):
                nearer = lengths[w] <= length
                rank += nearer
                ranks[w] += 1 - nearer
            ranks[v] = rank
        for v in range(n):
            if ranks[v] < most:
                neighbours[u, ranks[v]] = v


@helper
def _insert_nearest(points: np.ndarray, lengths: np.ndarray, neighbours: np.ndarray) -> None:
    n, most = neighbours.shape
    for u in range(n):
        for seen in range(n - 1):
            v = seen + (seen >= u)
            length, place = squared_distance(points, u, v), min(seen, most)
            while place > 0 and lengths[place - 1] > length:
                if place < most:
                    lengths[place], neighbours[u, place] = (
                        lengths[place - 1],
                        neighbours[u, place - 1],
                    )
                place -= 1
            if place < most:
                lengths[place], neighbours[u, place] = length, v


@helper
def _shortest_between(points: np.ndarray, pieces: np.ndarray) -> tuple[int, int]:
    shortest, ends = np.inf, (0, 0)
    for u in range(len(points)):
        for v in range(u + 1, len(points)):
            if pieces[u] != pieces[v] and squared_distance(points, u, v) < shortest:
                shortest, ends = squared_distance(points, u, v), (u, v)
    return ends
