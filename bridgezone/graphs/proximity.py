"""Proximity graphs: which of a cloud's points are joined."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bridgezone import user_code
from bridgezone.errors import InputError
from bridgezone.graphs.config import BUILDERS, ProximityConfig
from bridgezone.graphs.delaunay import fill_delaunay
from bridgezone.graphs.inputs import checked_batch, checked_cloud, checked_config
from bridgezone.graphs.neighbour_rule import fill_adjacency, rule_for

MAX_BATCHED_POINTS = 256
MAX_NEIGHBOUR_PAIRS = 24_000_000


def adjacency(points: np.ndarray, config: ProximityConfig) -> np.ndarray:
    """The graphs of many small clouds, by any of the five builders.

    points: float [clouds, n, 2].
    Returns bool [clouds, n, n], symmetric and with no self loops.
    """
    points = checked_batch(points)
    clouds, n, _ = points.shape
    if n > MAX_BATCHED_POINTS:
        raise InputError(f"a batched cloud has at most {MAX_BATCHED_POINTS} points, not {n}")
    adjacent = np.zeros((clouds, n, n), bool)
    if config.builder == "complete":
        adjacent[:] = ~np.eye(n, dtype=bool)
    elif config.builder == "delaunay":
        fill_delaunay(points, adjacent)
    elif n > 1:
        # Numba unpacks a plain tuple faster than a named one.
        fill_adjacency(points, tuple(rule_for(config, n)), config.connect, adjacent)
    return adjacent


def graph_builder(config: ProximityConfig) -> Callable[[np.ndarray], np.ndarray]:
    """`adjacency` with this config, or the user's own builder, which is loaded now."""
    if config.builder in BUILDERS:
        return partial(adjacency, config=config)
    own = user_code.load(config.builder, "gae.graph.builder")
    return partial(_own_adjacency, config.builder, own)


def _own_adjacency(name: str, build: Callable[..., Any], points: np.ndarray) -> np.ndarray:
    """An edge that either end asks for is kept."""
    clouds, n, _ = points.shape
    if n < 2:
        return np.zeros((clouds, n, n), bool)
    asked = np.asarray(build(points.astype(np.float64)))
    if asked.shape != (clouds, n, n) or asked.dtype != bool:
        raise InputError(
            f"gae.graph.builder: {name} must give bools of shape {(clouds, n, n)} for points of "
            f"shape {points.shape}. It gave {asked.dtype} of shape {asked.shape}."
        )
    return np.ascontiguousarray((asked | asked.mT) & ~np.eye(n, dtype=bool))


def knn_gabriel(
    points: ArrayLike, k: int = 6, alpha: float = 1.5, beta: float = 1.0, connect: bool = True
) -> np.ndarray:
    """The density-adaptive k-NN graph with Gabriel pruning.

    Algorithm 1 of "Bridging Heterogeneous Agents: A Neuro-Symbolic Knowledge Transfer Approach".
    A point proposes its ⌊k · (density / median density)^alpha⌋ nearest neighbours (Eq. 12). An
    edge stays unless a point is strictly within beta half-lengths of its middle (Eq. 13).

    points: [n, 2].
    connect: join separate pieces by the shortest edges between them.
    Returns int64 [edges, 2], sorted, with i < j in each row.
    """
    config = checked_config(ProximityConfig, k=k, alpha=alpha, beta=beta, connect=connect)
    cloud = checked_cloud(points, "points")
    n = len(cloud)
    if n <= MAX_BATCHED_POINTS:
        return sorted_edges(np.argwhere(adjacency(cloud[None], config)[0]), n)
    rule = rule_for(config, n)
    if n * rule.most > MAX_NEIGHBOUR_PAIRS:
        raise InputError(
            f"{n:,} points with k={k} need {n * rule.most:,} neighbour pairs, and the limit is "
            f"{MAX_NEIGHBOUR_PAIRS:,}: use fewer points or a smaller k"
        )
    # Imported here, so that training never waits for scipy.
    from bridgezone.graphs.large_clouds import large_cloud_edges

    return sorted_edges(large_cloud_edges(cloud, rule, config.connect), n)


def sorted_edges(edges: np.ndarray, n: int) -> np.ndarray:
    """Each undirected edge among n vertices once, as sorted rows with i < j."""
    u, v = edges.T
    codes = np.sort(np.minimum(u, v) * n + np.maximum(u, v))
    return np.column_stack(np.divmod(codes[np.diff(codes, prepend=-1) > 0], n))
