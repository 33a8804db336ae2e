"""Algorithm 1 for one large cloud: trees take the place of comparing every pair.

The edges, ties included, are those of the batched kernel.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from bridgezone.graphs.box_tree import box_tree
from bridgezone.graphs.geometry import kernel, squared_distance, squared_gap
from bridgezone.graphs.neighbour_rule import Rule, select_neighbours

ROWS_AT_ONCE = 4096


def large_cloud_edges(points: np.ndarray, rule: Rule, connect: bool) -> np.ndarray:
    """int64 [edges, 2] for float64 [n, 2], with repeats and in no order."""
    copy_number = _copy_numbers(points)
    # Ties go to the lower index, so later copies of a point are nobody's neighbours. Leaving them
    # out keeps the tree fast when thousands coincide.
    neighbours = _nearest(points, np.flatnonzero(copy_number <= rule.most), rule.most)
    kept = select_neighbours(points, neighbours, tuple(rule))
    sources, ranks = np.nonzero(np.arange(rule.most) < kept[:, None])
    edges = np.column_stack([sources, neighbours[sources, ranks]])
    return _connected(points, np.flatnonzero(copy_number == 0), edges) if connect else edges


def _copy_numbers(points: np.ndarray) -> np.ndarray:
    """For each point, how many earlier ones coincide with it."""
    order = np.lexsort(points.T)
    places = np.arange(len(points))
    is_new = np.r_[True, np.diff(points[order], axis=0).any(axis=1)]
    numbers = np.empty_like(places)
    numbers[order] = places - np.maximum.accumulate(places * is_new)
    return numbers


def _nearest(points: np.ndarray, eligible: np.ndarray, count: int) -> np.ndarray:
    """int64 [n, count]: each point's nearest others among `eligible`, by distance, then index."""
    tree = KDTree(points[eligible])
    x, y = points.T.copy()
    neighbours = np.empty((len(points), count), np.int64)
    # Near points are asked about together, which keeps their part of the tree in the cache.
    left_out = np.delete(np.arange(len(points)), eligible)
    every_row = np.concatenate([eligible[tree.indices], left_out])
    for first in range(0, len(points), ROWS_AT_ONCE):
        rows, asked = every_row[first : first + ROWS_AT_ONCE], count + 2
        while len(rows):
            asked = min(asked, len(eligible))
            found = np.sort(eligible[tree.query(points[rows], asked)[1]])
            lengths = (x[found] - x[rows, None]) ** 2 + (y[found] - y[rows, None]) ** 2
            farthest = lengths.max(axis=1)
            lengths[found == rows[:, None]] = np.inf
            order = np.argsort(lengths, kind="stable")[:, :count]
            neighbours[rows] = np.take_along_axis(found, order, axis=1)
            # The tree breaks ties its own way. Ask for more wherever it may have cut through one.
            last = lengths[np.arange(len(rows)), order[:, -1]]
            rows = rows[(farthest <= last * (1 + 1e-12)) & (asked < len(eligible))]
            asked *= 2
    return neighbours


def _pieces(n: int, edges: np.ndarray) -> tuple[int, np.ndarray]:
    graph = coo_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(n, n))
    return connected_components(graph, directed=False)


def _connected(points: np.ndarray, distinct: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Borůvka's method: every piece takes its shortest edge out, until one piece is left."""
    count, pieces = _pieces(len(points), edges)
    if count == 1:
        return edges
    leaves, boxes = box_tree(points, distinct)
    found = [edges]
    while count > 1:
        exits = np.full((count, 2), -1, np.int64)
        owners = _sole_owners(pieces[leaves])
        _find_exits(points, pieces, leaves, boxes, owners, np.full(count, np.inf), exits)
        found.append(exits)
        count, merged = _pieces(count, pieces[exits])
        pieces = merged[pieces]
    return np.concatenate(found)


def _sole_owners(leaf_pieces: np.ndarray) -> np.ndarray:
    """For each node of the tree, the piece that holds all its points, or −1."""
    levels, rows = [], leaf_pieces
    for _ in range(len(leaf_pieces).bit_length()):
        levels.append(np.where((rows == rows[:, :1]).all(axis=1), rows[:, 0], -1))
        rows = levels[-1].reshape(max(len(rows) // 2, 1), -1)
    return np.concatenate(levels[::-1])


@kernel
def _find_exits(
    points: np.ndarray,
    pieces: np.ndarray,
    leaves: np.ndarray,
    boxes: np.ndarray,
    owners: np.ndarray,
    shortest: np.ndarray,
    exits: np.ndarray,
) -> None:
    """Write each piece's shortest edge to another piece in `exits`. Ties go by index."""
    first_leaf, stack = len(leaves) - 1, np.empty(64, np.int64)
    for u in leaves.flat:
        piece, x, y = pieces[u], points[u, 0], points[u, 1]
        stack[0], height = 0, 1
        while height:
            height -= 1
            node = stack[height]
            if owners[node] == piece or squared_gap(boxes, node, x, y) > shortest[piece]:
                continue
            if node < first_leaf:
                near, far = 2 * node + 1, 2 * node + 2
                if squared_gap(boxes, far, x, y) < squared_gap(boxes, near, x, y):
                    near, far = far, near
                stack[height], stack[height + 1] = far, near
                height += 2
                continue
            for v in leaves[node - first_leaf]:
                length, low, high = squared_distance(points, u, v), min(u, v), max(u, v)
                earlier = (low, high) < (exits[piece, 0], exits[piece, 1])
                better = length < shortest[piece] or (length == shortest[piece] and earlier)
                if better and pieces[v] != piece:
                    shortest[piece], exits[piece, 0], exits[piece, 1] = length, low, high
