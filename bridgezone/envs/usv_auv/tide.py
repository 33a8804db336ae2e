"""The tide: a standing wave in shallow water, with its crest at the coast x = 0."""

import math

from bridgezone.envs.usv_auv.compiled import formula

GRAVITY = 9.81


@formula
def tide_height(
    x: float, time: float, phase: float, amplitude: float, period: float, water_depth: float
) -> float:
    """Metres above mean sea level. It solves ∂²η/∂t² = g·depth·∂²η/∂x² exactly."""
    frequency = 2 * math.pi / period
    wavenumber = frequency / math.sqrt(GRAVITY * water_depth)
    return amplitude * math.cos(wavenumber * x) * math.cos(frequency * time + phase)
