"""Draws from a stochastic block model with a degree cap."""

import numpy as np
from numba import njit


@njit(cache=True)
def draw_links(
    probabilities: np.ndarray, max_degree: int, uniforms: np.ndarray, out: np.ndarray
) -> None:
    """Eq. 2: each pair links with its own probability, while both nodes are under the cap.

    Pairs are visited in random order, so that the cap favours no index.

    Args:
        probabilities: `[n, n]`. Only the upper triangle is read.
        max_degree: Most links of one node.
        uniforms: `[2, n(n − 1)/2]` in [0, 1), for the pairs i < j row by row. Row 0 decides each
            pair's link. Row 1 gives the order of visiting, lowest first.
        out: `[n, n]` bool, overwritten with the symmetric adjacency matrix.
    """
    n = len(out)
    pair, links, capped = 0, 0, False
    for i in range(n):
        out[i, i] = False
        for j in range(i + 1, n):
            out[i, j] = out[j, i] = uniforms[0, pair] < probabilities[i, j]
            links += out[i, j]
            pair += 1
        degree = 0
        for j in range(n):
            degree += out[i, j]
        capped |= degree > max_degree
    if capped:
        _apply_cap(max_degree, uniforms[1], links, out)


@njit(cache=True)
def _apply_cap(max_degree: int, turns: np.ndarray, links: int, out: np.ndarray) -> None:
    # The turns are uniform, so sorted lists in as many buckets as links order them in linear time.
    n = len(out)
    first = np.empty(links, np.int64)
    entries = np.empty((links, 4), np.int64)  # i, j, pair, and the next entry in the bucket
    degrees = np.empty(n, np.int64)
    for bucket in range(links):
        first[bucket] = -1
    pair, entry = 0, 0
    for i in range(n):
        degrees[i] = 0
        for j in range(i + 1, n):
            if out[i, j]:
                bucket = min(int(turns[pair] * links), links - 1)
                before, after = -1, first[bucket]
                while after >= 0 and turns[entries[after, 2]] <= turns[pair]:
                    before, after = after, entries[after, 3]
                entries[entry, 0], entries[entry, 1] = i, j
                entries[entry, 2], entries[entry, 3] = pair, after
                if before < 0:
                    first[bucket] = entry
                else:
                    entries[before, 3] = entry
                entry += 1
            pair += 1
    for bucket in range(links):
        entry = first[bucket]
        while entry >= 0:
            i, j = entries[entry, 0], entries[entry, 1]
            if degrees[i] < max_degree and degrees[j] < max_degree:
                degrees[i] += 1
                degrees[j] += 1
            else:
                out[i, j] = out[j, i] = False
            entry = entries[entry, 3]
