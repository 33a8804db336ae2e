"""Where a USV should be: a pattern search over either placement objective."""

import math
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from bridgezone.envs.usv_auv import arguments
from bridgezone.envs.usv_auv.compiled import kernel
from bridgezone.envs.usv_auv.config import Objective
from bridgezone.envs.usv_auv.fisher import determinant, link_information, variance_bound
from bridgezone.errors import InputError, suggestion

BEACON = np.dtype([(name, float) for name in ["x", "y", "z", "weight", "xx", "xy", "yy"]])
"""An AUV as the planner sees it: z below the USV, (K/σ)², and what other USVs know of it."""
MAX_MOVES = 400
MAX_BEACONS = 1000


class Goal(NamedTuple):
    beacons: int
    """How many rows of the table count."""
    logdet: bool
    spreading: bool | np.bool_
    """Weights are those at 1 m, and fall with the square of the slant range."""
    range_weight: float


class Reach(NamedTuple):
    """A disk, cut to the area that runs from the origin to (width, height) if `bounded`."""

    x: float
    y: float
    radius: float
    bounded: bool | np.bool_
    width: float
    height: float


@kernel
def placement_cost(x: float, y: float, beacons: np.ndarray, goal: Goal) -> float:
    """In m², and lower is better: the sum of the variance bounds, or det J to the power −1/2."""
    bounds = total_xx = total_xy = total_yy = 0.0
    for index in range(goal.beacons):
        beacon = beacons[index]
        dx, dy, z, weight = beacon.x - x, beacon.y - y, beacon.z, beacon.weight
        if goal.spreading:
            weight *= 1 / (dx * dx + dy * dy + z * z)
        xx, xy, yy = link_information(dx, dy, z, weight, goal.range_weight)
        xx, xy, yy = xx + beacon.xx, xy + beacon.xy, yy + beacon.yy
        bounds += variance_bound(xx, xy, yy)
        total_xx, total_xy, total_yy = total_xx + xx, total_xy + xy, total_yy + yy
    return 1 / math.sqrt(determinant(total_xx, total_xy, total_yy)) if goal.logdet else bounds


@kernel
def nearest_within(x: float, y: float, reach: Reach) -> tuple[float, float]:
    dx, dy = x - reach.x, y - reach.y
    squared = dx * dx + dy * dy
    if squared > reach.radius * reach.radius:
        shrink = reach.radius / math.sqrt(squared)
        x, y = reach.x + shrink * dx, reach.y + shrink * dy
    if reach.bounded:
        x, y = min(max(x, 0.0), reach.width), min(max(y, 0.0), reach.height)
    return x, y


@kernel
def descend(
    x: float, y: float, step: float, halvings: int, beacons: np.ndarray, goal: Goal, reach: Reach
) -> tuple[float, float, float]:
    """The local minimum near (x, y), and its cost.

    It takes the best of four steps at right angles. When none helps, it halves them and turns
    them by 45°, so that it slides off a saddle such as the midpoint of two distant AUVs.
    """
    best = placement_cost(x, y, beacons, goal)
    dx, dy = step, 0.0
    for _ in range(MAX_MOVES):
        from_x, from_y, before = x, y, best
        for _ in range(4):
            dx, dy = -dy, dx
            try_x, try_y = nearest_within(from_x + dx, from_y + dy, reach)
            cost = placement_cost(try_x, try_y, beacons, goal)
            if cost < best:
                x, y, best = try_x, try_y, cost
        # Along the rim of the disk, steps shrink to nothing while they still help a little.
        if best == before or (x - from_x) ** 2 + (y - from_y) ** 2 < (dx * dx + dy * dy) / 16:
            if halvings == 0:
                break
            halvings -= 1
            dx, dy = (dx - dy) / math.sqrt(8), (dx + dy) / math.sqrt(8)
    return x, y, best


def best_reachable_point(
    usv: ArrayLike,
    auvs: ArrayLike,
    gain: ArrayLike,
    reach: float,
    objective: Objective = "bounds",
    range_noise: float | None = None,
    gain_range: float | None = None,
) -> np.ndarray:
    """The best (x, y, depth) within `reach` metres of the USV, at the USV's depth.

    Args:
        usv, auvs, gain, range_noise: as for `fisher_information`, with one USV.
        objective: "bounds" minimises `sum_of_bounds`, and "logdet" maximises `log_det`.
        gain_range: the slant range in metres at which `gain` holds. The gain then falls in inverse
            proportion to the range, as sound spreads. With `None` it is the same everywhere.
    """
    origin, targets = arguments.position("usv", usv), arguments.positions("auvs", auvs)
    radius = arguments.number("reach", arguments.finite("reach", reach))
    if radius < 0:
        raise InputError("reach must not be negative.")
    if len(targets) > MAX_BEACONS:
        raise InputError(f"The planner takes at most {MAX_BEACONS} AUVs, not {len(targets)}.")
    if objective not in (objectives := get_args(Objective)):
        raise InputError(f"There is no objective {objective}. {suggestion(objective, objectives)}")

    beacons = np.zeros(len(targets), BEACON)
    beacons["x"], beacons["y"], beacons["z"] = arguments.offsets(origin[None], targets)[0].T
    beacons["weight"] = arguments.gains(gain, beacons.shape) ** 2
    if gain_range is not None:
        metres = arguments.number("gain_range", arguments.positive("gain_range", gain_range))
        beacons["weight"] *= metres**2
    range_weight = arguments.range_weight(range_noise)
    goal = Goal(len(beacons), objective == "logdet", gain_range is not None, range_weight)
    disk = Reach(0.0, 0.0, radius, False, 0.0, 0.0)

    # The objectives can have a dip near each AUV and more between them, so start in many places.
    span = min(radius, _span(beacons["x"], beacons["y"], beacons["z"]))
    grid = np.linspace(-span, span, 5)
    starts = [(x, y) for x in grid for y in grid] + beacons[["x", "y"]].tolist()
    ends = [
        descend(*nearest_within(x, y, disk), span / 4, 20, beacons, goal, disk) for x, y in starts
    ]
    x, y, _ = min(ends, key=lambda end: end[2])
    return origin + np.array([x, y, 0.0])


def best_point(
    auvs: ArrayLike,
    gain: ArrayLike,
    objective: Objective = "bounds",
    range_noise: float | None = None,
    gain_range: float | None = None,
) -> np.ndarray:
    """The best (x, y, 0) anywhere on the surface. See `best_reachable_point`."""
    targets = arguments.positions("auvs", auvs)
    centre = np.array([*targets[:, :2].mean(axis=0), 0.0])
    reach = 4 * _span(*(targets - centre).T)
    return best_reachable_point(centre, targets, gain, reach, objective, range_noise, gain_range)


def _span(dx: np.ndarray, dy: np.ndarray, z: np.ndarray) -> float:
    """The longest slant range."""
    return float(np.sqrt(dx * dx + dy * dy + z * z).max())
