"""Which vehicles are still there, and which pairs of them can talk."""

import numpy as np

from bridgezone.envs.usv_auv.compiled import kernel
from bridgezone.envs.usv_auv.draws import uniform
from bridgezone.envs.usv_auv.world import World
from bridgezone.graphs.networks.sampling import draw_links


@kernel
def drop_out(world: World) -> None:
    """Take out the vehicles whose time has come, and end an episode that has no AUV left."""
    rules = world.rules[0]
    for copy in range(len(world.episodes)):
        episode, fleet = world.episodes[copy], world.fleets[copy]
        auvs_left = 0
        for index in range(len(fleet)):
            vehicle, spec = fleet[index], world.specs[index]
            unlucky = spec.dropout_chance > 0 and uniform(episode) < spec.dropout_chance
            if vehicle.active and (unlucky or episode.step == spec.last_step):
                vehicle.active = False
                if index >= rules.usvs:
                    world.nodes[copy, vehicle.target].claimed = False
            auvs_left += vehicle.active and index >= rules.usvs
        if auvs_left == 0:
            for index in range(rules.usvs):
                fleet[index].active = False
        episode.done = auvs_left == 0 or episode.step >= rules.max_cycles


@kernel
def connect(world: World, which: np.ndarray) -> None:
    """Draw the links among the active vehicles, in the copies where `which` is true."""
    vehicles = len(world.specs)
    chances = np.empty((vehicles, vehicles))
    uniforms = np.empty((2, vehicles * (vehicles - 1) // 2))
    for copy in range(len(which)):
        if not which[copy]:
            continue
        episode, fleet = world.episodes[copy], world.fleets[copy]
        for first in range(vehicles):
            for second in range(vehicles):
                both = fleet[first].active and fleet[second].active
                chances[first, second] = world.link_chances[first, second] * both
        for pair in range(uniforms.shape[1]):
            uniforms[0, pair], uniforms[1, pair] = uniform(episode), uniform(episode)
        draw_links(chances, world.rules[0].max_degree, uniforms, world.links[copy])
