"""Build the world's arrays from the settings, and lay out each new episode."""

import math

import numpy as np

from bridgezone.envs.usv_auv import world as dtypes
from bridgezone.envs.usv_auv.acoustics import absorption, received, source_snr
from bridgezone.envs.usv_auv.arguments import range_weight
from bridgezone.envs.usv_auv.config import PowerTable, UsvAuvConfig
from bridgezone.envs.usv_auv.power import moving_power
from bridgezone.envs.usv_auv.usbl import beacon_strength
from bridgezone.envs.usv_auv.world import CHANGING, World
from bridgezone.errors import InputError

LAUNCH_TRIES = 20
"""Random points tried for each AUV before the fleet is put on a grid."""
MIN_SNR = 1e-30


def build_world(config: UsvAuvConfig, copies: int) -> World:
    usvs, vehicles, links = config.usvs, config.usvs + config.auvs, config.links
    chances = np.full((vehicles, vehicles), links.usv_auv)
    chances[:usvs, :usvs], chances[usvs:, usvs:] = links.usv_usv, links.auv_auv
    specs, power_tables = _specs(config)
    return World(
        rules=_rules(config),
        specs=specs,
        power_tables=power_tables,
        link_chances=chances,
        episodes=np.zeros(copies, dtypes.EPISODE),
        totals=np.zeros(copies, dtypes.TOTALS),
        fleets=np.zeros((copies, vehicles), dtypes.VEHICLE),
        nodes=np.zeros((copies, config.node_count), dtypes.NODE),
        tracks=np.zeros((copies, usvs, vehicles), dtypes.TRACK),
        links=np.zeros((copies, vehicles, vehicles), bool),
    )


def _rules(config: UsvAuvConfig) -> np.ndarray:
    nodes, sea, links = config.nodes, config.sea, config.links
    values = {
        "usvs": config.usvs,
        "learned": config.usv_control == "learned",
        "planned": config.usv_control == "planned",
        "logdet": config.objective == "logdet",
        "width": config.area[0],
        "height": config.area[1],
        **config.model_dump(include={"max_cycles", "time_step"}),
        **config.auv.model_dump(include={"collision_distance", "drift"}),
        **sea.model_dump(include={"tide_amplitude", "tide_period"}),
        **nodes.model_dump(include={"capacity", "packet_bits", "visit_radius", "bandwidth"}),
        **nodes.model_dump(include={"travel_cost", "travel_offset"}),
        "water_depth": nodes.depth,
        "modem_snr": source_snr(nodes.source_level, nodes.frequency, nodes.bandwidth, sea),
        "modem_absorption": absorption(nodes.frequency),
        "range_weight": range_weight(config.usbl.range_noise),
        "max_degree": links.max_degree or config.usvs + config.auvs,
        **{f"reward_{key}": value for key, value in config.reward},
    }
    fields = np.dtype([(key, type(value)) for key, value in values.items()], align=True)
    return np.array([tuple(values.values())], fields)


def _specs(config: UsvAuvConfig) -> tuple[np.ndarray, np.ndarray]:
    specs = np.zeros(config.usvs + config.auvs, dtypes.SPEC)
    usvs, auvs = specs[: config.usvs], specs[config.usvs :]
    usvs["max_speed"] = config.usv.max_speed
    for key in ["depth", "min_speed", "max_speed", "hover_power"]:
        auvs[key] = getattr(config.auv, key)
    usvs["dropout_chance"], auvs["dropout_chance"] = config.dropout.usv, config.dropout.auv
    names = config.usv_names + config.auv_names
    specs["last_step"] = [config.dropout.schedule.get(name, -1) for name in names]

    frequencies = np.array(config.each_auv(config.usbl.frequencies))
    strength = auvs["beacon_strength"] = beacon_strength(frequencies, config.usbl, config.sea)
    loss = auvs["absorption"] = absorption(frequencies)
    overhead = received(strength, loss, auvs["depth"]) / auvs["depth"] ** 2
    auvs["overhead_information"] = config.usvs * overhead
    farthest = math.hypot(*config.area, config.nodes.depth)
    if not received(strength, loss, farthest).min() > MIN_SNR:
        raise InputError(
            f"No beacon can be heard across the area ({farthest:g} m). "
            "Make area smaller, usbl.frequencies lower or usbl.source_level higher."
        )

    given: list[PowerTable] = config.auv.power or [[]]
    tables = config.each_auv(given)
    power_tables = np.zeros((len(specs), max(map(len, tables)), 2))
    speed_range = auvs["max_speed"] - auvs["min_speed"]
    auvs["cruise_speed"] = auvs["min_speed"] + config.reward.cruise * speed_range
    for auv, padded, table in zip(auvs, power_tables[config.usvs :], tables, strict=True):
        padded[: len(table)] = np.reshape(table, (-1, 2))
        auv["power_rows"] = len(table)
        auv["cruise_power"] = moving_power(auv["cruise_speed"], padded, len(table))
    return specs, power_tables


def lay_out(world: World, copy: int, config: UsvAuvConfig, stream: np.random.Generator) -> None:
    """Wipe one copy, and place its nodes and vehicles."""
    for name in CHANGING:
        getattr(world, name)[copy : copy + 1].view(np.uint8).fill(0)
    episode, nodes, fleet = world.episodes[copy], world.nodes[copy], world.fleets[copy]
    episode["random"] = stream.integers(2**64, dtype=np.uint64)
    episode["tide_phase"] = stream.uniform(0, 2 * math.pi)

    settings = config.nodes
    places = settings.positions or _scatter(config, settings.count, stream)
    nodes["x"], nodes["y"] = np.transpose(places)
    nodes["arrival_rate"] = stream.choice(settings.arrival_rates, len(nodes))
    nodes["packets"] = stream.random(len(nodes)) * settings.initial_fill * settings.capacity

    width, height = config.area
    midline = [
        (width * (index + 1) / (config.usvs + 1), height / 2) for index in range(config.usvs)
    ]
    launch = (config.usv.launch or midline) + (config.auv.launch or _launch_points(config, stream))
    fleet["x"], fleet["y"] = fleet["estimate_x"], fleet["estimate_y"] = np.transpose(launch)
    fleet["depth"] = world.specs["depth"]
    fleet["heading_x"] = 1
    fleet["target"] = -1
    fleet["alive"] = fleet["active"] = True


def _scatter(config: UsvAuvConfig, count: int, stream: np.random.Generator) -> np.ndarray:
    return config.margin + stream.random((count, 2)) * np.subtract(config.area, 2 * config.margin)


def _launch_points(config: UsvAuvConfig, stream: np.random.Generator) -> list[tuple[float, float]]:
    points: list[tuple[float, float]] = []
    for x, y in _scatter(config, LAUNCH_TRIES * config.auvs, stream).tolist():
        if all(math.dist((x, y), point) >= config.auv.launch_spacing for point in points):
            points.append((x, y))
            if len(points) == config.auvs:
                return points
    # Random points jam long before the area is full.
    xs, ys = (
        np.linspace(config.margin, side - config.margin, count)
        for side, count in zip(config.area, config.launch_grid, strict=True)
    )
    cells = stream.choice(len(xs) * len(ys), config.auvs, replace=False)
    return [(xs[cell // len(ys)], ys[cell % len(ys)]) for cell in cells]
