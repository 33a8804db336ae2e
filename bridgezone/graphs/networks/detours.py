"""How shortest paths change when a node is lost, for every node at once.

Losing v moves t away from s only if every shortest path between them passes v, that is, if v
dominates t. So only v's subtree in the dominator tree of s is searched again. Losses are taken from
the leaves up, and each starts from that of its largest child, so a long chain is not searched again
for each of its nodes. All n losses then cost a few searches from every node.
"""

import numpy as np
from numba import njit

from bridgezone.graphs.networks.paths import UNREACHABLE, adjacency_lists


def detours(links: np.ndarray, hops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each lost node, over ordered pairs of the others: the fall in Σ 1/hops, and pairs cut."""
    n = len(links)
    slowed, cut = np.zeros(n), np.zeros(n, np.int64)
    tree, scratch = np.zeros((5, n), np.int64), np.zeros((4, n + 1), np.int64)
    _detours(*adjacency_lists(links), hops, tree, scratch, np.zeros(n), slowed, cut)
    return slowed, cut


@njit(cache=True)
def _detours(
    starts: np.ndarray,
    neighbours: np.ndarray,
    hops: np.ndarray,
    tree: np.ndarray,
    scratch: np.ndarray,
    falls: np.ndarray,
    slowed: np.ndarray,
    cut: np.ndarray,
) -> None:
    n = len(hops)
    behind, place, size = tree[0], tree[1], tree[2]
    longer, queue, queued, cuts = scratch[0], scratch[1], scratch[2], scratch[3]
    for source in range(n):
        row = hops[source]
        _dominator_tree(starts, neighbours, row, source, tree, queue, longer)
        for first in range(size[source] - 1, 0, -1):
            lost = behind[first]
            falls[lost], cuts[lost] = 0.0, 0
            if size[lost] == 1:
                continue
            # `longer` has the hops to all that the largest child dominates, without that child.
            # They still hold, unless one of them may have been reached through its siblings.
            child, end = behind[first + 1], first + size[lost]
            kept = first + 1 + size[child]
            for index in range(kept, end):
                for edge in range(starts[behind[index]], starts[behind[index] + 1]):
                    if first + 1 < place[neighbours[edge]] < kept:
                        kept = first + 2
            fall, apart = (falls[child], cuts[child]) if kept > first + 2 else (0.0, 0)

            # Enter the others from outside the subtree, or from what was kept.
            head, tail = 0, 0
            for index in range(kept - 1, end):
                node, best = behind[index] if index >= kept else child, UNREACHABLE
                for edge in range(starts[node], starts[node + 1]):
                    other = neighbours[edge]
                    if not first <= place[other] < end:
                        best = min(best, row[other] + 1)
                    elif first + 1 < place[other] < kept:
                        best = min(best, longer[other] + 1)
                longer[node] = best
                fall += 1 / row[node] - _closeness(best)
                apart += best == UNREACHABLE
                if best < UNREACHABLE:
                    queue[tail], queued[node] = node, 1
                    tail += 1

            # Relax within the subtree until nothing shortens.
            while head != tail:
                node, head = queue[head], head + 1 if head < n else 0
                queued[node] = 0
                for edge in range(starts[node], starts[node + 1]):
                    other = neighbours[edge]
                    if first < place[other] < end and longer[node] + 1 < longer[other]:
                        fall += _closeness(longer[other]) - 1 / (longer[node] + 1)
                        apart -= longer[other] == UNREACHABLE
                        longer[other] = longer[node] + 1
                        if not queued[other]:
                            queue[tail], queued[other] = other, 1
                            tail = tail + 1 if tail < n else 0
            falls[lost], cuts[lost] = fall, apart
            slowed[lost] += fall
            cut[lost] += apart


@njit(cache=True)
def _dominator_tree(
    starts: np.ndarray,
    neighbours: np.ndarray,
    row: np.ndarray,
    source: int,
    tree: np.ndarray,
    nearest_first: np.ndarray,
    free: np.ndarray,
) -> None:
    """Fill `tree`. The last two are scratch.

    A node and all that it dominates are the `size[node]` entries of `behind` from `place[node]`,
    with its largest child's right after it.
    """
    behind, place, size, dominator, largest = tree[0], tree[1], tree[2], tree[3], tree[4]
    for node in range(len(row)):
        size[node], largest[node], free[node] = 1, -1, 0
    for node in range(len(row)):
        if row[node] < UNREACHABLE:
            free[row[node]] += 1
    reached = 0
    for hops in range(len(row)):
        free[hops], reached = reached, reached + free[hops]
    for node in range(len(row)):
        if row[node] < UNREACHABLE:
            nearest_first[free[row[node]]] = node
            free[row[node]] += 1

    # A node's dominator is the nearest common dominator of the nodes one hop before it.
    for rank in range(1, reached):
        node, common = nearest_first[rank], -1
        for edge in range(starts[node], starts[node + 1] if row[node] > 1 else 0):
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
        dominator[node] = common if row[node] > 1 else source

    for rank in range(reached - 1, 0, -1):
        node = nearest_first[rank]
        parent = dominator[node]
        size[parent] += size[node]
        if largest[parent] < 0 or size[node] > size[largest[parent]]:
            largest[parent] = node
    place[source] = 0
    for rank in range(reached):
        node = nearest_first[rank]
        if rank and node == largest[dominator[node]]:
            place[node] = place[dominator[node]] + 1
        elif rank:
            free[dominator[node]] -= size[node]
            place[node] = free[dominator[node]]
        behind[place[node]], free[node] = node, place[node] + size[node]


@njit(cache=True)
def _closeness(hops: int) -> float:
    return 1 / hops if hops < UNREACHABLE else 0.0
