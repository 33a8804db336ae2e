"""A user's own network, from a GraphML file."""

import math
from pathlib import Path

import numpy as np

from bridgezone.errors import InputError, suggestion
from bridgezone.graphs.networks.config import MAX_METRES, MAX_NODES, MAX_ROLES, GraphFileConfig
from bridgezone.graphs.networks.network import Nodes, check_work, scatter
from bridgezone.storage.graphml import read_graphml

NO_ROLE = "(none)"

Attributes = dict[str, dict[str, str]]


def read_network(path: Path, config: GraphFileConfig) -> tuple[Nodes, np.ndarray, list[str]]:
    """The nodes, the `[n, n]` adjacency matrix, and notes on how the file was read."""
    file = read_graphml(path, MAX_NODES)
    n, notes = len(file.nodes), list(file.notes)
    try:
        if n < 2:
            raise InputError(f"a network needs at least 2 nodes, and this has {n}.")
        roles = _roles(file.nodes, config, notes)
        check_work(n, len(file.edges), len(set(roles)), draws=1)
        positions = _positions(file.nodes, roles, config, notes)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    names = [node.get("name") or node.get("label") or name for name, node in file.nodes.items()]
    links = np.zeros((n, n), bool)
    for first, second in file.edges:
        links[first, second] = links[second, first] = True
    return Nodes(names, roles, positions), links, notes


def _roles(nodes: Attributes, config: GraphFileConfig, notes: list[str]) -> list[str]:
    present = {name for node in nodes.values() for name in node}
    attribute = (config.role_attribute or "role").lower()
    roles = [node.get(attribute, NO_ROLE) for node in nodes.values()]
    if attribute not in present and config.role_attribute:
        advice = suggestion(attribute, present) if present else ""
        raise InputError(f"no node has the attribute {attribute}. {advice}")
    if attribute not in present:
        notes.append("No node has a role. To take roles from an attribute, set role_attribute.")
    elif NO_ROLE in roles:
        notes.append(f"Nodes with no {attribute}, shown as {NO_ROLE}: {roles.count(NO_ROLE):,}.")
    if len(set(roles)) > MAX_ROLES:
        raise InputError(f"{attribute} has {len(set(roles))} values. The limit is {MAX_ROLES}.")
    for role in config.depths.keys() - set(roles):
        raise InputError(f"depths.{role} is not one of its roles. {suggestion(role, set(roles))}")
    return roles


def _positions(
    nodes: Attributes, roles: list[str], config: GraphFileConfig, notes: list[str]
) -> np.ndarray:
    positions = scatter(config, [config.depths.get(role, 0.0) for role in roles])
    present = {name for node in nodes.values() for name in node} if config.use_positions else set()
    if present & {"x", "y"}:
        if ignored := config.model_fields_set & {"area", "seed"}:
            raise InputError(f"{min(ignored)} has no effect, since the file has positions.")
        positions[:, 0], positions[:, 1] = _metres(nodes, "x"), _metres(nodes, "y")
        notes.append("x and y are read as metres. If they are a layout, set use_positions=false.")
    else:
        notes.append("Positions are random, so det J describes one arbitrary placement.")
    if vertical := present & {"depth", "z"}:
        if config.depths:
            raise InputError("depths has no effect, since the file has depths.")
        positions[:, 2] = _metres(nodes, "depth" if "depth" in vertical else "z")
    elif not config.depths:
        notes.append("No depths are given, so every node is at the surface.")
    return positions


def _metres(nodes: Attributes, attribute: str) -> list[float]:
    values = []
    for name, node in nodes.items():
        try:
            values.append(float(node[attribute]))
        except (KeyError, ValueError):
            values.append(math.nan)
        if not abs(values[-1]) <= MAX_METRES:
            raise InputError(
                f"node {name!r} has {attribute} = {node.get(attribute, 'nothing')}. Give every "
                f"node a number within ±{MAX_METRES:g} m, or set use_positions=false."
            )
    return values
