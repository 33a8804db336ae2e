"""Trees of bounding boxes, for searches that scipy's tree cannot make: they skip some points."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LEAF_POINTS = 16
LARGE_CLOUD = 500


class Trees(NamedTuple):
    """The trees of several clouds, one after another."""

    starts: np.ndarray
    """int64 [clouds + 1]: each cloud's first leaf. A cloud with no leaf has no tree."""
    leaves: np.ndarray
    """int64 [leaves, LEAF_POINTS]: vertices, by their index in their cloud."""
    boxes: np.ndarray
    """[2 × leaves, 4]: a tree's nodes, from twice its first leaf on."""


def box_tree(points: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A full binary tree, in which node i has the children 2i + 1 and 2i + 2.

    Returns the leaves' points, some twice to fill the rows, and the boxes.
    """
    depth = (len(indices) // LEAF_POINTS).bit_length()
    rows = np.resize(indices, (1, -(-len(indices) // 2**depth) * 2**depth))
    boxes = []
    for level in range(depth + 1):
        x, y = points[rows, 0], points[rows, 1]
        boxes.append(np.column_stack([x.min(1), y.min(1), x.max(1), y.max(1)]))
        if level < depth:
            half = rows.shape[1] // 2
            width, height = (boxes[-1][:, 2:] - boxes[-1][:, :2]).T
            order = np.argpartition(np.where((width >= height)[:, None], x, y), half)
            rows = np.take_along_axis(rows, order, axis=1).reshape(-1, half)
    return rows, np.concatenate(boxes)


def trees_of(clouds: Sequence[np.ndarray]) -> Trees | None:
    """For the large clouds, if any. Vertices are numbered by rising x, as a zone has them."""
    counts, leaves, boxes = [0], [], []
    for cloud in clouds:
        counts.append(0)
        if len(cloud) > LARGE_CLOUD:
            by_x = cloud[cloud[:, 0].argsort(kind="stable")]
            rows, nodes = box_tree(by_x, np.arange(len(cloud)))
            counts[-1] = len(rows)
            leaves.append(np.pad(rows, [(0, 0), (0, LEAF_POINTS - rows.shape[1])], "edge"))
            boxes += [nodes, nodes[:1]]
    if not leaves:
        return None
    return Trees(np.cumsum(counts), np.concatenate(leaves), np.concatenate(boxes))
