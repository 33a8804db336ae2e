"""Algorithm 2's greedy pass over one zone.

Bridges grow from links: first those that reach the full arity, shortest link first, then ever
smaller ones.
"""

import numpy as np

from bridgezone.graphs.bridge_links import Limits, Zone, free_ends
from bridgezone.graphs.geometry import (
    Circle,
    enclose,
    helper,
    merge,
    sort_indices,
    squared_distance,
    squared_distance_to,
    squared_gap,
)


@helper
def sizes_add_up(merges: int, limits: Limits) -> bool:
    """Whether bridges of the allowed sizes can make exactly this many merges."""
    fewest_bridges = -(-merges // (limits.arity - 1))
    return fewest_bridges * (limits.min_arity - 1) <= merges


@helper
def bridge_greedily(
    zone: Zone,
    clouds: int,
    links: int,
    limits: Limits,
    lengths: np.ndarray,
    order: np.ndarray,
    groups: np.ndarray,
    bridges: np.ndarray,
) -> int:
    """Write bridges to the rows of `bridges`, merge `groups`, and return the bridges' number.

    `lengths` and `order` are scratch, with room for the links.
    """
    cloud_of, table = zone.cloud_of, zone.links
    for link in range(links):
        lengths[link] = squared_distance(zone.points, table[link, 0], table[link, 1])
    sort_indices(lengths, links, order)
    count, merges = 0, clouds - 1
    for size in range(min(limits.arity, clouds), limits.min_arity - 1, -1):
        for rank in range(links):
            after = merges - (size - 1)
            # With min_arity above 2, a large bridge can leave too few groups for the next one.
            if after < 0 or (sizes_add_up(merges, limits) and not sizes_add_up(after, limits)):
                break
            link = order[rank]
            a, b = cloud_of[table[link, 0]], cloud_of[table[link, 1]]
            if table[link, 2] < size or groups[a] == groups[b]:
                continue
            chosen = bridges[count]
            chosen[0], chosen[1] = free_ends(zone, link, limits)
            table[link, 2] = _grow(zone, clouds, groups, chosen, size, limits)
            if table[link, 2] == size:
                for place in range(size):
                    zone.load[chosen[place]] += 1
                    merge(groups, clouds, a, cloud_of[chosen[place]])
                for place in range(size, limits.arity):
                    chosen[place] = -1
                count, merges = count + 1, after
    return count


@helper
def _grow(
    zone: Zone, clouds: int, groups: np.ndarray, chosen: np.ndarray, size: int, limits: Limits
) -> int:
    """Extend the pair in `chosen` towards `size` vertices, and return the size reached."""
    if chosen[0] < 0:
        return 0
    circle = zone.points[chosen[0], 0], zone.points[chosen[0], 1], 0.0
    for count in range(2, size):
        circle = enclose(zone.points, chosen, count - 1, circle, chosen[count - 1])
        chosen[count] = _nearest_fit(zone, clouds, groups, chosen, count, circle, limits)
        if chosen[count] < 0:
            return count
    return size


@helper
def _nearest_fit(
    zone: Zone,
    clouds: int,
    groups: np.ndarray,
    chosen: np.ndarray,
    count: int,
    circle: Circle,
    limits: Limits,
) -> int:
    """The vertex nearest to the circle's centre that may join `chosen[:count]`, or −1."""
    points, most = zone.points, limits.squared_radius
    x, y, squared = circle
    # A vertex surely fits within `sure` of the centre, and cannot beyond `nearest` (both squared).
    sure = (2 * np.sqrt(most) - np.sqrt(squared)) ** 2
    nearest, best = (np.sqrt(most) + np.sqrt(max(most - squared, 0.0))) ** 2, -1
    for cloud in range(clouds):
        taken = False
        for place in range(count):
            taken |= groups[cloud] == groups[zone.cloud_of[chosen[place]]]
        if taken or squared_gap(zone.boxes, cloud, x, y) >= nearest:
            continue
        for v in range(zone.starts[cloud], zone.starts[cloud + 1]):
            length = squared_distance_to(points, v, x, y)
            if length >= nearest or zone.load[v] >= limits.max_load:
                continue
            if length <= sure or enclose(points, chosen, count, circle, v)[2] <= most:
                nearest, best = length, v
    return best
