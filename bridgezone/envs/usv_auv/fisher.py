"""The Fisher information of USBL fixes, and the error bounds that follow from it.

"From Invariance to Symmetry Breaking in FIM-Aware Cooperative Heterogeneous Agent Networks",
Eqs. 7 and 8. A symmetric 2×2 matrix travels through the formulas as (xx, xy, yy).
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bridgezone.envs.usv_auv import arguments
from bridgezone.envs.usv_auv.compiled import formula


@formula
def link_information(
    dx: Any, dy: Any, z: Any, phase_weight: Any, range_weight: float
) -> tuple[Any, Any, Any]:
    """One USV's information on one AUV, at offset (dx, dy) and z below it.

    `phase_weight` is (K/σ)², and `range_weight` is 1/σ² of the range or 0.
    """
    inverse = 1 / (dx * dx + dy * dy + z * z)
    across = phase_weight * inverse
    along = (range_weight - across * (1 + z * z * inverse)) * inverse
    return across + along * dx * dx, along * dx * dy, across + along * dy * dy


@formula
def determinant(xx: Any, xy: Any, yy: Any) -> Any:
    # At grazing angles the difference is lost to rounding, and could come out negative.
    return np.maximum(xx * yy - xy * xy, 1e-16 * xx * yy)


@formula
def variance_bound(xx: Any, xy: Any, yy: Any) -> Any:
    """The trace of the inverse: the Cramér–Rao bound on the squared horizontal error."""
    return (xx + yy) / determinant(xx, xy, yy)


def information_on_each(
    usv: ArrayLike, auvs: ArrayLike, gain: ArrayLike, range_noise: float | None
) -> np.ndarray:
    """[3, auvs]: (xx, xy, yy) for each AUV, summed over the USVs."""
    offsets = arguments.offsets(arguments.positions("usv", usv), arguments.positions("auvs", auvs))
    weights = arguments.gains(gain, offsets.shape[:2]) ** 2
    dx, dy, z = np.moveaxis(offsets, -1, 0)
    return np.sum(link_information(dx, dy, z, weights, arguments.range_weight(range_noise)), axis=1)


def fisher_information(
    usv: ArrayLike, auvs: ArrayLike, gain: ArrayLike, range_noise: float | None = None
) -> np.ndarray:
    """The 2×2 Fisher information J, in 1/m².

        J = Σᵢ gainᵢ² · [I/Sᵢ² − (Sᵢ² + zᵢ²)·δᵢδᵢᵀ/Sᵢ⁶] + δᵢδᵢᵀ/(Sᵢ·range_noise)²

    δᵢ is the horizontal offset to AUV i, zᵢ its depth below the USV and Sᵢ its slant range.

    Args:
        usv: (x, y, depth) in metres, or [usvs, 3]. Information adds over USVs.
        auvs: [auvs, 3], each deeper than the USV.
        gain: K/σ, as one number, [auvs] or [usvs, auvs]. See `acoustic_gain`.
        range_noise: the standard deviation of a slant range in metres, or `None` for phases only.
    """
    xx, xy, yy = information_on_each(usv, auvs, gain, range_noise).sum(axis=1)
    return np.array([[xx, xy], [xy, yy]])


def error_bounds(
    usv: ArrayLike, auvs: ArrayLike, gain: ArrayLike, range_noise: float | None = None
) -> np.ndarray:
    """[auvs]: the least RMS horizontal error, in metres, of an unbiased fix on each AUV.

    The arguments are those of `fisher_information`.
    """
    return np.sqrt(variance_bound(*information_on_each(usv, auvs, gain, range_noise)))


def sum_of_bounds(
    usv: ArrayLike, auvs: ArrayLike, gain: ArrayLike, range_noise: float | None = None
) -> float:
    """The default placement objective, to be minimised: Σ `error_bounds`², in m²."""
    return float(np.sum(error_bounds(usv, auvs, gain, range_noise) ** 2))


def log_det(
    usv: ArrayLike, auvs: ArrayLike, gain: ArrayLike, range_noise: float | None = None
) -> float:
    """The paper's placement objective, to be maximised: log det `fisher_information`."""
    total = information_on_each(usv, auvs, gain, range_noise).sum(axis=1)
    return float(np.log(determinant(*total)))
