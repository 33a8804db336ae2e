"""The hybrid reward (Eq. 12) with the spacing penalty (Eq. 9), and the episode's running sums."""

import math

import numpy as np

from bridgezone.envs.usv_auv.compiled import formula, kernel
from bridgezone.envs.usv_auv.fisher import determinant
from bridgezone.envs.usv_auv.motion import distance_to_target
from bridgezone.envs.usv_auv.world import METRICS, Record, World

LEAST_INFORMATION = 1e-6
"""Keeps the term positive when no link is up."""


@formula
def _task(auv: Record, spec: Record, collisions: int, rules: Record) -> float:
    # Hovering pays as full progress, so that arriving never looks worse than cruising. Progress
    # is capped at the cruising speed, which makes that speed a sharp optimum at any discount.
    progress = auv.progress / (spec.cruise_speed * rules.time_step)
    return (
        (1.0 if auv.hovered else min(progress, 1.0))
        + rules.reward_visit * auv.visited
        - rules.reward_energy * auv.power / spec.cruise_power
        - rules.reward_collision * collisions
        - rules.reward_border * auv.hit_border
    )


@formula
def _nearness(auv: Record, fleet: np.ndarray, usvs: int) -> float:
    """Eq. 11 as depth over slant range, for the nearest USV. It is 0 when none is left."""
    best = 0.0
    for index in range(usvs):
        usv = fleet[index]
        if usv.alive:
            z = auv.depth - usv.depth
            best = max(best, z / math.sqrt((auv.x - usv.x) ** 2 + (auv.y - usv.y) ** 2 + z * z))
    return best


@formula
def _fleet_information(fleet: np.ndarray, specs: np.ndarray, usvs: int) -> float:
    """√det J, over what it would be with every AUV right below every USV."""
    xx = xy = yy = overhead = 0.0
    for index in range(usvs, len(fleet)):
        auv = fleet[index]
        if auv.alive:
            xx, xy, yy = xx + auv.xx, xy + auv.xy, yy + auv.yy
            overhead += specs[index].overhead_information
    return math.sqrt(determinant(xx, xy, yy)) / overhead


@formula
def _published_reward(auv: Record, full_nodes: int, crowding: float) -> float:
    """One AUV's part of `arps`. Its weights define the metric, so they are no settings."""
    gain = 12 * auv.visited - 0.6 * distance_to_target(auv) - 0.085 * auv.power
    return gain - 0.05 * full_nodes - 0.1 * auv.hit_border - 6 * crowding


@kernel
def pay(world: World, rewards: np.ndarray) -> None:
    """Fill in the AUVs' part of `rewards` [envs, vehicles], which holds the USVs' already."""
    rules = world.rules[0]
    for copy in range(len(world.episodes)):
        fleet, totals = world.fleets[copy], world.totals[copy]
        full_nodes = 0
        for node in range(world.nodes.shape[1]):
            full_nodes += world.nodes[copy, node].packets == rules.capacity
        for index in range(rules.usvs):
            totals.reward_information += rewards[copy, index]
        shared = _fleet_information(fleet, world.specs, rules.usvs) if rules.logdet else 0.0

        for index in range(rules.usvs, len(fleet)):
            auv, spec = fleet[index], world.specs[index]
            if not auv.alive:
                continue
            collisions, crowding, spacing = 0, 0.0, 0.0
            for other in range(rules.usvs, len(fleet)):
                peer = fleet[other]
                if other != index and peer.alive:
                    squared = (auv.x - peer.x) ** 2 + (auv.y - peer.y) ** 2
                    gap = math.sqrt(squared + (auv.depth - peer.depth) ** 2)
                    collisions += gap < rules.collision_distance
                    crowding += max(12 - gap, 0.0) / 2  # Each pair comes up twice.
                    spacing -= max(1 - gap / rules.reward_spacing_distance, 0.0) ** 2

            information = shared if rules.logdet else 2 / spec.overhead_information / auv.variance
            information = rules.reward_information * min(max(information, LEAST_INFORMATION), 1.0)
            task = rules.reward_task * _task(auv, spec, collisions, rules)
            distance = rules.reward_distance * _nearness(auv, fleet, rules.usvs)
            spacing *= rules.reward_spacing
            rewards[copy, index] = task + distance + information + spacing

            totals.reward_task += task
            totals.reward_distance += distance
            totals.reward_information += information
            totals.reward_spacing += spacing
            totals.arps += _published_reward(auv, full_nodes, crowding)
            totals.energy += auv.power * rules.time_step / 1000
            totals.collisions += collisions / 2
            totals.localization_rmse += (auv.estimate_x - auv.x) ** 2 + (
                auv.estimate_y - auv.y
            ) ** 2
            totals.estimates += 1


def episode_metrics(world: World, agents: int) -> dict[str, np.ndarray]:
    """[envs] each. The reward terms are means over agents, so they add up to the return."""
    metrics = {
        name: world.totals[name] / (agents if name.startswith("reward_") else 1) for name in METRICS
    }
    metrics["arps"] /= world.episodes["step"]
    metrics["localization_rmse"] = np.sqrt(metrics["localization_rmse"] / world.totals["estimates"])
    return metrics
