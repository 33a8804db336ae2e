"""Where a team's GATv2 layers look."""

from typing import NamedTuple

import numpy as np

from bridgezone.models.features import Frames, take
from bridgezone.models.hypergraph_encoder import HypergraphEncoder
from bridgezone.models.team import Team

SAMPLED_STEPS = 32


class Attention(NamedTuple):
    """Directed edges, self loops included. Nodes are numbered through all the steps."""

    sources: np.ndarray
    destinations: np.ndarray
    bridging: np.ndarray
    """bool [edges]: the edge is part of a bridge."""
    weights: dict[str, np.ndarray]
    """[layers, edges], for each role: every role has layers of its own, run on the whole zone."""


def attention_of(team: Team, frames: Frames) -> Attention:
    """The frames must hold a hypergraph."""
    inputs, weights = team.inputs(frames), {}
    for role, network in team.networks.items():
        encoder = next(m for m in network.encoder.modules() if isinstance(m, HypergraphEncoder))
        weights[role] = encoder.attention(inputs)
    edges = inputs.edges(encoder.nodes)
    assert edges.features is not None
    sources, destinations = edges.edge_index()
    return Attention(sources, destinations, edges.features[:, 1] > 0, weights)


def attention_statistics(team: Team, frames: Frames) -> dict[str, float]:
    """The share of a bridged node's attention that goes to bridges, over roles and layers.

    It reads at most `SAMPLED_STEPS` steps, evenly spread, and is empty where none has a bridge.
    """
    if "bridges" not in frames:
        return {}
    bridged = np.flatnonzero((frames["bridges"] >= 0).any((1, 2)))
    if not len(bridged):
        return {}
    sample = bridged[:: -(-len(bridged) // SAMPLED_STEPS)]
    attention = attention_of(team, take(frames, sample))
    nodes = len(np.unique(attention.destinations[attention.bridging]))
    totals = [weights[:, attention.bridging].sum(1) for weights in attention.weights.values()]
    return {"zone/attention": float(np.mean(totals) / nodes)}
