"""From what agents observe to their zones' hypergraphs: encode, then Algorithms 1 and 2."""

from __future__ import annotations

import math
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np
from numba import njit

from bridgezone.envs.protocol import ByRole, Zones
from bridgezone.graphs.bridging import bridge_zones
from bridgezone.graphs.config import BridgeConfig

if TYPE_CHECKING:
    from bridgezone.models.frozen import FrozenAutoencoder

# In units of ρ. Two clouds this large and this far apart always have vertices within 2ρ.
CLOUD_RADIUS = 1 / 3
LINK_LENGTH = 1.8


def hypergraphs(
    autoencoder: FrozenAutoencoder, values: ByRole, zones: Zones, config: BridgeConfig
) -> dict[str, np.ndarray]:
    """The graph's part of `Frames`, from each role's [steps, agents, values]."""
    sizes = [autoencoder.nodes[role] for role, x in values.items() for _ in range(x.shape[1])]
    starts = np.array([0, *accumulate(sizes)])
    shape = len(zones.members), starts[-1]
    standardised = np.empty((*shape, autoencoder.config.latent), np.float32)
    points, neighbours = np.empty((*shape, 2), np.float32), np.empty(shape, np.int64)
    first = 0
    for role, seen in values.items():
        if agents := seen.shape[1]:
            latents = autoencoder.encode(role, seen.reshape(-1, seen.shape[2]))
            graphs = latents, autoencoder.adjacency(latents[..., :2])
            scaling = autoencoder.latent_statistics(role)
            _write(*graphs, *scaling, starts[first], agents, standardised, points, neighbours)
            first += agents
    _place(points, starts, zones.offsets, config.radius)
    bridges, components, _ = bridge_zones(points, starts, zones.members, config)
    points /= np.float32(config.radius)
    return {
        "latents": standardised,
        "points": points,
        "neighbours": neighbours,
        "bridges": bridges,
        "components": components,
    }


@njit(cache=True, error_model="numpy")
def _write(
    latents: np.ndarray,
    adjacent: np.ndarray,
    mean: np.ndarray,
    spread: np.ndarray,
    first_node: int,
    agents: int,
    standardised: np.ndarray,
    points: np.ndarray,
    neighbours: np.ndarray,
) -> None:
    """Put one role's [steps × agents] graphs in their places among the steps' nodes."""
    clouds, nodes, size = latents.shape
    for cloud in range(clouds):
        step, first = cloud // agents, first_node + cloud % agents * nodes
        for node in range(nodes):
            for axis in range(size):
                centred = latents[cloud, node, axis] - mean[node, axis]
                standardised[step, first + node, axis] = centred / spread[node, axis]
            for axis in range(2):
                points[step, first + node, axis] = latents[cloud, node, axis]
            bits = np.int64(0)
            for other in range(nodes):
                bits |= np.int64(adjacent[cloud, node, other]) << other
            neighbours[step, first + node] = bits


@njit(cache=True, error_model="numpy")
def _place(points: np.ndarray, starts: np.ndarray, offsets: np.ndarray, radius: float) -> None:
    """Scale each cloud to a fixed size and centre it on its agent, in place."""
    for step in range(len(points)):
        for agent in range(len(starts) - 1):
            nodes = range(starts[agent], starts[agent + 1])
            x = y = reach = 0.0
            for node in nodes:
                x += points[step, node, 0] / len(nodes)
                y += points[step, node, 1] / len(nodes)
            for node in nodes:
                dx, dy = points[step, node, 0] - x, points[step, node, 1] - y
                # hypot is slow, and most points are clearly nearer than the farthest so far.
                if dx * dx + dy * dy > 0.999 * reach * reach:
                    reach = max(reach, math.hypot(dx, dy))
            scale = CLOUD_RADIUS * radius / max(reach, 1e-9)
            for axis, centre in enumerate((x, y)):
                shift = LINK_LENGTH * radius * offsets[step, agent, axis]
                for node in nodes:
                    points[step, node, axis] = (points[step, node, axis] - centre) * scale + shift
