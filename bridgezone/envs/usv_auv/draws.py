"""Random numbers inside kernels: SplitMix64, whose state is one field of the episode's record.

The copy's own stream seeds it at each restart. Calling that stream at every step would cost more
than the step.
"""

import math

import numpy as np

from bridgezone.envs.usv_auv.compiled import kernel
from bridgezone.envs.usv_auv.world import Record


@kernel
def uniform(episode: Record) -> float:
    """In [0, 1)."""
    episode.random += np.uint64(0x9E3779B97F4A7C15)
    bits = episode.random
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@kernel
def normal_pair(episode: Record) -> tuple[float, float]:
    """Two independent standard normals, by Box and Muller's transform."""
    radius = math.sqrt(-2 * math.log(1 - uniform(episode)))
    angle = 2 * math.pi * uniform(episode)
    return radius * math.cos(angle), radius * math.sin(angle)


@kernel
def poisson(episode: Record, mean: float) -> int:
    """By inversion. The mean must be under 700, past which exp(−mean) underflows."""
    chance = math.exp(-mean)
    left = uniform(episode) - chance
    count = 0
    while left > 0 and chance > 0:
        count += 1
        chance *= mean / count
        left -= chance
    return count
