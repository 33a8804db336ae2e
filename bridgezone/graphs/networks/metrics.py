"""Everything that is measured on one network."""

from typing import Any

import igraph
import numpy as np

from bridgezone.graphs.networks.information import determinants
from bridgezone.graphs.networks.paths import UNREACHABLE, hop_counts
from bridgezone.graphs.networks.robustness import group_losses, node_losses
from bridgezone.graphs.networks.symmetry import laplacian_spectrum, log10_automorphisms


def measure(links: np.ndarray, groups: np.ndarray, fims: np.ndarray) -> dict[str, Any]:
    """Path length, clustering and betweenness (Eqs. 13, 14 and 16), symmetry, det J and losses.

    Path length and diameter are over the pairs that a path joins, and NaN if there is none.
    Betweenness is a share of the (n − 1)(n − 2)/2 pairs of other nodes.

    Args:
        links: `[n, n]` bool, symmetric, with a false diagonal.
        groups: `[roles, n]` bool, the nodes of each role.
        fims: `[n, n, 2, 2]`, the Fisher information of each possible link.

    Returns:
        Numbers, and arrays by node (`node_*`) or by role (`role_*`).
    """
    n, edges = len(links), np.argwhere(np.triu(links))
    graph = igraph.Graph(n, edges.tolist())
    hops = hop_counts(links)
    lengths = hops[(hops > 0) & (hops < UNREACHABLE)]
    clustering = np.array(graph.transitivity_local_undirected(mode="zero"))
    eigenvalues, multiplicities = laplacian_spectrum(links)
    det, det_without_node, det_without_role = determinants(edges, fims, groups)
    symmetries = log10_automorphisms(graph, [0] * n)
    # Roles only restrict the group, so a trivial one needs no second count.
    role_symmetries = symmetries and log10_automorphisms(graph, groups.argmax(0).tolist())
    return {
        "links": len(edges),
        "path_length": lengths.mean() if lengths.size else np.nan,
        "diameter": lengths.max() if lengths.size else np.nan,
        "clustering": clustering.mean(),
        "components": len(graph.connected_components()),
        "connected_pairs": lengths.size / (n * (n - 1)),
        "algebraic_connectivity": eigenvalues[1],
        "log10_automorphisms": symmetries,
        "log10_role_automorphisms": role_symmetries,
        "distinct_eigenvalues": len(multiplicities),
        "largest_multiplicity": multiplicities.max(),
        "det_j": det,
        "node_degree": links.sum(1),
        "node_clustering": clustering,
        "node_betweenness": np.array(graph.betweenness()) / max(1, (n - 1) * (n - 2) // 2),
        "node_loss": node_losses(links, hops),
        "node_det_j": det_without_node,
        "role_loss": group_losses(links, hops, groups),
        "role_det_j": det_without_role,
    }
