import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from bridgezone.graphs.networks.detours import detours
from bridgezone.graphs.networks.paths import hop_counts


def tree_with_chords(seed):
    """Long chains, with the few other ways round that make each loss differ from the next."""
    random = np.random.default_rng(seed)
    n, reach = random.integers(2, 40), random.integers(1, 5)
    graph = nx.Graph((node, max(0, node - random.integers(1, reach + 1))) for node in range(1, n))
    for first in random.integers(n, size=random.integers(8)):
        graph.add_edge(first, (first + random.integers(1, random.choice([5, n + 2]))) % n)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return nx.disjoint_union(graph, nx.path_graph(seed % 3))


def assert_matches_removing_each_node(graph):
    links = nx.to_numpy_array(graph, dtype=bool)
    slowed, cut = detours(links, hop_counts(links))
    whole = shortest_path(links, unweighted=True)
    for lost in range(len(links)):
        rest = np.ix_(*[np.arange(len(links)) != lost] * 2)
        before, after = whole[rest], shortest_path(links[rest], unweighted=True)
        moved = before != after
        assert slowed[lost] == pytest.approx(np.sum(1 / before[moved] - 1 / after[moved]))
        assert cut[lost] == np.isinf(after[moved]).sum()


def test_trees_with_a_few_chords():
    for seed in range(150):
        assert_matches_removing_each_node(tree_with_chords(seed))


@pytest.mark.parametrize(
    "graph",
    [
        nx.cycle_graph(40),
        nx.cycle_graph(41),
        nx.lollipop_graph(6, 30),
        nx.ring_of_cliques(9, 4),
        nx.ladder_graph(20),
        nx.grid_2d_graph(4, 9),
        nx.newman_watts_strogatz_graph(60, 2, 0.1, seed=0),
        nx.random_geometric_graph(80, 0.16, seed=0),
        nx.empty_graph(3),
    ],
)
def test_rings_and_lattices(graph):
    assert_matches_removing_each_node(graph)
