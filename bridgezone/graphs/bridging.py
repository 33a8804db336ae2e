"""Bridging hypergraphs: joining the graphs of a zone's agents by a few local hyperedges."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from bridgezone.errors import InputError
from bridgezone.graphs.box_tree import Trees, trees_of
from bridgezone.graphs.bridge_batch import (
    BAD_MEMBERS,
    CONNECTED,
    INFEASIBLE,
    UNDECIDED,
    bridge_undecided,
)
from bridgezone.graphs.config import BridgeConfig
from bridgezone.graphs.inputs import checked_batch, checked_cloud, checked_config, checked_edges
from bridgezone.graphs.proximity import knn_gabriel, sorted_edges

__all__ = ["CONNECTED", "INFEASIBLE", "UNDECIDED", "Hypergraph", "bridge", "bridge_zones"]

STATUS_NAMES = {CONNECTED: "connected", INFEASIBLE: "infeasible", UNDECIDED: "undecided"}
MAX_CLOUDS = 2048
MAX_BATCHED_NODES = np.iinfo(np.int16).max
RADIUS_TOLERANCE = 1e-9
"""Relative. Rounding must not reject vertices that lie exactly on a circle of radius ρ."""

Bridge = tuple[tuple[int, int], ...]


def bridge_zones(
    points: np.ndarray, starts: np.ndarray, members: np.ndarray, config: BridgeConfig
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Algorithm 2 on every zone of every env. Ties depend on the order in `members`, not on slots.

    points: float [envs, nodes, 2], each cloud placed in its zone's frame.
    starts: int [agents + 1]. Agent a has the nodes from starts[a] up to starts[a + 1].
    members: int16 [envs, agents, size]: the slots of the agent's zone, then −1s.

    Returns
    bridges: int16 [envs, agents, arity]: nodes, then −1s. A zone's k-th bridge is in the row of
        its k-th member.
    components: int16 [envs, agents]: the slot of the first member that bridges join to the agent.
    status: int8 [envs, agents]: CONNECTED, INFEASIBLE or UNDECIDED, for the agent's zone.
    """
    points = checked_batch(points)
    envs, nodes, _ = points.shape
    if nodes > MAX_BATCHED_NODES:
        raise InputError(f"an env has at most {MAX_BATCHED_NODES:,} nodes, not {nodes:,}")
    if members.ndim != 3 or members.shape[:2] != (envs, len(starts) - 1) or not members.shape[2]:
        raise InputError(
            f"members must have shape ({envs}, {len(starts) - 1}, size), not {members.shape}"
        )
    bridges, components, status = _bridge(points, starts, members, config)
    return bridges.astype(np.int16), components, status


