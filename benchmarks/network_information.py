"""E[det J] against link probability and symmetry, as the FIM paper's Eq. 6 has it.

python benchmarks/network_information.py [--placements N] [--draws N]

Every network of a row is measured on the same placements of the default network's 35 nodes. det J
varies far more between placements than between networks, so each placement's mean is divided by
that of a reference network. A ratio is the geometric mean over placements, with a 95% interval.
"""

import argparse
from functools import partial

import igraph
import networkx as nx
import numpy as np
from scipy.stats import t as student

from bridgezone.graphs.networks.config import NetworkConfig
from bridgezone.graphs.networks.information import determinants
from bridgezone.graphs.networks.network import link_probabilities, model_nodes
from bridgezone.graphs.networks.sampling import draw_links
from bridgezone.graphs.networks.symmetry import log10_automorphisms
from bridgezone.platform.network import link_fims

CONFIG = NetworkConfig()
BY_ROLE = link_probabilities(CONFIG)
NODES = len(BY_ROLE)
UNIFORM = (1 - np.eye(NODES)) * BY_ROLE.sum() / (NODES * (NODES - 1))
SCALES = [0.05, 0.125, 0.25, 0.5, 1, 1.25]
DEGREE = 6
SHAPES = {
    "Random, 6 links a node": lambda rng: nx.random_regular_graph(DEGREE, NODES, seed=rng),
    "Ring, 3 neighbours each way": lambda rng: nx.circulant_graph(NODES, [1, 2, 3]),
    "Five cliques of 7": lambda rng: nx.caveman_graph(5, DEGREE + 1),
}


def by_chance(probabilities, rng):
    links = np.empty((NODES, NODES), bool)
    draw_links(probabilities, CONFIG.max_degree, rng.random((2, NODES * (NODES - 1) // 2)), links)
    return np.argwhere(np.triu(links))


def shuffled(shape, rng):
    """Any node may take any place in the graph, so that only its shape differs."""
    return rng.permutation(NODES)[np.array(shape(rng).edges)]


def measure(draw, placements, draws):
    """Each placement's mean det J, and the means of the draws' other measures."""
    rng, no_groups = np.random.default_rng(0), np.zeros((0, NODES), bool)
    dets, shapes = np.empty((len(placements), draws)), []
    for row, fims in zip(dets, placements, strict=True):
        for index in range(draws):
            edges = draw(rng)
            row[index] = determinants(edges, fims, no_groups)[0]
        graph = igraph.Graph(NODES, edges.tolist())
        clustering = graph.transitivity_avglocal_undirected(mode="zero")
        shapes.append([len(edges), clustering, log10_automorphisms(graph, [0] * NODES)])
    links, clustering, symmetry = np.mean(shapes, 0)
    return dets.mean(1), f"{links:.0f} | {clustering:.2f} | {symmetry:.1f}", int((dets == 0).sum())


def ratio(dets, reference):
    logs = np.log(dets / reference)
    margin = student.ppf(0.975, len(logs) - 1) * logs.std(ddof=1) / np.sqrt(len(logs))
    middle, low, high = np.exp(logs.mean() + np.array([0, -margin, margin]))
    return f"{middle:.3g} ({low:.3g} to {high:.3g})" if margin else "1"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--placements", type=int, default=100)
    parser.add_argument("--draws", type=int, default=50, help="For each placement.")
    options = parser.parse_args()
    placements = [
        link_fims(model_nodes(NetworkConfig(seed=seed)).positions, CONFIG.gain)[0]
        for seed in range(options.placements)
    ]
    measured = partial(measure, placements=placements, draws=options.draws)
    shape = "Links | Clustering | log₁₀ automorphisms"

    print(f"| Probabilities × | {shape} | E[det J] over the default's | Uniform over by role |")
    print("|---" * 6 + "|")
    by_role = {scale: measured(partial(by_chance, scale * BY_ROLE)) for scale in SCALES}
    singular = 0
    for scale, (dets, cells, zeros) in by_role.items():
        uniform, _, more_zeros = measured(partial(by_chance, scale * UNIFORM))
        singular += zeros + more_zeros
        print(f"| {scale} | {cells} | {ratio(dets, by_role[1][0])} | {ratio(uniform, dets)} |")

    print(f"\n| Graph | {shape} | E[det J] over the random graph's |")
    print("|---" * 5 + "|")
    by_shape = {name: measured(partial(shuffled, make)) for name, make in SHAPES.items()}
    for name, (dets, cells, zeros) in by_shape.items():
        singular += zeros
        print(f"| {name} | {cells} | {ratio(dets, next(iter(by_shape.values()))[0])} |")
    total = (2 * len(SCALES) + len(SHAPES)) * options.placements * options.draws
    print(f"\nJ was singular in {singular:,} of {total:,} draws.")


if __name__ == "__main__":
    main()
