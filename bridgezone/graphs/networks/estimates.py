"""Closed-form estimates for independent links. They ignore the degree cap."""

import math

import numpy as np


def analytic_estimates(probabilities: np.ndarray) -> dict[str, float | None]:
    """Eqs. 3 and 4, with the clustering normalised: Cᵢ ≈ (P³)ᵢᵢ / [(Σⱼpᵢⱼ)² − Σⱼpᵢⱼ²].

    Args:
        probabilities: `[n, n]`, symmetric, with a zero diagonal.
    """
    n, degrees = len(probabilities), probabilities.sum(1)
    degree = float(degrees.mean())
    triangles = ((probabilities @ probabilities) * probabilities).sum(1)
    wedges = degrees**2 - (probabilities**2).sum(1)
    clustering = np.divide(triangles, wedges, out=np.zeros(n), where=wedges > 0)
    possible = probabilities[probabilities > 0]
    return {
        "degree": degree,
        "path_length": math.log(n) / math.log(degree) if degree > 1 else None,
        "clustering": float(clustering.mean()),
        "least_probability": float(possible.min()) if possible.size else None,
        "connectivity_threshold": math.log(n) / n,
    }


def fitted_probabilities(links: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """`[n, n]` the density of links between two nodes' groups, from `[groups, n]` bool."""
    members, sizes = groups.astype(float), groups.sum(1)
    pairs = np.outer(sizes, sizes) - np.diag(sizes)
    probabilities = members.T @ (members @ links @ members.T / np.maximum(pairs, 1)) @ members
    np.fill_diagonal(probabilities, 0)
    return probabilities
