"""USBL positioning: an array reads a beacon's direction from two phase differences (Eq. 7).

The phases are K·δ/S plus noise of σ = SNR^(−1/2), where K = 2π·frequency·spacing/sound speed, δ is
the horizontal offset and S the slant range. The beacon's depth is known.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bridgezone.envs.usv_auv import arguments
from bridgezone.envs.usv_auv.acoustics import absorption, received, source_snr
from bridgezone.envs.usv_auv.compiled import kernel
from bridgezone.envs.usv_auv.config import SeaConfig, UsblConfig
from bridgezone.envs.usv_auv.feasibility import check_aliasing
from bridgezone.errors import InputError

MAX_SINE = 0.9999
"""Noise can push the sine of the angle from the vertical past 1. This caps a fix at 71 depths."""


def phase_scale(frequency: Any, usbl: UsblConfig, sea: SeaConfig) -> Any:
    """K, in radians."""
    return 2 * math.pi * frequency * usbl.spacing / sea.sound_speed


def beacon_strength(frequency: Any, usbl: UsblConfig, sea: SeaConfig) -> Any:
    """(K/σ)² at 1 m from the beacon."""
    snr = source_snr(usbl.source_level, frequency, usbl.bandwidth, sea)
    return phase_scale(frequency, usbl, sea) ** 2 * snr


@kernel
def estimate_offset(
    east: float, north: float, z: float, slant: float, phase_weight: float, range_weight: float
) -> tuple[float, float]:
    """The most likely horizontal offset, from the phases over K and, if it has weight, a range."""
    sine = math.sqrt(east * east + north * north)
    if sine == 0:
        return 0.0, 0.0
    capped = min(sine, MAX_SINE)
    if range_weight == 0:
        radius = z * capped / math.sqrt(1 - capped * capped)
    else:
        # The phases alone give the bearing. Gauss–Newton fits the radius to both measurements.
        radius = capped * max(slant, z)
        for _ in range(3):
            fitted = math.sqrt(radius * radius + z * z)
            sine_slope, slant_slope = z * z / (fitted * fitted * fitted), radius / fitted
            pull = phase_weight * sine_slope * (sine - radius / fitted)
            pull += range_weight * slant_slope * (slant - fitted)
            stiffness = phase_weight * sine_slope**2 + range_weight * slant_slope**2
            radius = max(radius + pull / stiffness, 0.0)
    return radius * east / sine, radius * north / sine


def acoustic_gain(
    slant_range: ArrayLike,
    frequency: ArrayLike = 15_000.0,
    usbl: UsblConfig = UsblConfig(),  # noqa: B008
    sea: SeaConfig = SeaConfig(),  # noqa: B008
) -> np.ndarray:
    """K/σ, the `gain` of the other functions, by the sonar equation.

    Args:
        slant_range: metres. It broadcasts with `frequency`.
        frequency: Hz.
        usbl: gives the source level, the bandwidth and the array's spacing.
        sea: gives the sound speed and the ambient noise.
    """
    ranges = arguments.positive("slant_range", slant_range)
    hertz = arguments.positive("frequency", frequency)
    check_aliasing(usbl.spacing, hertz.max(initial=1.0), sea.sound_speed)
    try:
        return np.sqrt(received(beacon_strength(hertz, usbl, sea), absorption(hertz), ranges))
    except ValueError as error:
        raise InputError(
            f"slant_range {ranges.shape} and frequency {hertz.shape} do not broadcast."
        ) from error


def estimate_position(
    usv: ArrayLike,
    depth: float,
    phases: ArrayLike,
    frequency: float = 15_000.0,
    slant_range: ArrayLike | None = None,
    usbl: UsblConfig = UsblConfig(),  # noqa: B008
    sea: SeaConfig = SeaConfig(),  # noqa: B008
) -> np.ndarray:
    """[..., 2]: the maximum-likelihood (x, y) of a beacon. It is finite whatever the noise.

    Args:
        usv: the array's (x, y, depth) in metres.
        depth: the beacon's, in metres.
        phases: [..., 2], the phase differences along x and y in radians.
        frequency: the beacon's, in Hz.
        slant_range: [...], measured ranges in metres. They need `usbl.range_noise`.
        usbl, sea: as for `acoustic_gain`.
    """
    origin = arguments.position("usv", usv)
    z = arguments.number("depth", arguments.finite("depth", depth)) - origin[2]
    if z <= 0:
        raise InputError("The beacon must be deeper than the USV. Depth counts downward.")
    hertz = arguments.number("frequency", arguments.positive("frequency", frequency))
    sines = arguments.finite("phases", phases) / phase_scale(hertz, usbl, sea)
    if sines.shape[-1:] != (2,):
        raise InputError(f"phases must have shape [..., 2], not {sines.shape}.")
    if (slant_range is None) != (usbl.range_noise is None):
        raise InputError("Give both slant_range and usbl.range_noise, or neither.")
    shape = sines.shape[:-1]
    ranges = arguments.finite(
        "slant_range", np.zeros(shape) if slant_range is None else slant_range
    )
    if ranges.shape != shape:
        raise InputError(f"slant_range must have shape {shape}, not {ranges.shape}.")
    weights = acoustic_gain(np.maximum(ranges, z), hertz, usbl, sea) ** 2
    range_weight = arguments.range_weight(usbl.range_noise)
    fixes = [
        estimate_offset(east, north, z, slant, weight, range_weight)
        for (east, north), slant, weight in zip(
            sines.reshape(-1, 2), ranges.flat, weights.flat, strict=True
        )
    ]
    return origin[:2] + np.reshape(fixes, sines.shape)
