"""Scripted players for the three MPE tasks. They read every agent's observation, and say nothing.

They show what a team scores when nothing is hidden from it. They are good, not optimal.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment

from bridgezone.envs import ids
from bridgezone.envs.mpe.physics import DAMPING, MOVES, THRUST, TIME_STEP
from bridgezone.envs.protocol import ByRole

_DIRECTIONS = np.array([[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]])
_LOOKAHEAD = 0.15
"""Seconds. An agent steers so that its new velocity would take it to its target in this time."""


def speaker_listener(observations: ByRole, continuous: bool) -> ByRole:
    colours, seen = observations["speaker"], observations["listener"]
    offsets = _offsets(seen[..., 2:8], colours.argmax(-1))
    silence = np.zeros_like(colours) if continuous else np.zeros(colours.shape[:2], np.int64)
    return {"speaker": silence, "listener": _steer(offsets, seen[..., :2], continuous)}


def reference(observations: ByRole, continuous: bool) -> ByRole:
    seen = observations["agent"]
    goals = seen[:, ::-1, 8:11].argmax(-1)  # Each sees the other's.
    moves = _steer(_offsets(seen[..., 2:8], goals), seen[..., :2], continuous)
    return {"agent": np.pad(moves, [(0, 0), (0, 0), (0, 10)]) if continuous else moves}


def spread(observations: ByRole, continuous: bool) -> ByRole:
    """Agents take the landmarks that make their total distance least. Nobody gives way."""
    seen = observations["agent"]
    landmarks = seen[..., 4 : 4 + 2 * seen.shape[1]]
    distances = np.hypot(landmarks[..., ::2], landmarks[..., 1::2])
    goals = np.array([linear_sum_assignment(each)[1] for each in distances])
    return {"agent": _steer(_offsets(landmarks, goals), seen[..., :2], continuous)}


PILOTS: dict[str, Callable[[ByRole, bool], ByRole]] = {
    ids.SPEAKER_LISTENER: speaker_listener,
    ids.REFERENCE: reference,
    ids.SPREAD: spread,
}


def _offsets(landmarks: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """[envs, agents, 2], from the x and y of every landmark as each agent sees it."""
    return np.take_along_axis(landmarks, 2 * goals[..., None] + [0, 1], -1)


def _steer(offsets: np.ndarray, velocities: np.ndarray, continuous: bool) -> np.ndarray:
    # This step's motion is already decided, so the thrust acts from the next position.
    wanted = (offsets - velocities * TIME_STEP) / _LOOKAHEAD
    thrust = (wanted - velocities * (1 - DAMPING)) / (THRUST * TIME_STEP)
    strengths = thrust @ _DIRECTIONS.T
    if continuous:
        return strengths.clip(0, 1).astype(np.float32)
    # A move is all or nothing, so it helps only if more than half of it is wanted.
    return (strengths - 0.5 * (np.arange(MOVES) > 0)).argmax(-1)
