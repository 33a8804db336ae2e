"""Where each vehicle thinks it is: by USBL fixes over live links, or else by dead reckoning."""

import math

import numpy as np

from bridgezone.envs.usv_auv.acoustics import received
from bridgezone.envs.usv_auv.compiled import kernel
from bridgezone.envs.usv_auv.draws import normal_pair
from bridgezone.envs.usv_auv.fisher import determinant, link_information, variance_bound
from bridgezone.envs.usv_auv.tide import tide_height
from bridgezone.envs.usv_auv.usbl import estimate_offset
from bridgezone.envs.usv_auv.world import Record, World


@kernel
def _take_fix(
    track: Record, usv: Record, auv: Record, spec: Record, episode: Record, rules: Record
) -> tuple[float, float, float]:
    """Renew the track from noisy measurements. Returns the information in it."""
    dx, dy, z = auv.x - usv.x, auv.y - usv.y, auv.depth - usv.depth
    slant = math.sqrt(dx * dx + dy * dy + z * z)
    weight = received(spec.beacon_strength, spec.absorption, slant)
    noise_x, noise_y = normal_pair(episode)
    east, north = dx / slant + noise_x / math.sqrt(weight), dy / slant + noise_y / math.sqrt(weight)
    if rules.range_weight > 0:
        slant += normal_pair(episode)[0] / math.sqrt(rules.range_weight)
    dx, dy = estimate_offset(east, north, z, slant, weight, rules.range_weight)

    # Every vehicle is known to be inside the area.
    track.x = min(max(usv.x + dx, 0.0), rules.width)
    track.y = min(max(usv.y + dy, 0.0), rules.height)
    dx, dy = track.x - usv.x, track.y - usv.y
    xx, xy, yy = link_information(dx, dy, z, weight, rules.range_weight)
    track.strength = weight * (dx * dx + dy * dy + z * z)
    track.variance = variance_bound(xx, xy, yy)
    track.age, track.held = 0, True
    return xx, xy, yy


@kernel
def locate(world: World, which: np.ndarray) -> None:
    """Renew the tide, the tracks and the estimates, in the copies where `which` is true."""
    rules = world.rules[0]
    for copy in range(len(which)):
        if not which[copy]:
            continue
        episode, fleet = world.episodes[copy], world.fleets[copy]
        for index in range(rules.usvs):
            usv = fleet[index]
            usv.estimate_x, usv.estimate_y = usv.x, usv.y  # By satellite.
            usv.depth = -tide_height(
                usv.x,
                episode.step * rules.time_step,
                episode.tide_phase,
                rules.tide_amplitude,
                rules.tide_period,
                rules.water_depth,
            )

        for index in range(rules.usvs, len(fleet)):
            auv = fleet[index]
            if not auv.alive:
                continue
            # Fixes from several USVs are averaged, each weighted by its information.
            auv.xx = auv.xy = auv.yy = sum_x = sum_y = 0.0
            for usv in range(rules.usvs):
                track = world.tracks[copy, usv, index]
                track.age += 1
                track.held = track.held and auv.active
                if world.links[copy, usv, index]:
                    spec = world.specs[index]
                    xx, xy, yy = _take_fix(track, fleet[usv], auv, spec, episode, rules)
                    auv.xx, auv.xy, auv.yy = auv.xx + xx, auv.xy + xy, auv.yy + yy
                    sum_x += xx * track.x + xy * track.y
                    sum_y += xy * track.x + yy * track.y
            if auv.xx > 0:
                scale = 1 / determinant(auv.xx, auv.xy, auv.yy)
                x = (auv.yy * sum_x - auv.xy * sum_y) * scale
                y = (auv.xx * sum_y - auv.xy * sum_x) * scale
                auv.variance = variance_bound(auv.xx, auv.xy, auv.yy)
            else:
                drift = rules.drift * math.sqrt(rules.time_step)
                noise_x, noise_y = normal_pair(episode)
                x = auv.estimate_x + auv.moved_x + drift * noise_x
                y = auv.estimate_y + auv.moved_y + drift * noise_y
                auv.variance += 2 * drift * drift
            auv.estimate_x = min(max(x, 0.0), rules.width)
            auv.estimate_y = min(max(y, 0.0), rules.height)
