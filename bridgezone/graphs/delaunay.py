"""Delaunay graphs of many small clouds, by the empty-circle definition.

Unlike Qhull, this is batched and takes duplicate and collinear points.
"""

import numpy as np

from bridgezone.graphs.geometry import dot_and_cross, helper, kernel


@kernel
def fill_delaunay(clouds: np.ndarray, adjacent: np.ndarray) -> None:
    """Set the edges of float64 [clouds, n, 2] in bool [clouds, n, n]."""
    for cloud in range(len(clouds)):
        points = clouds[cloud]
        for u in range(len(points)):
            for v in range(u):
                adjacent[cloud, u, v] = adjacent[cloud, v, u] = _has_empty_circle(points, u, v)


@helper
def _has_empty_circle(points: np.ndarray, u: int, v: int) -> bool:
    """The centre of a circle through u and v slides along their bisector.

    Each point on the left bounds its position from above, and each on the right from below.
    """
    low, high = -np.inf, np.inf
    for w in range(len(points)):
        dot, cross = dot_and_cross(points, u, v, w)
        if cross > 0:
            high = min(high, dot / cross)
        elif cross < 0:
            low = max(low, dot / cross)
        elif dot < 0:
            return False
        if low > high:
            return False
    if low < high:
        return True
    # Four or more points share the circle. Keep the diagonals from the first of them by (x, y).
    for w in range(len(points)):
        dot, cross = dot_and_cross(points, u, v, w)
        if cross and dot / cross == low and _before(points, w, u) and _before(points, w, v):
            return False
    return True


@helper
def _before(points: np.ndarray, a: int, b: int) -> bool:
    same_x = points[a, 0] == points[b, 0]
    return points[a, 1] < points[b, 1] if same_x else points[a, 0] < points[b, 0]
