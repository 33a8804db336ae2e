"""The job: buffers fill, and each AUV empties its target's and is given another."""

import math

import numpy as np

from bridgezone.envs.usv_auv.acoustics import capacity, received
from bridgezone.envs.usv_auv.compiled import kernel
from bridgezone.envs.usv_auv.draws import poisson
from bridgezone.envs.usv_auv.motion import distance_to_target
from bridgezone.envs.usv_auv.world import Record, World


@kernel
def _retarget(auv: Record, nodes: np.ndarray, rules: Record) -> None:
    """Claim the most urgent free node. With none free, the AUV keeps the one it has."""
    choice, best = auv.target, -math.inf
    for index in range(len(nodes)):
        node = nodes[index]
        squared = (node.x - auv.estimate_x) ** 2 + (node.y - auv.estimate_y) ** 2
        urgency = node.arrival_rate * node.packets / rules.capacity
        urgency -= rules.travel_cost * math.sqrt(squared + rules.travel_offset**2)
        if not node.claimed and (urgency > best or choice < 0):
            choice, best = index, urgency
    if auv.target >= 0:
        nodes[auv.target].claimed = False
    nodes[choice].claimed = True
    auv.target, auv.target_x, auv.target_y = choice, nodes[choice].x, nodes[choice].y


@kernel
def _visit(auv: Record, node: Record, totals: Record, rules: Record) -> None:
    slant = math.hypot(distance_to_target(auv), rules.water_depth - auv.depth)
    rate = capacity(received(rules.modem_snr, rules.modem_absorption, slant), rules.bandwidth)
    bits = node.packets * rules.packet_bits
    steps = bits / max(rate * rules.time_step, 1e-300)
    auv.hover_steps = max(math.ceil(min(steps, float(rules.max_cycles))), 1)
    auv.unread_bits, auv.bits_per_step = bits, rate * rules.time_step
    auv.visited = True
    node.packets = 0
    totals.visits += 1
    totals.sdr += rate / 1e6


@kernel
def collect(world: World, which: np.ndarray) -> None:
    """One step of the job, or just the first targets, in the copies where `which` is true."""
    rules = world.rules[0]
    for copy in range(len(which)):
        if not which[copy]:
            continue
        episode, nodes, totals = world.episodes[copy], world.nodes[copy], world.totals[copy]
        if episode.step > 0:
            lost = 0
            for index in range(len(nodes)):
                node = nodes[index]
                packets = node.packets + poisson(episode, node.arrival_rate * rules.time_step)
                node.packets = min(packets, rules.capacity)
                lost += packets - node.packets
            totals.overflow += lost * rules.packet_bits / 1e6

        for index in range(rules.usvs, len(world.specs)):
            auv = world.fleets[copy, index]
            auv.visited = False
            if not auv.active:
                continue
            if auv.hovered:
                # Counted as it arrives, since the episode or the vehicle may end first.
                read = min(auv.unread_bits, auv.bits_per_step)
                auv.unread_bits -= read
                totals.data_mbit += read / 1e6
                auv.hover_steps -= 1
            if episode.step == 0 or (auv.hovered and auv.hover_steps == 0):
                _retarget(auv, nodes, rules)
            elif not auv.hovered and distance_to_target(auv) <= rules.visit_radius:
                _visit(auv, nodes[auv.target], totals, rules)
