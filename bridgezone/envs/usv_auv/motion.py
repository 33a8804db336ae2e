"""Apply the actions."""

import math

import numpy as np

from bridgezone.envs.usv_auv.compiled import kernel
from bridgezone.envs.usv_auv.power import moving_power
from bridgezone.envs.usv_auv.world import Record, World


@kernel
def distance_to_target(auv: Record) -> float:
    return math.sqrt((auv.target_x - auv.x) ** 2 + (auv.target_y - auv.y) ** 2)


@kernel
def move(world: World, actions: np.ndarray) -> None:
    """Begin a step. `actions` is [envs, vehicles, 2], with zeros for a USV that is no agent."""
    rules = world.rules[0]
    for copy in range(len(world.episodes)):
        world.episodes[copy].step += 1
        for index in range(len(world.specs)):
            vehicle, spec = world.fleets[copy, index], world.specs[index]
            vehicle.alive = vehicle.active
            if not vehicle.alive:
                continue
            east, north = actions[copy, index, 0], actions[copy, index, 1]
            length = math.hypot(east, north)
            if length > 0:
                vehicle.heading_x, vehicle.heading_y = east / length, north / length
            speed = spec.min_speed + min(length, 1.0) * (spec.max_speed - spec.min_speed)

            vehicle.hovered = vehicle.hover_steps > 0
            if vehicle.hovered:
                speed, vehicle.power = 0.0, spec.hover_power
            elif index >= rules.usvs:
                vehicle.power = moving_power(speed, world.power_tables[index], spec.power_rows)

            before = distance_to_target(vehicle)
            vehicle.moved_x = vehicle.heading_x * speed * rules.time_step
            vehicle.moved_y = vehicle.heading_y * speed * rules.time_step
            x, y = vehicle.x + vehicle.moved_x, vehicle.y + vehicle.moved_y
            vehicle.x, vehicle.y = min(max(x, 0.0), rules.width), min(max(y, 0.0), rules.height)
            vehicle.hit_border = vehicle.x != x or vehicle.y != y
            vehicle.progress = before - distance_to_target(vehicle)
