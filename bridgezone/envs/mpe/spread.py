"""simple_spread_v4: N agents cover N landmarks without colliding."""

import math
from typing import Any

import numpy as np
from numba import njit

from bridgezone.envs.mpe.config import SpreadConfig
from bridgezone.envs.mpe.particles import Kind, ParticleEnv
from bridgezone.envs.mpe.physics import MOVES, squared_distance, write_bearings
from bridgezone.envs.protocol import ByRole


class Spread(ParticleEnv):
    agent_radius = 0.15
    collides = True

    def __init__(self, copies: int, *, mute: bool = False, **options: Any) -> None:
        config = SpreadConfig(**options)
        kind = Kind("agent", agents=config.N, channels=6 * config.N, moves=MOVES, symbols=0)
        super().__init__(copies, config, [kind], np.full((config.N, 3), 0.25), mute)
        self.local_ratio = float(config.local_ratio)

    def rewards(self) -> np.ndarray:
        rewards = np.empty(self.goals.shape)
        _reward(self.positions, self.landmarks, 2 * self.agent_radius, self.local_ratio, rewards)
        return rewards

    def observations(self) -> tuple[ByRole, np.ndarray]:
        seen = np.zeros((*self.goals.shape, self.kinds[0].channels), np.float32)
        _observe(self.positions, self.velocities, self.landmarks, seen)
        return {"agent": seen}, seen.reshape(self.copies, -1)


@njit(cache=True)
def _reward(
    positions: np.ndarray,
    landmarks: np.ndarray,
    diameter: float,
    local_ratio: float,
    out: np.ndarray,
) -> None:
    envs, agents = out.shape
    for env in range(envs):
        team = 0.0
        for landmark in range(agents):
            nearest = math.inf
            for agent in range(agents):
                nearest = min(nearest, squared_distance(positions, agent, landmarks, landmark, env))
            team -= math.sqrt(nearest)
        for agent in range(agents):
            collisions = 0
            for other in range(agents):
                distance = math.sqrt(squared_distance(positions, agent, positions, other, env))
                collisions += other != agent and distance < diameter
            out[env, agent] = team * (1 - local_ratio) - collisions * local_ratio


@njit(cache=True)
def _observe(
    positions: np.ndarray, velocities: np.ndarray, landmarks: np.ndarray, out: np.ndarray
) -> None:
    """Velocity, position, landmarks, the other agents. Their messages, last, stay zero."""
    envs, agents, channels = out.shape
    rows = out.reshape(envs, -1)
    for env in range(envs):
        for agent in range(agents):
            for axis in range(2):
                out[env, agent, axis] = velocities[env, agent, axis]
                out[env, agent, 2 + axis] = positions[env, agent, axis]
            first = agent * channels + 4
            write_bearings(landmarks, positions, env, agent, -1, rows, first)
            write_bearings(positions, positions, env, agent, agent, rows, first + 2 * agents)
