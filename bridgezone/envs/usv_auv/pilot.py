"""A baseline that needs no training."""

import math

import numpy as np

from bridgezone.envs.protocol import ByRole
from bridgezone.envs.usv_auv.config import UsvAuvConfig
from bridgezone.envs.usv_auv.observations import (
    AUV_CHANNELS,
    CENTROID_SCALE,
    USV_CHANNELS,
    unsquash,
)
from bridgezone.errors import InputError

_TARGET = AUV_CHANNELS.index("target_direction_x")
_CENTROID = USV_CHANNELS.index("centroid_x")
_LEAST_LENGTH = 1e-6
"""An action of length 0 has no heading."""


class ScriptedPilot:
    """Each AUV heads straight for its target. A learned USV follows the centroid of its fixes.

    Args:
        config: the env's settings.
        speed: the AUVs' speed in m/s, held within each one's limits.
    """

    def __init__(self, config: UsvAuvConfig, speed: float) -> None:
        if not 0 < speed < math.inf:
            raise InputError(f"The pilot's speed must be positive and finite, not {speed}.")
        low, high = np.array(config.auv.min_speed), np.array(config.auv.max_speed)
        lengths = (speed - low) / np.maximum(high - low, 1e-9)
        self._lengths = lengths.clip(_LEAST_LENGTH, 1)[:, None]
        self._usv_reach = np.array(config.usv.max_speed)[:, None] * config.time_step
        self._centroid_scale = CENTROID_SCALE * max(config.area)

    def act(self, observations: ByRole) -> ByRole:
        """float32 [envs, the role's agents, 2], from [envs, the role's agents, channels]."""
        actions = {}
        if "usv" in observations:
            squashed = observations["usv"][..., _CENTROID : _CENTROID + 2]
            steps = unsquash(squashed, self._centroid_scale) / self._usv_reach
            actions["usv"] = steps / np.maximum(np.linalg.norm(steps, axis=-1, keepdims=True), 1)
        if "auv" in observations:
            actions["auv"] = observations["auv"][..., _TARGET : _TARGET + 2] * self._lengths
        return {role: action.astype(np.float32) for role, action in actions.items()}
