"""A zone's clouds, and their links: the closest pair of two clouds, if it fits in one bridge."""

from typing import NamedTuple

import numpy as np

from bridgezone.graphs.box_tree import LEAF_POINTS, Trees
from bridgezone.graphs.geometry import helper, squared_distance_to, squared_gap


class Limits(NamedTuple):
    arity: int
    min_arity: int
    max_load: int
    squared_radius: float


class Zone(NamedTuple):
    """Room for the largest zone, reused by each. The first rows of each array are in use."""

    points: np.ndarray
    """[vertices, 2], cloud after cloud, each by rising x."""
    cloud_of: np.ndarray
    """[vertices]"""
    load: np.ndarray
    """[vertices]: the bridges through each."""
    starts: np.ndarray
    """[clouds + 1]: each cloud's first vertex."""
    boxes: np.ndarray
    """[clouds, 4]: each cloud's bounding box."""
    links: np.ndarray
    """[links, 3]: two vertices, and the largest bridge that they may yet grow into."""
    trees: Trees | None
    """Of the large clouds, in a zone that stands alone."""


@helper
def closest_pair(zone: Zone, a: int, b: int, limits: Limits) -> tuple[int, int]:
    """The nearest vertices of clouds a and b that are below the load cap. −1s if beyond 2ρ."""
    return _closest(zone, zone.trees, a, b, limits)


@helper
def _closest(zone: Zone, trees: Trees | None, a: int, b: int, limits: Limits) -> tuple[int, int]:
    """Numba drops the first branch only if `trees` is an argument."""
    if trees is not None and trees.starts[b] < trees.starts[b + 1]:
        return _closest_by_tree(zone, trees, a, b, limits)
    points, load, boxes = zone.points, zone.load, zone.boxes
    shortest, pair = 4 * limits.squared_radius, (-1, -1)
    first, end = zone.starts[b], zone.starts[b + 1]
    for u in range(zone.starts[a], zone.starts[a + 1]):
        x, y = points[u, 0], points[u, 1]
        if squared_gap(boxes, b, x, y) >= shortest or load[u] >= limits.max_load:
            continue
        reach = np.sqrt(shortest)
        while first < end and x - points[first, 0] > reach:
            first += 1
        for v in range(first, end):
            if points[v, 0] - x > reach:
                break
            length = squared_distance_to(points, v, x, y)
            if length < shortest and load[v] < limits.max_load:
                shortest, pair = length, (u, v)
    return pair


@helper
def find_links(zone: Zone, clouds: int, limits: Limits) -> int:
    """Fill `zone.links`, which are the feasibility graph's edges, and return their number."""
    count = 0
    for a in range(clouds):
        for b in range(a + 1, clouds):
            u, v = closest_pair(zone, a, b, limits)
            if u >= 0:
                zone.links[count, 0], zone.links[count, 1] = u, v
                zone.links[count, 2] = limits.arity
                count += 1
    return count


@helper
def free_ends(zone: Zone, link: int, limits: Limits) -> tuple[int, int]:
    """The link's vertices or, if one is at the load cap, the next best pair of its clouds."""
    u, v = zone.links[link, 0], zone.links[link, 1]
    if max(zone.load[u], zone.load[v]) < limits.max_load:
        return u, v
    return closest_pair(zone, zone.cloud_of[u], zone.cloud_of[v], limits)


@helper
def _closest_by_tree(zone: Zone, trees: Trees, a: int, b: int, limits: Limits) -> tuple[int, int]:
    """The same pair as the sweep's, which is quadratic where many vertices have nearly one x."""
    points, load, (starts, leaves, boxes) = zone.points, zone.load, trees
    first, root, count = zone.starts[b], 2 * starts[b], starts[b + 1] - starts[b]
    shortest, best = 4 * limits.squared_radius, -1
    for u in range(zone.starts[a], zone.starts[a + 1]):
        x, y = points[u, 0], points[u, 1]
        # Counted from 1, a node has the children 2i and 2i + 1, so the walk needs no stack.
        node = 1 if load[u] < limits.max_load else 0
        while node:
            if squared_gap(boxes, root + node - 1, x, y) < shortest:
                if node < count:
                    node *= 2
                    continue
                for place in range(LEAF_POINTS):
                    v = first + leaves[starts[b] + node - count, place]
                    length = squared_distance_to(points, v, x, y)
                    if length < shortest and load[v] < limits.max_load:
                        shortest, best = length, u
            while node % 2:
                node //= 2
            node += node > 0
    for v in range(first, zone.starts[b + 1] if best >= 0 else 0):
        length = squared_distance_to(points, v, points[best, 0], points[best, 1])
        if length == shortest and load[v] < limits.max_load:
            return best, v
    return -1, -1
