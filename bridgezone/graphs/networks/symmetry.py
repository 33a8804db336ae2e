"""Symmetry indices: the automorphism group's size and the Laplacian's repeated eigenvalues."""

import math
from collections import defaultdict

import igraph
import numpy as np


def log10_automorphisms(graph: igraph.Graph, colours: list[int]) -> float:
    """log₁₀ of the number of relabellings that keep every link and every node's colour.

    Twins, which have the same neighbours, can be permuted freely. They are merged first, since
    igraph is slow on a large star or clique, and its count then has too many digits for `int`.
    """
    total, colours = 0.0, list(colours)
    while True:
        candidates = defaultdict(list)
        for node, around in enumerate(graph.get_adjlist()):
            candidates[colours[node], False, frozenset(around)].append(node)
            candidates[colours[node], True, frozenset([node, *around])].append(node)
        twins = {key: nodes for key, nodes in candidates.items() if len(nodes) > 1}
        if not twins:
            return total + math.log10(graph.count_automorphisms(color=colours))
        # One twin stays, in a new colour that stands for what was merged into it.
        unused, palette, removed = max(colours) + 1, dict[tuple, int](), set()
        for (colour, linked, _), nodes in twins.items():
            total += math.log10(math.factorial(len(nodes)))
            kind = (colour, linked, len(nodes))
            colours[nodes[0]] = palette.setdefault(kind, unused + len(palette))
            removed.update(nodes[1:])
        graph = graph.copy()
        graph.delete_vertices(removed)
        colours = [colour for node, colour in enumerate(colours) if node not in removed]


def laplacian_spectrum(links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Laplacian's eigenvalues in rising order, and the multiplicity of each distinct one."""
    values = np.linalg.eigvalsh(np.diag(links.sum(1)) - links.astype(float))
    tolerance = 1e-10 * max(1.0, values[-1])
    values[values < tolerance] = 0.0
    return values, np.bincount(np.cumsum(np.diff(values, prepend=0.0) > tolerance))
