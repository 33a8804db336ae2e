"""Algorithm 2's exhaustive search, for a zone in which the greedy pass stalled.

A solution is a tree of bridges, so it can be built outwards from the first cloud. Each step
attaches one cloud: its vertex either extends the latest bridge, or opens a new one with an anchor,
which is a vertex of an attached cloud. Anchors are taken in the order in which they were attached,
and vertices by rising index, so that each tree is met exactly once.
"""

import numpy as np

from bridgezone.graphs.bridge_greedy import sizes_add_up
from bridgezone.graphs.bridge_links import Limits, Zone, free_ends
from bridgezone.graphs.geometry import Circle, enclose, helper, merge, squared_distance

EXHAUSTED, OUT_OF_BUDGET = -1, -2
EXTENDING = -1
LOOKS_PER_CANDIDATE = 256
"""Looking through this many vertices also costs one candidate, so large clouds cannot hang."""


@helper
def search_bridges(
    zone: Zone, clouds: int, links: int, limits: Limits, budget: int, bridges: np.ndarray
) -> int:
    """Write bridges that connect the zone and return their number.

    Otherwise leave `bridges` as it is, and return EXHAUSTED or OUT_OF_BUDGET.
    """
    points, load, starts, vertices = zone.points, zone.load, zone.starts, zone.starts[clouds]
    # By step: the bridge so far, its size and circle, and its anchor's place in the queue.
    rows, circles = np.empty((clouds, limits.arity), np.int64), np.empty((clouds, 3), np.float64)
    sizes, places = np.empty(clouds, np.int64), np.empty(clouds, np.int64)
    queue, attached = np.empty(vertices, np.int64), np.empty(clouds, np.int64)
    groups = np.empty(clouds, np.int64)
    for v in range(vertices):
        load[v], queue[v], attached[zone.cloud_of[v]] = 0, v, v < starts[1]
    sizes[0], places[0], rows[0, 1] = limits.arity, 0, -1
    step, queued, place, tried = 1, starts[1], EXTENDING, -1
    looks = float(budget) * LOOKS_PER_CANDIDATE

    while step < clouds:
        if looks <= 0:
            return OUT_OF_BUDGET
        row, last = rows[step], step - 1
        if place == EXTENDING:
            size, circle = sizes[last], (circles[last, 0], circles[last, 1], circles[last, 2])
            for index in range(size):
                row[index] = rows[last, index]
            has_room = size < limits.arity
        else:
            row[0] = queue[place]
            size, circle = 1, (points[row[0], 0], points[row[0], 1], 0.0)
            has_room = load[row[0]] < limits.max_load
        v = vertices
        if has_room:
            v, circle = _next_fit(zone, clouds, attached, row, size, circle, tried + 1, limits)
            looks -= v - tried

        if v < vertices:
            row[size], sizes[step] = v, size + 1
            places[step] = places[last] if place == EXTENDING else place
            circles[step, 0], circles[step, 1], circles[step, 2] = circle
            queued += _attach(zone, row, size + 1, 1, attached)
            cloud = zone.cloud_of[v]
            for back in range(1, starts[cloud + 1] - starts[cloud] + 1):
                queue[queued - back] = starts[cloud + 1] - back
            looks -= LOOKS_PER_CANDIDATE + starts[cloud + 1] - starts[cloud]
            step, place, tried = step + 1, EXTENDING, v
            if step < clouds or size + 1 >= limits.min_arity:
                continue
        elif place == EXTENDING:
            looks -= links
            closed = sizes[last] >= limits.min_arity and sizes_add_up(clouds - step, limits)
            if closed and can_connect(zone, clouds, links, limits, attached, groups):
                place, tried = places[last], rows[last, 1]
                continue
        elif place + 1 < queued:
            place, tried, looks = place + 1, -1, looks - 1
            continue

        step -= 1
        if step == 0:
            return EXHAUSTED
        queued += _attach(zone, rows[step], sizes[step], -1, attached)
        place = places[step] if sizes[step] == 2 else EXTENDING
        tried = rows[step, sizes[step] - 1]

    count = 0
    for step in range(1, clouds):
        count += sizes[step] == 2
        for index in range(limits.arity):
            bridges[count - 1, index] = rows[step, index] if index < sizes[step] else -1
    return count


@helper
def can_connect(
    zone: Zone, clouds: int, links: int, limits: Limits, attached: np.ndarray, groups: np.ndarray
) -> bool:
    """Whether links between vertices below the load cap still reach every cloud."""
    apart = 0
    for cloud in range(clouds):
        groups[cloud] = 0 if attached[cloud] else cloud
        apart += groups[cloud] > 0
    for link in range(links):
        a, b = zone.cloud_of[zone.links[link, 0]], zone.cloud_of[zone.links[link, 1]]
        if groups[a] != groups[b] and free_ends(zone, link, limits)[0] >= 0:
            apart -= merge(groups, clouds, a, b)
    return apart == 0


@helper
def _attach(zone: Zone, row: np.ndarray, size: int, sign: int, attached: np.ndarray) -> int:
    """Take a step (sign 1) or take it back (−1). Returns the change in the queue's length."""
    v = row[size - 1]
    cloud = zone.cloud_of[v]
    attached[cloud] += sign
    zone.load[v] += sign
    if size == 2:
        zone.load[row[0]] += sign
    return sign * (zone.starts[cloud + 1] - zone.starts[cloud])


@helper
def _next_fit(
    zone: Zone,
    clouds: int,
    attached: np.ndarray,
    row: np.ndarray,
    size: int,
    circle: Circle,
    first: int,
    limits: Limits,
) -> tuple[int, Circle]:
    """The next vertex of a cloud not yet attached that fits with `row[:size]`, and their circle."""
    most, end = limits.squared_radius, zone.starts[clouds]
    for v in range(first, end):
        if not attached[zone.cloud_of[v]] and squared_distance(zone.points, row[0], v) < 4 * most:
            grown = enclose(zone.points, row, size, circle, v)
            if grown[2] <= most:
                return v, grown
    return end, circle
