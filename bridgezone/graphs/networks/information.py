"""The Fisher information that a network's links carry (Eqs. 5 and 6)."""

import numpy as np
from scipy.special import stdtrit


def determinants(
    edges: np.ndarray, fims: np.ndarray, groups: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """det J of Eq. 5: of the whole network, without each node, and without each group.

    Args:
        edges: `[links, 2]`, each link once.
        fims: `[n, n, 2, 2]`, what a link between two nodes would contribute.
        groups: `[groups, n]` bool.
    """
    first, second = edges.T
    terms = fims[first, second]
    total = terms.sum(0)
    touching = np.zeros((len(fims), 2, 2))
    np.add.at(touching, first, terms)
    np.add.at(touching, second, terms)
    kept = ~(groups[:, first] | groups[:, second])
    without_group = (kept @ terms.reshape(-1, 4)).reshape(-1, 2, 2)
    return float(_det(total)), _det(total - touching), _det(without_group)


def interval(samples: np.ndarray) -> list[float]:
    """Student's 95% interval for the mean of two or more samples that are never negative."""
    count, mean = len(samples), samples.mean()
    margin = stdtrit(count - 1, 0.975) * samples.std(ddof=1) / np.sqrt(count)
    return [max(0.0, float(mean - margin)), float(mean + margin)]


def _det(matrices: np.ndarray) -> np.ndarray:
    """Exactly 0 for a singular matrix, where rounding would leave a residue of either sign."""
    diagonal = matrices[..., 0, 0] * matrices[..., 1, 1]
    det = diagonal - matrices[..., 0, 1] ** 2
    return np.where(det > 1e-12 * np.abs(diagonal), det, 0.0)
