"""The arrays that the kernels work on. Vehicles are ordered USVs first, then AUVs."""

from typing import Any, NamedTuple

import numpy as np

Record = Any
"""One element of a structured array. Kernels read its fields as attributes."""


def _fields(floats: str = "", integers: str = "", flags: str = "") -> list[tuple[str, type]]:
    kinds = [(floats, np.float64), (integers, np.int64), (flags, np.bool_)]
    return [(name, kind) for names, kind in kinds for name in names.split()]


METRICS = (
    *("sdr", "visits", "data_mbit", "arps", "energy", "collisions", "overflow"),
    *("localization_rmse", "reward_task", "reward_distance", "reward_information"),
    "reward_spacing",
)

EPISODE = np.dtype(
    [("random", np.uint64), *_fields("tide_phase", "step", "done")],
    align=True,
)
TOTALS = np.dtype(_fields(" ".join(METRICS), "estimates"))
"""Running sums. `arps` and `localization_rmse` (a sum of squares) are still to be divided."""

VEHICLE = np.dtype(
    _fields(
        # The truth. A USV's depth is minus the tide's height.
        "x y depth heading_x heading_y "
        # What it knows: its place, that estimate's variance, and the information in its last fix.
        "estimate_x estimate_y variance xx xy yy target_x target_y "
        # The reading of a node: what is left, and the pace.
        "unread_bits bits_per_step "
        # What it did in the last step.
        "moved_x moved_y progress power",
        integers="target hover_steps",
        # It is alive if it took part in the last step, and active if it takes part in the next.
        flags="alive active hovered visited hit_border",
    ),
    align=True,
)
NODE = np.dtype(_fields("x y arrival_rate", "packets", "claimed"), align=True)
TRACK = np.dtype(_fields("x y strength variance", "age", "held"), align=True)
"""A USV's last fix on an AUV. `strength` is the (K/σ)² that it received, times range²."""

SPEC = np.dtype(
    _fields(
        "depth min_speed max_speed cruise_speed cruise_power hover_power "
        "beacon_strength absorption overhead_information dropout_chance",
        integers="power_rows last_step",
    )
)
"""What never changes about a vehicle."""


class World(NamedTuple):
    rules: np.ndarray
    """[1]: the settings that kernels read, as one record."""
    specs: np.ndarray
    """SPEC [vehicles]."""
    power_tables: np.ndarray
    """[vehicles, rows, 2]."""
    link_chances: np.ndarray
    """[vehicles, vehicles]."""
    episodes: np.ndarray
    """EPISODE [envs]."""
    totals: np.ndarray
    """TOTALS [envs]."""
    fleets: np.ndarray
    """VEHICLE [envs, vehicles]."""
    nodes: np.ndarray
    """NODE [envs, nodes]."""
    tracks: np.ndarray
    """TRACK [envs, usvs, vehicles]."""
    links: np.ndarray
    """bool [envs, vehicles, vehicles]."""


CHANGING = ("episodes", "totals", "fleets", "nodes", "tracks", "links")
"""The fields of `World` that an episode changes."""
