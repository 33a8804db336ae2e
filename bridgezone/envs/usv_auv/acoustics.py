"""The sonar equation. Frequencies are in Hz, distances in metres and levels in dB re 1 µPa."""

import math
from typing import Any

import numpy as np

from bridgezone.envs.usv_auv.compiled import formula
from bridgezone.envs.usv_auv.config import SeaConfig


def absorption(frequency: Any) -> Any:
    """Thorp's formula, in dB/km."""
    squared = (frequency / 1000) ** 2
    relaxation = 0.11 * squared / (1 + squared) + 44 * squared / (4100 + squared)
    return relaxation + 2.75e-4 * squared + 0.003


def noise_density(frequency: Any, sea: SeaConfig) -> Any:
    """Turbulence, shipping, wind and thermal noise together, in dB/Hz."""
    khz = frequency / 1000
    decades = np.log10(khz)
    levels = [
        17 - 30 * decades,
        40 + 20 * (sea.shipping - 0.5) + 26 * decades - 60 * np.log10(khz + 0.03),
        50 + 7.5 * math.sqrt(sea.wind) + 20 * decades - 40 * np.log10(khz + 0.4),
        -15 + 20 * decades,
    ]
    return 10 * np.log10(sum(10 ** (level / 10) for level in levels))


def source_snr(source_level: float, frequency: Any, bandwidth: float, sea: SeaConfig) -> Any:
    """The signal's power over the noise's, 1 m from the source."""
    return 10 ** ((source_level - noise_density(frequency, sea)) / 10) / bandwidth


@formula
def received(power: Any, db_per_km: Any, distance: Any) -> Any:
    """What is left of a power, given at 1 m, after spherical spreading and absorption."""
    return power / distance**2 * np.exp(-math.log(10) / 10_000 * db_per_km * distance)


@formula
def capacity(snr: float, bandwidth: float) -> float:
    """Shannon's, in bit/s."""
    return bandwidth * math.log1p(snr) / math.log(2)
