"""What each agent sees, built from estimates alone, and the global state. All lie in [−1, 1]."""

import math

import numpy as np

from bridgezone.envs.usv_auv.compiled import formula, kernel
from bridgezone.envs.usv_auv.world import Record, World

AUV_CHANNELS = (
    *("x", "y", "target_direction_x", "target_direction_y", "target_distance", "hovering"),
    *("uncertainty", "neighbour_x", "neighbour_y"),
)
USV_CHANNELS = (
    *("x", "y", "centroid_x", "centroid_y", "worst_x", "worst_y", "staleness"),
    *("neighbour_x", "neighbour_y"),
)
STATE_CHANNELS = 7
"""For each vehicle: the true values of an AUV's first six channels, and whether it is active."""

# The lengths at which a channel reaches 0.71, as shares of the area's longer side.
TARGET_SCALE, CENTROID_SCALE, FAR_SCALE = 1 / 4, 1 / 8, 1 / 2
STALE_STEPS = 10.0


@formula
def _squash(dx: float, dy: float, scale: float) -> tuple[float, float]:
    """The same direction, with a length that rises from 0 toward 1."""
    shrink = 1 / math.sqrt(dx * dx + dy * dy + scale * scale)
    return dx * shrink, dy * shrink


def unsquash(squashed: np.ndarray, scale: float) -> np.ndarray:
    """[..., 2] offsets in metres."""
    squared = np.sum(squashed**2, axis=-1, keepdims=True)
    return squashed * scale / np.sqrt(np.maximum(1 - squared, 1e-6))


@kernel
def _write_course(
    out: np.ndarray, x: float, y: float, vehicle: Record, is_auv: bool, rules: Record
) -> None:
    """The place (x, y) and, for an AUV, its target as seen from there."""
    out[0], out[1] = 2 * x / rules.width - 1, 2 * y / rules.height - 1
    if is_auv:
        dx, dy = vehicle.target_x - x, vehicle.target_y - y
        out[2], out[3] = _squash(dx, dy, 1e-9)
        scale = TARGET_SCALE * max(rules.width, rules.height)
        out[4] = _squash(math.sqrt(dx * dx + dy * dy), 0.0, scale)[0]
        out[5] = vehicle.hover_steps > 0


@formula
def _nearest_relayed(
    index: int, auv: Record, tracks: np.ndarray, links: np.ndarray, rules: Record
) -> tuple[float, float]:
    """Toward the nearest AUV that a linked USV has just fixed. It fades to 0 with distance."""
    best_x, best_y, least = 0.0, 0.0, math.inf
    for usv in range(rules.usvs):
        for other in range(rules.usvs, len(links)):
            if other != index and links[usv, index] and links[usv, other]:
                track = tracks[usv, other]
                dx, dy = track.x - auv.estimate_x, track.y - auv.estimate_y
                if dx * dx + dy * dy < least:
                    best_x, best_y, least = dx, dy, dx * dx + dy * dy
    closeness = 1 / (1 + least / rules.reward_spacing_distance**2)
    east, north = _squash(best_x, best_y, 1e-9)
    return east * closeness, north * closeness


@formula
def _write_usv(
    out: np.ndarray,
    index: int,
    fleet: np.ndarray,
    tracks: np.ndarray,
    links: np.ndarray,
    rules: Record,
) -> None:
    usv, size = fleet[index], max(rules.width, rules.height)
    count, age, sum_x, sum_y, worst = 0, 0, 0.0, 0.0, 0.0
    for auv in range(rules.usvs, len(fleet)):
        track = tracks[index, auv]
        if track.held:
            dx, dy = track.x - usv.x, track.y - usv.y
            count, age, sum_x, sum_y = count + 1, age + track.age, sum_x + dx, sum_y + dy
            if track.variance > worst:
                worst = track.variance
                out[4], out[5] = _squash(dx, dy, FAR_SCALE * size)
    out[6] = 1.0
    if count:
        out[2], out[3] = _squash(sum_x / count, sum_y / count, CENTROID_SCALE * size)
        out[6] = _squash(age / count, 0.0, STALE_STEPS)[0]
    least = math.inf
    for other in range(rules.usvs):
        dx, dy = fleet[other].x - usv.x, fleet[other].y - usv.y
        if links[index, other] and dx * dx + dy * dy < least:
            least = dx * dx + dy * dy
            out[7], out[8] = _squash(dx, dy, FAR_SCALE * size)


@kernel
def write_observations(
    world: World, usvs: np.ndarray, auvs: np.ndarray, state: np.ndarray, places: np.ndarray
) -> None:
    """Fill zeroed [envs, vehicles of that kind, channels] arrays.

    `places` is [2, envs, vehicles, 2]: the true positions, then the estimated ones.
    """
    rules = world.rules[0]
    for copy in range(len(world.episodes)):
        fleet, tracks, links = world.fleets[copy], world.tracks[copy], world.links[copy]
        for index in range(len(fleet)):
            vehicle, is_auv = fleet[index], index >= rules.usvs
            x, y = vehicle.estimate_x, vehicle.estimate_y
            places[0, copy, index, 0], places[0, copy, index, 1] = vehicle.x, vehicle.y
            places[1, copy, index, 0], places[1, copy, index, 1] = x, y
            if not vehicle.alive:
                continue
            _write_course(state[copy, index], vehicle.x, vehicle.y, vehicle, is_auv, rules)
            state[copy, index, 6] = vehicle.active
            out = auvs[copy, index - rules.usvs] if is_auv else usvs[copy, index]
            _write_course(out, x, y, vehicle, is_auv, rules)
            if is_auv:
                out[6] = _squash(math.sqrt(vehicle.variance), 0.0, rules.visit_radius)[0]
                out[7], out[8] = _nearest_relayed(index, vehicle, tracks, links, rules)
            else:
                _write_usv(out, index, fleet, tracks, links, rules)
