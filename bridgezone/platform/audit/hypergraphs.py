"""The part of the record that tells of graphs, bridges and attention.

Nodes are numbered through all the agents, in the order of their slots.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from bridgezone.models.attention import attention_of
from bridgezone.models.features import Frames, concatenate, node_inputs
from bridgezone.models.node_names import Node, describe_nodes
from bridgezone.models.team import Team
from bridgezone.platform.audit.plain import numbers


def node_list(
    team: Team, frames: Frames, channel_names: Mapping[str, Mapping[int, str]]
) -> list[dict[str, Any]]:
    """`channel_names` is by agent, and then by the channel's index in its observation."""
    described = describe_nodes(team.features, frames)
    return [
        {"agent": agent, "name": _name(node, names), "kind": node.kind}
        for (agent, names), nodes in zip(channel_names.items(), described, strict=True)
        for node in nodes
    ]


def _name(node: Node, names: Mapping[int, str]) -> str:
    if not node.channels:
        return node.name
    return " … ".join(dict.fromkeys([names[node.channels[0]], names[node.channels[-1]]]))


def hypergraphs(team: Team, steps: list[Frames], owners: Sequence[str]) -> Iterator[dict[str, Any]]:
    """One for each step. `owners` names each node's agent."""
    frames, count = concatenate(steps), len(owners)
    attention = attention_of(team, frames)
    bounds = attention.destinations.searchsorted(count * np.arange(len(steps) + 1))
    values, decoded = _by_node(team, frames)
    for step in range(len(steps)):
        edges = slice(bounds[step], bounds[step + 1])
        ends = np.stack([attention.sources[edges], attention.destinations[edges]], 1) % count
        bridges = [sorted(row[row >= 0].tolist()) for row in frames["bridges"][step] if row[0] >= 0]
        yield {
            "values": values[step],
            "decoded": decoded[step],
            "points": numbers(frames["points"][step]),
            "bridges": [{"agents": [owners[n] for n in each], "nodes": each} for each in bridges],
            "edges": ends.tolist(),
            "attention": {
                role: weights[:, edges].astype(float).round(4).tolist()
                for role, weights in attention.weights.items()
            },
        }


def _by_node(team: Team, frames: Frames) -> tuple[list[list[Any]], list[list[Any]]]:
    """For each step and node: its values, and those that the decoder reads back."""
    autoencoder, steps = team.features.autoencoder, range(len(frames["alive"]))
    assert autoencoder is not None
    values: list[list[Any]] = [[] for _ in steps]
    decoded: list[list[Any]] = [[] for _ in steps]
    for role in team.features.roles:
        seen, spans = node_inputs(frames, role), list(pairwise(autoencoder.bounds[role].tolist()))
        if not seen.size:
            continue
        read = autoencoder.decode(role, seen.reshape(-1, seen.shape[2])).reshape(seen.shape)
        for lists, array in ((values, seen), (decoded, read)):
            for nodes, agents in zip(lists, numbers(array), strict=True):
                nodes += [own[first:end] for own in agents for first, end in spans]
    return values, decoded
