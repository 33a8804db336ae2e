import math
from itertools import combinations, permutations, product

import igraph
import networkx as nx
import numpy as np
import pytest

from bridgezone.graphs.networks.analysis import analyse
from bridgezone.graphs.networks.config import NetworkConfig
from bridgezone.graphs.networks.estimates import analytic_estimates, fitted_probabilities
from bridgezone.graphs.networks.metrics import measure
from bridgezone.graphs.networks.network import ensemble, link_probabilities, model_nodes
from bridgezone.graphs.networks.symmetry import log10_automorphisms

GRAPHS = [
    *(nx.gnp_random_graph(16, p, seed) for p in (0.08, 0.15, 0.3, 0.7) for seed in range(3)),
    nx.cycle_graph(13),
    nx.path_graph(9),
    nx.star_graph(6),
    nx.barbell_graph(4, 3),
    nx.circular_ladder_graph(7),
    nx.random_geometric_graph(30, 0.27, seed=1),
]


def random_fims(n):
    factors = np.random.default_rng(0).normal(size=(n, n, 2, 2))
    fims = factors @ factors.swapaxes(2, 3)
    return fims + fims.swapaxes(0, 1)


def measured(graph):
    n = len(graph)
    groups = np.arange(n) % 3 == np.arange(3)[:, None]
    return measure(nx.to_numpy_array(graph, dtype=bool), groups, random_fims(n))


def lengths(graph):
    rows = nx.all_pairs_shortest_path_length(graph)
    return {(s, t): hops for s, row in rows for t, hops in row.items() if s != t}


def det(edges, fims):
    return np.linalg.det(sum((fims[edge] for edge in edges), np.zeros((2, 2))))


@pytest.mark.parametrize("graph", GRAPHS)
def test_metrics_match_networkx(graph):
    found, hops = measured(graph), list(lengths(graph).values())
    assert found["path_length"] == pytest.approx(np.mean(hops))
    assert found["diameter"] == max(hops)
    assert found["components"] == nx.number_connected_components(graph)
    assert found["node_clustering"] == pytest.approx(list(nx.clustering(graph).values()))
    betweenness = list(nx.betweenness_centrality(graph).values())
    assert found["node_betweenness"] == pytest.approx(betweenness)
    spectrum = nx.laplacian_spectrum(graph).round(7)
    counts = np.unique(spectrum, return_counts=True)[1]
    assert found["algebraic_connectivity"] == pytest.approx(spectrum[1], abs=1e-6)
    assert found["distinct_eigenvalues"] == len(counts)
    assert found["largest_multiplicity"] == counts.max()
    assert found["det_j"] == pytest.approx(det(graph.edges, random_fims(len(graph))))


@pytest.mark.parametrize("graph", GRAPHS)
def test_losses_match_removing_the_nodes(graph):
    n, found, whole = len(graph), measured(graph), lengths(graph)
    cases = [("node", i, {i}) for i in range(n)] + [
        ("role", i, set(range(i, n, 3))) for i in range(3)
    ]
    for kind, index, lost in cases:
        rest = graph.subgraph(set(graph) - lost).copy()
        before = [1 / hops for pair, hops in whole.items() if lost.isdisjoint(pair)]
        after = [1 / hops for hops in lengths(rest).values()]
        expected = (
            [1 - sum(after) / sum(before), 1 - len(after) / len(before)] if before else [0, 0]
        )
        assert found[f"{kind}_loss"][index] == pytest.approx(expected, abs=1e-9)
        assert found[f"{kind}_det_j"][index] == pytest.approx(det(rest.edges, random_fims(n)))


def test_automorphisms_match_trying_every_relabelling():
    rng = np.random.default_rng(0)
    orders = np.array(list(permutations(range(6))))
    for graph in (graph for graph in nx.graph_atlas_g() if len(graph) == 6):
        links = nx.to_numpy_array(graph)
        keeps_links = (links[orders[:, :, None], orders[:, None]] == links).all((1, 2))
        for colours in (np.zeros(6, int), rng.integers(2, size=6)):
            count = (keeps_links & (colours[orders] == colours).all(1)).sum()
            found = log10_automorphisms(igraph.Graph(6, list(graph.edges)), colours.tolist())
            assert 10**found == pytest.approx(count)


@pytest.mark.parametrize("n", [35, 2000])
def test_a_star_is_counted_without_enumeration(n):
    found = log10_automorphisms(igraph.Graph.Star(n), [0] * n)
    assert found == pytest.approx(math.log10(math.factorial(n - 1)))


def test_the_estimates_of_the_default_model():
    p = link_probabilities(NetworkConfig())
    j, k = np.triu_indices(len(p), 1)
    closed_wedges = [np.average(p[j, k], weights=row[j] * row[k]) for row in p]
    assert analytic_estimates(p)["clustering"] == pytest.approx(np.mean(closed_wedges))
    uniform = analytic_estimates(0.2 * (1 - np.eye(51)))
    assert uniform["clustering"] == pytest.approx(0.2)
    assert uniform["path_length"] == pytest.approx(math.log(51) / math.log(10))


def test_a_fitted_model_has_the_density_of_each_block():
    links = nx.to_numpy_array(nx.path_graph(4), dtype=bool)
    fitted = fitted_probabilities(links, np.array([[1, 1, 1, 0], [0, 0, 0, 1]], bool))
    assert fitted[0] == pytest.approx([0, 2 / 3, 2 / 3, 1 / 3])


def test_the_cap_holds_and_favours_no_index():
    config = NetworkConfig(
        roles={"a": {"count": 9}}, links={"a": {"a": 1}}, max_degree=3, draws=4000
    )
    draws = np.array(list(ensemble(config)))
    assert draws.sum(2).max() == 3
    chances = draws.mean(0)[np.triu_indices(9, 1)]
    assert np.abs(chances - chances.mean()).max() < 4 * math.sqrt(0.25 / 4000)


def test_a_small_ensemble_matches_enumerating_every_network():
    config = NetworkConfig(roles={"a": {"count": 4}}, links={"a": {"a": 0.4}}, draws=600)
    fims, pairs = random_fims(4), list(combinations(range(4), 2))
    expected_det = disconnected = 0
    for present in product([0, 1], repeat=6):
        graph = nx.empty_graph(4)
        graph.add_edges_from(pair for pair, up in zip(pairs, present, strict=True) if up)
        chance = 0.4 ** sum(present) * 0.6 ** (6 - sum(present))
        expected_det += chance * det(graph.edges, fims)
        disconnected += chance * (not nx.is_connected(graph))
    summary = analyse(model_nodes(config), ensemble(config), fims)
    low, high = summary["information"]["interval"]
    assert low < expected_det < high < 1.25 * low
    assert summary["draws"] == 600
    assert summary["connectivity"]["disconnected_draws"] / 600 == pytest.approx(
        disconnected, abs=0.06
    )
    assert summary["connectivity"]["draws_without_links"] > 0
