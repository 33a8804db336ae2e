"""Algorithm 2 over every zone of a batch: gather a zone, bridge it, and write the result back."""

import numpy as np

from bridgezone.graphs.box_tree import Trees
from bridgezone.graphs.bridge_greedy import bridge_greedily
from bridgezone.graphs.bridge_links import Limits, Zone, find_links
from bridgezone.graphs.bridge_search import EXHAUSTED, search_bridges
from bridgezone.graphs.geometry import helper, kernel, merge, sort_indices

CONNECTED, INFEASIBLE, UNDECIDED = 0, 1, 2
BAD_MEMBERS = -1


@kernel
def bridge_undecided(
    points: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    trees: Trees | None,
    settings: tuple,
    budget: int | None,
    bridges: np.ndarray,
    components: np.ndarray,
    status: np.ndarray,
) -> int:
    """Bridge the zones whose status is UNDECIDED. Returns how many stay so, or BAD_MEMBERS.

    `settings` holds the fields of `Limits`. Without a budget the search is not even compiled, nor
    without trees the walk through them.
    """
    limits = Limits(*settings)
    envs, agents, most = members.shape
    vertices, pairs = points.shape[1], most * (most - 1) // 2
    zone = Zone(
        np.empty((vertices, 2), np.float64),
        np.empty(vertices, np.int64),
        np.empty(vertices, np.int64),
        np.empty(most + 1, np.int64),
        np.empty((most, 4), np.float64),
        np.empty((pairs, 3), np.int64),
        trees,
    )
    room = max(vertices, pairs)
    keys, order = np.empty(room, np.float64), np.empty(room, np.int64)
    nodes, groups = np.empty(vertices, np.int64), np.empty(most, np.int64)
    rows = np.empty((most, limits.arity), np.int64)
    undecided = 0
    for env in range(envs):
        for agent in range(agents):
            if members[env, agent, 0] != agent or status[env, agent] != UNDECIDED:
                continue
            slots = members[env, agent]
            clouds = _gather(points[env], starts, slots, keys, order, zone, nodes, groups)
            if clouds == BAD_MEMBERS:
                return BAD_MEMBERS
            links = find_links(zone, clouds, limits)
            count = bridge_greedily(zone, clouds, links, limits, keys, order, groups, rows)
            verdict = _verdict(zone, clouds, links, groups, order)
            if budget is not None and verdict == UNDECIDED:
                found = search_bridges(zone, clouds, links, limits, budget, rows)
                if found == EXHAUSTED:
                    verdict = INFEASIBLE
                elif found > 0:
                    verdict, count = CONNECTED, found
            undecided += verdict == UNDECIDED
            for cloud in range(clouds):
                slot = slots[cloud]
                status[env, slot] = verdict
                components[env, slot] = slots[0 if verdict == CONNECTED else groups[cloud]]
                for place in range(limits.arity):
                    used = cloud < count and rows[cloud, place] >= 0
                    bridges[env, slot, place] = nodes[rows[cloud, place]] if used else -1
    return undecided


@helper
def _gather(
    points: np.ndarray,
    starts: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
    order: np.ndarray,
    zone: Zone,
    nodes: np.ndarray,
    groups: np.ndarray,
) -> int:
    """Copy the members' clouds to `zone`, and their node indices to `nodes`. Returns how many."""
    v = zone.starts[0] = 0
    for cloud in range(len(slots)):
        slot = slots[cloud]
        if slot < 0:
            return cloud
        if slot >= len(starts) - 1:
            return BAD_MEMBERS
        first, size = starts[slot], starts[slot + 1] - starts[slot]
        if first < 0 or size < 0 or max(first, v) + size > len(points):
            return BAD_MEMBERS
        left, right, bottom, top = np.inf, -np.inf, np.inf, -np.inf
        for index in range(size):
            keys[index] = points[first + index, 0]
        sort_indices(keys, size, order)
        for index in range(size):
            node = first + order[index]
            x, y = points[node, 0], points[node, 1]
            left, right, bottom, top = min(left, x), max(right, x), min(bottom, y), max(top, y)
            zone.points[v, 0], zone.points[v, 1] = x, y
            nodes[v], zone.cloud_of[v], zone.load[v] = node, cloud, 0
            v += 1
        zone.boxes[cloud, 0], zone.boxes[cloud, 1] = left, bottom
        zone.boxes[cloud, 2], zone.boxes[cloud, 3] = right, top
        zone.starts[cloud + 1], groups[cloud] = v, cloud
    return len(slots)


@helper
def _verdict(zone: Zone, clouds: int, links: int, groups: np.ndarray, scratch: np.ndarray) -> int:
    """UNDECIDED if the greedy pass stalled although the feasibility graph is connected."""
    apart = 0
    for cloud in range(clouds):
        apart += groups[cloud] == cloud
    if apart == 1:
        return CONNECTED
    if links < clouds - 1:
        return INFEASIBLE
    for cloud in range(clouds):
        scratch[cloud] = groups[cloud]
    for link in range(links):
        a, b = zone.cloud_of[zone.links[link, 0]], zone.cloud_of[zone.links[link, 1]]
        apart -= merge(scratch, clouds, a, b)
    return UNDECIDED if apart == 1 else INFEASIBLE
