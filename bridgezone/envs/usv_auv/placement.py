"""The planner inside the env: it steers a planned USV, and marks a learned one.

A flag is passed on as `np.bool_`, since numba would compile the search again for a literal.
"""

import math

import numpy as np

from bridgezone.envs.usv_auv.acoustics import received
from bridgezone.envs.usv_auv.compiled import kernel
from bridgezone.envs.usv_auv.fisher import link_information
from bridgezone.envs.usv_auv.planner import BEACON, Goal, Reach, descend, placement_cost
from bridgezone.envs.usv_auv.world import Record, World

# The finest step of each search, as a share of an AUV's depth.
PLAN_RESOLUTION, MARK_RESOLUTION = 1 / 300, 1 / 100


@kernel
def _halvings(step: float, finest: float) -> int:
    return max(4, math.ceil(math.log2(1 + step / finest)))


@kernel
def _add_other_usvs(
    beacon: Record, usv: int, auv: int, fleet: np.ndarray, links: np.ndarray, rules: Record
) -> None:
    """What is known of an AUV by the other USVs that are linked to both it and this USV."""
    beacon.xx = beacon.xy = beacon.yy = 0.0
    for other in range(rules.usvs):
        if links[usv, other] and links[other, auv]:
            dx, dy = beacon.x - fleet[other].x, beacon.y - fleet[other].y
            weight = beacon.weight / (dx * dx + dy * dy + beacon.z**2)
            xx, xy, yy = link_information(dx, dy, beacon.z, weight, rules.range_weight)
            beacon.xx, beacon.xy, beacon.yy = beacon.xx + xx, beacon.xy + xy, beacon.yy + yy


@kernel
def follow_plans(world: World) -> None:
    """Move each USV in turn to the best point within its reach, judged by its own last fixes."""
    rules = world.rules[0]
    beacons = np.empty(len(world.specs), BEACON)
    for copy in range(len(world.episodes)):
        fleet, links = world.fleets[copy], world.links[copy]
        for index in range(rules.usvs):
            usv, count = fleet[index], 0
            for auv in range(rules.usvs, len(fleet)):
                track, beacon = world.tracks[copy, index, auv], beacons[count]
                if track.held:
                    beacon.x, beacon.y, beacon.weight = track.x, track.y, track.strength
                    beacon.z = fleet[auv].depth - usv.depth
                    _add_other_usvs(beacon, index, auv, fleet, links, rules)
                    count += 1
            if usv.active and count:
                radius = world.specs[index].max_speed * rules.time_step
                goal = Goal(count, rules.logdet, np.bool_(True), rules.range_weight)
                reach = Reach(usv.x, usv.y, radius, np.bool_(True), rules.width, rules.height)
                halvings = _halvings(radius, PLAN_RESOLUTION * beacons[0].z)
                usv.x, usv.y, _ = descend(usv.x, usv.y, radius, halvings, beacons, goal, reach)


@kernel
def mark_placements(world: World, marks: np.ndarray) -> None:
    """Set `marks` [envs, usvs] to the best cost anywhere over the cost where each USV is.

    The mark lies in (0, 1]. Dividing by the best cost takes out how far apart the AUVs happen to
    be, and the USV's own links count as up: it controls neither.
    """
    rules = world.rules[0]
    beacons = np.empty(len(world.specs), BEACON)
    anywhere = Reach(0.0, 0.0, math.inf, np.bool_(True), rules.width, rules.height)
    for copy in range(len(world.episodes)):
        fleet, links = world.fleets[copy], world.links[copy]
        for index in range(rules.usvs):
            usv, count, farthest = fleet[index], 0, 0.0
            for auv in range(rules.usvs, len(fleet)):
                vehicle, spec, beacon = fleet[auv], world.specs[auv], beacons[count]
                if vehicle.alive:
                    beacon.x, beacon.y, beacon.z = vehicle.x, vehicle.y, vehicle.depth - usv.depth
                    squared = (beacon.x - usv.x) ** 2 + (beacon.y - usv.y) ** 2 + beacon.z**2
                    slant = math.sqrt(squared)
                    beacon.weight = received(spec.beacon_strength, spec.absorption, slant) * squared
                    _add_other_usvs(beacon, index, auv, fleet, links, rules)
                    count, farthest = count + 1, max(farthest, slant)
            if usv.alive and count:
                goal = Goal(count, rules.logdet, np.bool_(True), rules.range_weight)
                x, y = usv.x, usv.y
                best = here = placement_cost(x, y, beacons, goal)
                for row in range(count):  # log det has a dip near each AUV.
                    cost = placement_cost(beacons[row].x, beacons[row].y, beacons, goal)
                    if cost < best:
                        x, y, best = beacons[row].x, beacons[row].y, cost
                halvings = _halvings(farthest / 8, MARK_RESOLUTION * beacons[0].z)
                best = descend(x, y, farthest / 8, halvings, beacons, goal, anywhere)[2]
                marks[copy, index] = best / here
