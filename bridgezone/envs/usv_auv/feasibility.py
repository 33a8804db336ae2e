"""Refuse missions whose settings are each valid but cannot hold together."""

from itertools import pairwise
from typing import TYPE_CHECKING

from bridgezone.errors import InputError, suggestion

if TYPE_CHECKING:
    from bridgezone.envs.usv_auv.config import UsvAuvConfig

FIT_SPEEDS = (1.2, 2.2)
"""The speeds, in m/s, between which the built-in power curve holds."""
MAX_ARRIVALS = 500
"""Most packets that a node may expect in one step."""


def check_mission(config: "UsvAuvConfig") -> None:
    _check_counts(config)
    _check_places(config)
    _check_depths(config)
    _check_speeds(config)
    highest = max(config.each_auv(config.usbl.frequencies))
    check_aliasing(config.usbl.spacing, highest, config.sea.sound_speed)


def check_aliasing(spacing: float, frequency: float, sound_speed: float) -> None:
    if spacing > (limit := sound_speed / frequency / 2):
        raise InputError(
            f"usbl.spacing ({spacing:g} m) is over half a wavelength ({limit:.4g} m at "
            f"{frequency:g} Hz), so the phases would alias."
        )


def _check_counts(config: "UsvAuvConfig") -> None:
    if config.auvs > config.node_count:
        raise InputError(
            f"There are more AUVs ({config.auvs}) than nodes ({config.node_count}), "
            "and each needs a target of its own."
        )
    listed = {
        "auv": ["depth", "min_speed", "max_speed", "power", "hover_power", "launch"],
        "usv": ["max_speed", "launch"],
    }
    for role, count in [("auv", config.auvs), ("usv", config.usvs)]:
        for key in listed[role]:
            values = getattr(getattr(config, role), key)
            shared = key != "launch"
            if values is not None and len(values) != count and not (shared and len(values) == 1):
                raise InputError(
                    f"{role}.{key} lists {len(values)}, but {role}s is {count}. "
                    f"Give one for each{', or one for all' if shared else ''}."
                )
    names = config.usv_names + config.auv_names
    for name in config.dropout.schedule:
        if name not in names:
            raise InputError(f"dropout.schedule names no vehicle {name}. {suggestion(name, names)}")
    if max(config.nodes.arrival_rates) * config.time_step > MAX_ARRIVALS:
        raise InputError(
            f"nodes.arrival_rates × time_step is over {MAX_ARRIVALS} packets a step. "
            "Use fewer, larger packets (nodes.packet_bits)."
        )


def _check_places(config: "UsvAuvConfig") -> None:
    width, height = config.area
    for key, points in [
        ("nodes.positions", config.nodes.positions),
        ("auv.launch", config.auv.launch),
        ("usv.launch", config.usv.launch),
    ]:
        for x, y in points or []:
            if not (0 <= x <= width and 0 <= y <= height):
                raise InputError(
                    f"{key} has ({x:g}, {y:g}), outside the area of {width:g} × {height:g} m."
                )
    if not (config.nodes.positions and config.auv.launch) and 2 * config.margin > min(config.area):
        raise InputError(
            f"margin ({config.margin:g} m) leaves no room in an area of {width:g} × {height:g} m."
        )
    columns, rows = config.launch_grid
    if config.auv.launch is None and config.auvs > columns * rows:
        raise InputError(
            f"{config.auvs} AUVs do not fit in the area: at auv.launch_spacing "
            f"({config.auv.launch_spacing:g} m) it holds {columns * rows}."
        )


def _check_depths(config: "UsvAuvConfig") -> None:
    if (deepest := max(config.auv.depth)) >= config.nodes.depth:
        raise InputError(
            f"auv.depth ({deepest:g} m) must be less than nodes.depth ({config.nodes.depth:g} m), "
            "the depth of the seabed."
        )
    if (shallowest := min(config.auv.depth)) <= config.sea.tide_amplitude:
        raise InputError(
            f"auv.depth ({shallowest:g} m) must be more than sea.tide_amplitude "
            f"({config.sea.tide_amplitude:g} m), or the AUV surfaces at low tide."
        )


def _check_speeds(config: "UsvAuvConfig") -> None:
    auv, each = config.auv, config.each_auv
    for index, (low, high) in enumerate(zip(each(auv.min_speed), each(auv.max_speed), strict=True)):
        if low > high:
            raise InputError(f"auv.min_speed ({low:g} m/s) is above auv.max_speed ({high:g} m/s).")
        known = [row[0] for row in each(auv.power)[index]] if auv.power else FIT_SPEEDS
        if any(slower >= faster for slower, faster in pairwise(known)):
            raise InputError("The speeds in auv.power must rise from row to row.")
        if low < known[0] or high > known[-1]:
            raise InputError(
                f"auv.min_speed to auv.max_speed is {low:g} to {high:g} m/s, but power is known "
                f"only from {known[0]:g} to {known[-1]:g} m/s. Give auv.power, rows of [m/s, W] "
                "that cover the speeds."
            )
    if (stride := max(auv.max_speed) * config.time_step) > 2 * config.nodes.visit_radius:
        raise InputError(
            f"auv.max_speed × time_step is {stride:g} m, so an AUV could jump over its target. "
            f"Make nodes.visit_radius at least {stride / 2:g} m, or time_step shorter."
        )
