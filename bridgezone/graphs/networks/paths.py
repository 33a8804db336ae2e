"""Shortest paths.

Graphs come as adjacency lists: node i's neighbours are `neighbours[starts[i]:starts[i + 1]]`.
"""

import numpy as np
from numba import njit

UNREACHABLE = 1 << 20


def adjacency_lists(links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`starts` and `neighbours` of an `[n, n]` adjacency matrix."""
    n, flat = len(links), np.flatnonzero(links)
    return flat.searchsorted(np.arange(n + 1) * n), flat % n


def hop_counts(links: np.ndarray) -> np.ndarray:
    """`[n, n]` links on the shortest path between two nodes, or `UNREACHABLE`."""
    hops = np.full(links.shape, UNREACHABLE, np.int32)
    _search(*adjacency_lists(links), hops, np.empty(len(links), np.int64))
    return hops


def closeness(hops: np.ndarray) -> np.ndarray:
    """`[n, n]` 1 / hops, and 0 for a node with itself or one that it cannot reach."""
    return ((hops > 0) & (hops < UNREACHABLE)) / np.maximum(hops, 1)


@njit(cache=True)
def _search(
    starts: np.ndarray, neighbours: np.ndarray, hops: np.ndarray, queue: np.ndarray
) -> None:
    for source in range(len(hops)):
        row = hops[source]
        row[source], queue[0] = 0, source
        head, tail = 0, 1
        while head < tail < len(hops):
            node = queue[head]
            head += 1
            for edge in range(starts[node], starts[node + 1]):
                other = neighbours[edge]
                if row[other] == UNREACHABLE:
                    row[other] = row[node] + 1
                    queue[tail] = other
                    tail += 1
