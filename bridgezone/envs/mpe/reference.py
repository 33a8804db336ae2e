"""simple_reference_v3: each of two agents sees the goal that the other must reach."""

import math
from typing import Any

import numpy as np
from numba import njit

from bridgezone.envs.mpe.config import ReferenceConfig
from bridgezone.envs.mpe.particles import Kind, ParticleEnv
from bridgezone.envs.mpe.physics import MOVES, squared_distance, write_bearings
from bridgezone.envs.protocol import ByRole


class Reference(ParticleEnv):
    def __init__(self, copies: int, *, mute: bool = False, **options: Any) -> None:
        config = ReferenceConfig(**options)
        kind = Kind("agent", agents=2, channels=21, moves=MOVES, symbols=10)
        super().__init__(copies, config, [kind], np.where(np.eye(3), 0.75, 0.25), mute)
        self.local_ratio = float(config.local_ratio)

    def rewards(self) -> np.ndarray:
        rewards = np.empty((self.copies, 2))
        _reward(self.positions, self.landmarks, self.goals, self.local_ratio, rewards)
        return rewards

    def observations(self) -> tuple[ByRole, np.ndarray]:
        seen = np.empty((self.copies, 2, 21), np.float32)
        world = (self.positions, self.velocities, self.messages, self.landmarks, self.goals)
        _observe(*world, self.colors, seen)
        return {"agent": seen}, seen.reshape(self.copies, -1)

    def agent_colors(self, copy: int) -> np.ndarray:
        return self.colors[self.goals[copy, ::-1]] + 0.2


@njit(cache=True)
def _reward(
    positions: np.ndarray,
    landmarks: np.ndarray,
    goals: np.ndarray,
    local_ratio: float,
    out: np.ndarray,
) -> None:
    for env in range(len(out)):
        for agent in range(2):
            goal = goals[env, agent]
            out[env, agent] = -math.sqrt(
                squared_distance(positions, 1 - agent, landmarks, goal, env)
            )
        team = (out[env, 0] + out[env, 1]) / 2
        for agent in range(2):
            out[env, agent] = team * (1 - local_ratio) + out[env, agent] * local_ratio


@njit(cache=True)
def _observe(
    positions: np.ndarray,
    velocities: np.ndarray,
    messages: np.ndarray,
    landmarks: np.ndarray,
    goals: np.ndarray,
    colors: np.ndarray,
    out: np.ndarray,
) -> None:
    """Velocity, landmarks, the colour of the other's goal, the other's message."""
    rows = out.reshape(len(out), -1)
    for env in range(len(out)):
        for agent in range(2):
            for axis in range(2):
                out[env, agent, axis] = velocities[env, agent, axis]
            write_bearings(landmarks, positions, env, agent, -1, rows, agent * out.shape[2] + 2)
            for channel in range(3):
                out[env, agent, 8 + channel] = colors[goals[env, agent], channel]
            for symbol in range(10):
                out[env, agent, 11 + symbol] = messages[env, 1 - agent, symbol]
