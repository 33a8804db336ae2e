"""The compiled loops that form zones. `zones.py` is their interface."""

import math

import numpy as np
from numba import njit

from bridgezone.envs.zone_links import drop_useless, shorter, sort_shortest


@njit(cache=True)
def form(
    alive: np.ndarray,
    links: np.ndarray,
    positions: np.ndarray,
    estimates: np.ndarray,
    contents: np.ndarray,
    spans: np.ndarray,
    kinds: np.ndarray,
    teams: np.ndarray,
    radius: float,
    members: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """Fill `members`, which starts as -1s, and `offsets`, which starts as zeros.

    Shapes:
        links: [envs, agents, agents], or empty when every pair can talk.
        positions: [envs, agents, axes]. With no axes, agents are grouped by slot.
        contents, spans: all observations in a row, and where each slot's starts and ends.
        kinds, teams: [agents], the index of each slot's role and team.
    """
    envs, agents, size = members.shape
    pairs = agents * (agents - 1) // 2
    # Scratch space.
    table, order = np.empty((pairs, 4)), np.empty(pairs, np.int64)
    ranks, zone = np.empty(agents, np.int64), np.empty(agents, np.int64)
    trial, counts = np.empty(agents, np.int64), np.empty(agents, np.int64)
    sizes, row = np.empty(agents, np.int64), np.empty(size, np.int64)
    reach, keys = np.empty(agents), np.empty((agents, 2))
    for env in range(envs):
        # Rank by role and position. Only agents that are alike in both share a rank.
        for a in range(agents):
            ranks[a], zone[a], sizes[a], reach[a] = 0, a, 1, 0.0
            for b in range(a):
                gap = float(kinds[a] - kinds[b]) if positions.shape[2] else float(a - b)
                for axis in range(positions.shape[2]):
                    if gap == 0:
                        gap = positions[env, a, axis] - positions[env, b, axis]
                ranks[a] += gap > 0
                ranks[b] += gap < 0

        count = 0
        for a in range(agents):
            for b in range(a):
                if teams[a] != teams[b] or not (alive[env, a] and alive[env, b]):
                    continue
                if len(links) and not links[env, a, b]:
                    continue
                length = _distance(positions, env, a, b)
                if length <= radius:
                    low, high = (a, b) if ranks[a] < ranks[b] else (b, a)
                    table[count, 0], table[count, 1] = length, ranks[low] * agents + ranks[high]
                    table[count, 2], table[count, 3] = a, b
                    order[count] = count
                    count += 1

        # Most long links are of no use once the short ones have merged, and are never sorted.
        start = ready = 0
        while True:
            if start == ready:
                count = drop_useless(table, order, start, count, ranks, zone, sizes, size, trial)
                if count == 0:
                    break
                start, ready = 0, sort_shortest(table, order, count, 2 * agents + 1)
            # Nothing but slots could order links with equal keys, so they merge all or none.
            end, useful = start, False
            while end < ready and not shorter(table, order[start], order[end]):
                first, second = zone[int(table[order[end], 2])], zone[int(table[order[end], 3])]
                useful |= first != second and sizes[first] + sizes[second] <= size
                end += 1
            if useful:
                for a in range(agents):
                    trial[a], counts[a] = zone[a], sizes[a]
                for link in range(start, end):
                    first = trial[int(table[order[link], 2])]
                    second = trial[int(table[order[link], 3])]
                    if first != second:
                        counts[first] += counts[second]
                        for a in range(agents):
                            if trial[a] == second:
                                trial[a] = first
                for link in range(start, end):
                    a, b = int(table[order[link], 2]), int(table[order[link], 3])
                    if zone[a] != zone[b] and counts[trial[a]] <= size:
                        length = _distance(estimates, env, a, b)
                        if length > reach[a]:
                            reach[a] = length
                for a in range(agents):
                    if counts[trial[a]] <= size:
                        zone[a], sizes[trial[a]] = trial[a], counts[trial[a]]
            start = end

        for root in range(agents):
            if zone[root] != root:
                continue
            count, unit = 0, 0.0
            for a in range(agents):
                if zone[a] == root:
                    row[count] = a
                    count += 1
                    keys[a, 0], keys[a, 1] = estimates[env, a, 0], estimates[env, a, 1]
                    if reach[a] > unit:
                        unit = reach[a]
            if radius < math.inf:
                unit = radius
            if count > 1 and unit > 0:
                _sort_members(row, count, kinds, keys, contents[env], spans)
                for axis in range(2):
                    # Sum differences, so that coincident agents get exact zeros.
                    origin, total = keys[row[0], axis], 0.0
                    for index in range(count):
                        total += keys[row[index], axis] - origin
                    for index in range(count):
                        a = row[index]
                        offsets[env, a, axis] = (keys[a, axis] - origin - total / count) / unit
                        keys[a, axis] = offsets[env, a, axis]
            # The final order uses the rounded offsets, so a member can work it out for itself.
            _sort_members(row, count, kinds, keys, contents[env], spans)
            for index in range(count):
                for place in range(count):
                    members[env, row[index], place] = row[place]


@njit(cache=True)
def _distance(points: np.ndarray, env: int, a: int, b: int) -> float:
    total = 0.0
    for axis in range(points.shape[2]):
        gap = points[env, a, axis] - points[env, b, axis]
        total += gap * gap
    return math.sqrt(total)


@njit(cache=True)
def _sort_members(
    row: np.ndarray,
    count: int,
    kinds: np.ndarray,
    keys: np.ndarray,
    contents: np.ndarray,
    spans: np.ndarray,
) -> None:
    """Insertion sort by role, then x and y, then observation."""
    for index in range(1, count):
        for place in range(index, 0, -1):
            a, b = row[place - 1], row[place]
            gap = float(kinds[a] - kinds[b])
            for axis in range(2):
                if gap == 0:
                    gap = keys[a, axis] - keys[b, axis]
            channel = 0
            while gap == 0 and spans[a] + channel < spans[a + 1]:
                gap = contents[spans[a] + channel] - contents[spans[b] + channel]
                channel += 1
            if gap <= 0:
                break
            row[place - 1], row[place] = b, a
