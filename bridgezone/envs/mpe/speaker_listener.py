"""simple_speaker_listener_v4: the speaker sees the goal, and the listener must reach it."""

from typing import Any

import numpy as np
from numba import njit

from bridgezone.envs.mpe.config import SpeakerListenerConfig
from bridgezone.envs.mpe.particles import Kind, ParticleEnv
from bridgezone.envs.mpe.physics import MOVES, squared_distance, write_bearings
from bridgezone.envs.protocol import ByRole

SPEAKER, LISTENER = 0, 1


class SpeakerListener(ParticleEnv):
    agent_radius = 0.075

    def __init__(self, copies: int, *, mute: bool = False, **options: Any) -> None:
        kinds = [
            Kind("speaker", agents=1, channels=3, moves=0, symbols=3),
            Kind("listener", agents=1, channels=11, moves=MOVES, symbols=0),
        ]
        colors = np.where(np.eye(3), 0.65, 0.15)
        super().__init__(copies, SpeakerListenerConfig(**options), kinds, colors, mute)

    def rewards(self) -> np.ndarray:
        rewards = np.empty((self.copies, 2))
        _reward(self.positions, self.landmarks, self.goals, rewards)
        return rewards

    def observations(self) -> tuple[ByRole, np.ndarray]:
        state = np.empty((self.copies, 14), np.float32)
        world = (self.positions, self.velocities, self.messages, self.landmarks, self.goals)
        _observe(*world, self.colors, state)
        return {"speaker": state[:, None, :3].copy(), "listener": state[:, None, 3:].copy()}, state

    def agent_colors(self, copy: int) -> np.ndarray:
        return np.array([[0.25] * 3, self.colors[self.goals[copy, SPEAKER]] + 0.3])


@njit(cache=True)
def _reward(
    positions: np.ndarray, landmarks: np.ndarray, goals: np.ndarray, out: np.ndarray
) -> None:
    for env in range(len(out)):
        cost = squared_distance(positions, LISTENER, landmarks, goals[env, SPEAKER], env)
        out[env, SPEAKER] = out[env, LISTENER] = -cost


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
    """The speaker's goal colour, then the listener's velocity, landmarks and message."""
    for env in range(len(out)):
        for channel in range(3):
            out[env, channel] = colors[goals[env, SPEAKER], channel]
            out[env, 11 + channel] = messages[env, SPEAKER, channel]
        for axis in range(2):
            out[env, 3 + axis] = velocities[env, LISTENER, axis]
        write_bearings(landmarks, positions, env, LISTENER, -1, out, 5)
