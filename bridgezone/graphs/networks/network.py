"""A network to analyse: its nodes, and either one set of links or a model to draw them from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bridgezone.errors import InputError
from bridgezone.graphs.networks.config import GeometryConfig, NetworkConfig
from bridgezone.graphs.networks.sampling import draw_links

# Work is counted in links visited.
MAX_WORK = 4e10
_DEFAULT_WORK = 2e9
_DEFAULT_DRAWS = 1_000


@dataclass(frozen=True)
class Nodes:
    names: list[str]
    roles: list[str]
    """Each node's role."""
    positions: np.ndarray
    """`[n, 3]`: x, y and depth in m."""

    @cached_property
    def role_names(self) -> list[str]:
        return list(dict.fromkeys(self.roles))

    @cached_property
    def groups(self) -> np.ndarray:
        """`[roles, n]`: which nodes have each role."""
        return np.array([[role == name for role in self.roles] for name in self.role_names])


def scatter(config: GeometryConfig, depths: Sequence[float]) -> np.ndarray:
    """`[n, 3]` positions, uniform over the area."""
    places = np.random.default_rng([config.seed, 0]).random((len(depths), 2)) * config.area
    return np.column_stack([places, depths])


def model_nodes(config: NetworkConfig) -> Nodes:
    members = [(name, role, i) for name, role in config.roles.items() for i in range(role.count)]
    positions = scatter(config, [role.depth for _, role, _ in members])
    for node, (_, role, index) in enumerate(members):
        if role.positions:
            positions[node] = role.positions[index]
    names = [f"{name}_{index + 1}" for name, _, index in members]
    return Nodes(names, [name for name, _, _ in members], positions)


def link_probabilities(config: NetworkConfig) -> np.ndarray:
    """`[n, n]` the chance of each link, before the cap."""
    index = {name: index for index, name in enumerate(config.roles)}
    blocks = np.zeros((len(index), len(index)))
    for first, row in config.links.items():
        for second, chance in row.items():
            blocks[index[first], index[second]] = blocks[index[second], index[first]] = chance
    roles = np.repeat(np.arange(len(index)), [role.count for role in config.roles.values()])
    probabilities = blocks[np.ix_(roles, roles)]
    np.fill_diagonal(probabilities, 0)
    return probabilities


def ensemble(config: NetworkConfig) -> Iterator[np.ndarray]:
    """`[n, n]` adjacency matrices. More draws extend the same sequence."""
    probabilities = link_probabilities(config)
    n = len(probabilities)
    cap = n if config.max_degree is None else min(n, config.max_degree)
    links = np.minimum(probabilities.sum(1), cap).sum() / 2
    work = check_work(n, links, len(config.roles), config.draws or 2)
    draws = config.draws or int(np.clip(_DEFAULT_WORK // work, 2, _DEFAULT_DRAWS))
    rng = np.random.default_rng([config.seed, 1])

    def draw() -> np.ndarray:
        out = np.empty((n, n), bool)
        draw_links(probabilities, cap, rng.random((2, n * (n - 1) // 2)), out)
        return out

    return (draw() for _ in range(draws))


def check_work(nodes: int, links: float, roles: int, draws: int) -> float:
    """The work of one draw: a search from every node for each lost role, and for the metrics."""
    work = nodes * (2 * links + 4 * nodes) * (roles + 4) + nodes**3 / 10
    if work * draws > MAX_WORK:
        fit = int(MAX_WORK // work)
        advice = f"Use draws={fit} or fewer." if fit >= 2 else "Use fewer nodes, links or roles."
        raise InputError(
            f"Too large to analyse: {draws:,} × a network of {nodes:,} nodes, about "
            f"{links:,.0f} links and {roles} roles. {advice}"
        )
    return work
