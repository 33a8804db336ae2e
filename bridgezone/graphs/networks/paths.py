"""Shortest paths, and how they change when a node is lost.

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


def detours(links: np.ndarray, hops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each lost node, over ordered pairs of the others: the fall in Σ 1/hops, and pairs cut.

    Losing v moves t away from s only if every shortest path between them passes v, that is, if v
    dominates t. So only v's subtree in the dominator tree of s is searched again. In a network
    with short paths, all n losses then cost about as much as one search from every node.
    """
    n = len(links)
    slowed, cut = np.zeros(n), np.zeros(n, np.int64)
    nearest_first = np.argsort(hops, axis=1)
    scratch = np.zeros((7, n), np.int64)
    _detours(*adjacency_lists(links), hops, nearest_first, scratch, slowed, cut)
    return slowed, cut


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


@njit(cache=True)
def _detours(
    starts: np.ndarray,
    neighbours: np.ndarray,
    hops: np.ndarray,
    nearest_first: np.ndarray,
    scratch: np.ndarray,
    slowed: np.ndarray,
    cut: np.ndarray,
) -> None:
    n = len(hops)
    dominator, child, sibling, behind = scratch[0], scratch[1], scratch[2], scratch[3]
    longer, queue, queued = scratch[4], scratch[5], scratch[6]
    for source in range(n):
        row = hops[source]
        for node in range(n):
            child[node], longer[node] = -1, row[node]

        # A node's dominator is the nearest common dominator of the nodes one hop before it.
        for rank in range(1, n):
            node, common = nearest_first[source, rank], -1
            if row[node] == UNREACHABLE:
                break
            for edge in range(starts[node], starts[node + 1]):
                other = neighbours[edge]
                if row[other] < row[node]:
                    while common >= 0 and common != other:
                        if row[common] > row[other]:
                            common = dominator[common]
                        else:
                            other = dominator[other]
                    common = other
                    if common == source:
                        break
            dominator[node], sibling[node] = common, child[common]
            child[common] = node

        for lost in range(n):
            if lost == source or child[lost] < 0:
                continue
            # The lost node, then all that it dominates.
            behind[0], index, count = lost, 0, 1
            while index < count:
                longer[behind[index]] = UNREACHABLE
                node = child[behind[index]]
                index += 1
                while node >= 0:
                    behind[count] = node
                    count += 1
                    node = sibling[node]

            # Enter that subtree from outside, and relax within it until nothing shortens.
            head, tail = 0, 0
            for index in range(1, count):
                node = behind[index]
                for edge in range(starts[node], starts[node + 1]):
                    if longer[neighbours[edge]] + 1 < longer[node]:
                        longer[node] = longer[neighbours[edge]] + 1
                if longer[node] < UNREACHABLE:
                    queue[tail], queued[node] = node, 1
                    tail += 1
            while head < tail:
                node = queue[head % n]
                queued[node] = 0
                head += 1
                for edge in range(starts[node], starts[node + 1]):
                    other = neighbours[edge]
                    if other != lost and longer[node] + 1 < longer[other]:
                        longer[other] = longer[node] + 1
                        if not queued[other]:
                            queue[tail % n], queued[other] = other, 1
                            tail += 1

            longer[lost] = row[lost]
            for index in range(1, count):
                node = behind[index]
                slowed[lost] += 1 / row[node]
                if longer[node] == UNREACHABLE:
                    cut[lost] += 1
                else:
                    slowed[lost] -= 1 / longer[node]
                longer[node] = row[node]
