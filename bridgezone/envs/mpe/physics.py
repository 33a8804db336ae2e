"""The particle world that the twins share. The constants are mpe2's."""

import math

import numpy as np
from numba import njit

TIME_STEP = 0.1
DAMPING = 0.25
THRUST = 5.0
CONTACT_FORCE = 100.0
CONTACT_MARGIN = 1e-3
MOVES = 5
"""Stay, left, right, down, up."""


@njit(cache=True)
def read_discrete(
    actions: np.ndarray, first: int, moves: int, symbols: int, forces: np.ndarray, said: np.ndarray
) -> int:
    """Turn one role's actions, each `move + moves * symbol`, into forces and messages.

    Returns the index in the role of an agent whose action is out of range, or -1.
    """
    for env in range(actions.shape[0]):
        for index in range(actions.shape[1]):
            action, slot = actions[env, index], first + index
            if not 0 <= action < (moves or 1) * (symbols or 1):
                return index
            if moves:
                move = action % moves
                action //= moves
                forces[env, slot, 0] = THRUST * ((move == 2) - (move == 1))
                forces[env, slot, 1] = THRUST * ((move == 4) - (move == 3))
            for symbol in range(symbols):
                said[env, slot, symbol] = symbol == action
    return -1


@njit(cache=True)
def read_continuous(
    actions: np.ndarray, first: int, moves: int, symbols: int, forces: np.ndarray, said: np.ndarray
) -> int:
    """The same for actions in [0, 1]: a strength for each move, then one for each symbol."""
    for env in range(actions.shape[0]):
        for index in range(actions.shape[1]):
            slot = first + index
            for entry in range(moves + symbols):
                if not 0 <= actions[env, index, entry] <= 1:
                    return index
            if moves:
                forces[env, slot, 0] = THRUST * (actions[env, index, 2] - actions[env, index, 1])
                forces[env, slot, 1] = THRUST * (actions[env, index, 4] - actions[env, index, 3])
            for symbol in range(symbols):
                said[env, slot, symbol] = actions[env, index, moves + symbol]
    return -1


@njit(cache=True)
def squared_distance(a: np.ndarray, i: int, b: np.ndarray, j: int, env: int) -> float:
    """From point `i` of `a` to point `j` of `b`, both [envs, points, 2]."""
    x, y = a[env, i, 0] - b[env, j, 0], a[env, i, 1] - b[env, j, 1]
    return x * x + y * y


@njit(cache=True)
def add_contacts(positions: np.ndarray, diameter: float, forces: np.ndarray) -> None:
    """Push overlapping agents apart, by a softplus of the overlap."""
    for env in range(positions.shape[0]):
        for a in range(positions.shape[1]):
            for b in range(a):
                distance = math.sqrt(squared_distance(positions, a, positions, b, env))
                overlap = (diameter - distance) / CONTACT_MARGIN
                # Below -50 the force is under 1e-22. Coincident agents have no direction.
                if overlap < -50 or distance == 0:
                    continue
                depth = CONTACT_MARGIN * (max(overlap, 0.0) + math.log1p(math.exp(-abs(overlap))))
                for axis in range(2):
                    apart = positions[env, a, axis] - positions[env, b, axis]
                    push = CONTACT_FORCE * apart / distance * depth
                    forces[env, a, axis] += push
                    forces[env, b, axis] -= push


@njit(cache=True)
def integrate(positions: np.ndarray, velocities: np.ndarray, forces: np.ndarray) -> None:
    """Move with the old velocity, then update it."""
    for env in range(positions.shape[0]):
        for agent in range(positions.shape[1]):
            for axis in range(2):
                velocity = velocities[env, agent, axis]
                positions[env, agent, axis] += velocity * TIME_STEP
                gain = forces[env, agent, axis] * TIME_STEP
                velocities[env, agent, axis] = velocity * (1 - DAMPING) + gain


@njit(cache=True, inline="always")
def write_bearings(
    points: np.ndarray,
    positions: np.ndarray,
    env: int,
    agent: int,
    skip: int,
    out: np.ndarray,
    channel: int,
) -> None:
    """From `channel` on in the env's row: the x and y of each point but `skip`, from the agent."""
    for point in range(points.shape[1]):
        if point != skip:
            out[env, channel] = points[env, point, 0] - positions[env, agent, 0]
            out[env, channel + 1] = points[env, point, 1] - positions[env, agent, 1]
            channel += 2