def _bridge(
    points: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    config: BridgeConfig,
    trees: Trees | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shape = members.shape[:2]
    results = (
        np.full((*shape, config.arity), -1, np.int32),
        np.full(shape, np.arange(shape[1]), np.int16),
        np.full(shape, UNDECIDED, np.int8),
    )
    radius = min(config.radius, 1e100) * (1 + RADIUS_TOLERANCE)
    # Duplicates must still fit in a circle whose squared radius underflows.
    limits = config.arity, config.min_arity, min(config.max_load, MAX_CLOUDS), radius**2 + 1e-300
    starts, members = np.array(starts, np.int64), np.array(members, np.int16, order="C")
    inputs = points, starts, members, trees, limits
    stalled = bridge_undecided(*inputs, None, *results)
    if stalled == BAD_MEMBERS:
        raise InputError("members must hold distinct slots, and starts must rise within the nodes")
    if stalled:
        bridge_undecided(*inputs, min(config.budget, 2**62), *results)
    return results


@dataclass(frozen=True, eq=False)
class Hypergraph:
    """Clouds' graphs and the bridges between them. Vertices are numbered cloud after cloud."""

    starts: np.ndarray
    """int64 [clouds + 1]: each cloud's first vertex, then the number of vertices."""
    base_edges: np.ndarray
    """int64 [edges, 2]: the clouds' own edges."""
    bridges: tuple[Bridge, ...]
    """Each holds (cloud index, vertex index in that cloud) pairs, by rising cloud."""
    status: str
    """One of "connected", "infeasible" and "undecided", or "revoked" once `revoke` cut it."""

    @cached_property
    def edges(self) -> np.ndarray:
        """int64 [edges, 2], sorted, with i < j: the base edges and every pair within a bridge."""
        pairs = [
            (self.starts[a] + u, self.starts[b] + v)
            for members in self.bridges
            for (a, u), (b, v) in combinations(members, 2)
        ]
        bridge_edges = np.array(pairs, np.int64).reshape(-1, 2)
        return sorted_edges(np.concatenate([self.base_edges, bridge_edges]), self.starts[-1])

    @property
    def labels(self) -> tuple[frozenset[int], ...]:
        """For each bridge, the clouds that it touches (P6)."""
        return tuple(frozenset(cloud for cloud, _ in members) for members in self.bridges)

    def revoke(self, cloud: int) -> Self:
        """A copy without the bridges that touch this cloud (P6)."""
        if cloud not in range(len(self.starts) - 1):
            raise InputError(f"there is no cloud {cloud!r} among these {len(self.starts) - 1}")
        kept = tuple(members for members in self.bridges if cloud not in dict(members))
        return self if kept == self.bridges else replace(self, bridges=kept, status="revoked")


def bridge(
    clouds: Iterable[ArrayLike],
    arity: int = 4,
    radius: float = 1.5,
    max_load: int = 3,
    min_arity: int = 2,
    *,
    base_edges: Iterable[ArrayLike] | None = None,
    budget: int = BridgeConfig.model_fields["budget"].default,
) -> Hypergraph:
    """Join the clouds' graphs into one hypergraph.

    Algorithm 2 of "Bridging Heterogeneous Agents: A Neuro-Symbolic Knowledge Transfer Approach",
    changed so that it always ends and keeps P3 to P5. A bridge has `min_arity` to `arity` vertices
    of clouds not yet joined, within a circle of `radius`. No vertex is in more than `max_load`.

    clouds: [n, 2] each, in one frame.
    base_edges: [edges, 2] for each cloud, by its own indices. The default is `knn_gabriel`'s.
    budget: the most candidates tried if the greedy choice stalls.
    """
    config = checked_config(
        BridgeConfig,
        arity=arity,
        radius=radius,
        max_load=max_load,
        min_arity=min_arity,
        budget=budget,
    )
    if not isinstance(clouds, Iterable):
        raise InputError(f"clouds must be a list of (n, 2) arrays, not {type(clouds).__name__}")
    arrays = [checked_cloud(cloud, f"cloud {index}") for index, cloud in enumerate(clouds)]
    count = len(arrays)
    if count > MAX_CLOUDS:
        raise InputError(f"at most {MAX_CLOUDS:,} clouds can be bridged, not {count:,}")
    starts = np.cumsum([0, *map(len, arrays)])
    base = _base_edges(arrays, starts, base_edges)
    if count < 2:
        return Hypergraph(starts, base, (), STATUS_NAMES[CONNECTED])
    members = np.broadcast_to(np.arange(count), (1, count, count))
    points = np.concatenate(arrays)[None]
    rows, _, status = _bridge(points, starts, members, config, trees_of(arrays))
    bridges = tuple(_as_bridge(row[row >= 0], starts) for row in rows[0] if row[0] >= 0)
    return Hypergraph(starts, base, bridges, STATUS_NAMES[status[0, 0]])


def _base_edges(
    clouds: list[np.ndarray], starts: np.ndarray, given: Iterable[ArrayLike] | None
) -> np.ndarray:
    lists = [knn_gabriel(cloud) for cloud in clouds] if given is None else list(given)
    if len(lists) != len(clouds):
        raise InputError(f"base_edges has {len(lists)} entries for {len(clouds)} clouds")
    shifted = [
        checked_edges(edges, len(clouds[index]), f"base_edges[{index}]") + starts[index]
        for index, edges in enumerate(lists)
    ]
    return np.concatenate([np.empty((0, 2), np.int64), *shifted])


def _as_bridge(vertices: np.ndarray, starts: np.ndarray) -> Bridge:
    vertices = np.sort(vertices)
    clouds = np.searchsorted(starts, vertices, side="right") - 1
    return tuple(zip(clouds.tolist(), (vertices - starts[clouds]).tolist(), strict=True))
