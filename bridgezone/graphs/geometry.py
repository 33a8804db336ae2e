"""Small pieces that the compiled kernels share.

Numba checks only a kernel's own file against its cache. After editing a helper that another file
calls, delete this package's `__pycache__`.
"""

import numpy as np
from numba import njit
from numba.extending import register_jitable

kernel = njit(cache=True, error_model="numpy")
# Compiled into its callers, without the Python wrapper that would add to the first run's wait.
helper = register_jitable(error_model="numpy")

Circle = tuple[float, float, float]
"""The centre's x and y, and the squared radius."""


@helper
def squared_distance(points: np.ndarray, u: int, v: int) -> float:
    return squared_distance_to(points, u, points[v, 0], points[v, 1])


@helper
def squared_distance_to(points: np.ndarray, u: int, x: float, y: float) -> float:
    dx, dy = points[u, 0] - x, points[u, 1] - y
    return dx * dx + dy * dy


@helper
def squared_gap(boxes: np.ndarray, box: int, x: float, y: float) -> float:
    """From a point to a box, which is a row of (least x, least y, greatest x, greatest y)."""
    dx = max(max(boxes[box, 0] - x, x - boxes[box, 2]), 0.0)
    dy = max(max(boxes[box, 1] - y, y - boxes[box, 3]), 0.0)
    return dx * dx + dy * dy


@helper
def dot_and_cross(points: np.ndarray, u: int, v: int, w: int) -> tuple[float, float]:
    """The products of u − w and v − w.

    The first is negative inside the disk with diameter uv, the second positive left of u → v.
    """
    ux, uy = points[u, 0] - points[w, 0], points[u, 1] - points[w, 1]
    vx, vy = points[v, 0] - points[w, 0], points[v, 1] - points[w, 1]
    return ux * vx + uy * vy, ux * vy - uy * vx


@helper
def sort_indices(keys: np.ndarray, count: int, order: np.ndarray) -> None:
    """Fill `order` with 0 … count − 1 by rising key, then index.

    A Shell sort, because numba's `argsort` takes seconds to compile.
    """
    gap = 1
    while gap < count // 9:
        gap = 3 * gap + 1
    for index in range(count):
        order[index] = index
    while gap:
        for end in range(gap, count):
            index, place = order[end], end
            while place >= gap:
                other = order[place - gap]
                if keys[other] < keys[index] or (keys[other] == keys[index] and other < index):
                    break
                order[place] = other
                place -= gap
            order[place] = index
        gap //= 3


@helper
def merge(labels: np.ndarray, count: int, a: int, b: int) -> bool:
    """Give the sets of a and b the lower of their labels. False if they were one set."""
    low, high = min(labels[a], labels[b]), max(labels[a], labels[b])
    if low == high:
        return False
    for index in range(count):
        labels[index] = low if labels[index] == high else labels[index]
    return True


@helper
def enclose(points: np.ndarray, chosen: np.ndarray, count: int, circle: Circle, new: int) -> Circle:
    """The smallest circle around `chosen[:count]` and `new`, given `circle`, that without `new`."""
    if _inside(points, new, circle):
        return circle
    circle = points[new, 0], points[new, 1], 0.0
    for i in range(count):
        if not _inside(points, chosen[i], circle):
            circle = _through(points, new, chosen[i], -1)
            for j in range(i):
                if not _inside(points, chosen[j], circle):
                    circle = _through(points, new, chosen[i], chosen[j])
    # Measured again, so that no rounding above can pass off a circle that misses a point.
    x, y, squared = circle
    for i in range(count):
        squared = max(squared, squared_distance_to(points, chosen[i], x, y))
    return x, y, squared


@helper
def _inside(points: np.ndarray, u: int, circle: Circle) -> bool:
    return squared_distance_to(points, u, circle[0], circle[1]) <= circle[2] * (1 + 1e-12)


@helper
def _through(points: np.ndarray, u: int, v: int, w: int) -> Circle:
    """The smallest circle through u, v and, unless it is −1, w."""
    dot, cross = dot_and_cross(points, u, v, w) if w >= 0 else (0.0, 0.0)
    shift = dot / cross if cross else 0.0
    x = (points[u, 0] + points[v, 0] - shift * (points[v, 1] - points[u, 1])) / 2
    y = (points[u, 1] + points[v, 1] + shift * (points[v, 0] - points[u, 0])) / 2
    return x, y, max(squared_distance_to(points, u, x, y), squared_distance_to(points, v, x, y))
