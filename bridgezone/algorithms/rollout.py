"""Experience as arrays: what a runner hands to a learner."""

from typing import NamedTuple

import numpy as np
from numba import njit

from bridgezone.envs.protocol import ByRole
from bridgezone.models.features import Frames, concatenate, take

NO_TRANSITION = -1


class Rollout(NamedTuple):
    """A transition runs from one decision of an agent to its next, or to the agent's end.

    The `steps` axis is [time, env] flattened, so each copy's steps are in order. Steps that begin
    no transition are left out.
    """

    frames: Frames
    """Every observation, once."""
    origin: np.ndarray
    """int [steps]: the frame in which the decisions were made."""
    copies: np.ndarray
    """int [steps]: a number for the copy of the env."""
    following: np.ndarray
    """int [steps, agents]: the frame in which the transition ends, or NO_TRANSITION."""
    actions: ByRole
    """[steps, the role's agents, …]."""
    log_probs: np.ndarray
    """float32 [steps, agents]."""
    rewards: np.ndarray
    """float32 [steps, agents]: summed over the transition."""
    terminated: np.ndarray
    """bool [steps, agents]: nothing follows. After a time limit something does, so it is false."""


def join(rollouts: list[Rollout]) -> Rollout:
    """Several runners' rollouts as one."""
    if len(rollouts) == 1:
        return rollouts[0]
    shifts = np.cumsum([0] + [len(rollout.frames["alive"]) for rollout in rollouts[:-1]])
    shifted = list(zip(rollouts, shifts, strict=True))
    return Rollout(
        frames=concatenate([r.frames for r in rollouts]),
        origin=np.concatenate([r.origin + shift for r, shift in shifted]),
        copies=np.concatenate([r.copies * len(rollouts) + i for i, r in enumerate(rollouts)]),
        following=np.concatenate(
            [r.following + shift * (r.following >= 0) for r, shift in shifted]
        ),
        actions=concatenate([r.actions for r in rollouts]),
        log_probs=np.concatenate([r.log_probs for r in rollouts]),
        rewards=np.concatenate([r.rewards for r in rollouts]),
        terminated=np.concatenate([r.terminated for r in rollouts]),
    )


def without_idle_steps(rollout: Rollout) -> Rollout:
    """Drop the steps that begin no transition, and the frames that nothing then refers to."""
    made = rollout.following != NO_TRANSITION
    if made.all() or len(steps := np.flatnonzero(made.any(1))) == len(made):
        return rollout
    # The last frame stays in any case, so that there always is one.
    last = [len(rollout.frames["alive"]) - 1]
    frames = np.unique(np.concatenate([rollout.origin[steps], rollout.following[made], last]))
    following = np.where(made, frames.searchsorted(rollout.following), NO_TRANSITION)
    return Rollout(
        frames=take(rollout.frames, frames),
        origin=frames.searchsorted(rollout.origin[steps]),
        copies=rollout.copies[steps],
        following=following[steps],
        actions=take(rollout.actions, steps),
        log_probs=rollout.log_probs[steps],
        rewards=rollout.rewards[steps],
        terminated=rollout.terminated[steps],
    )


@njit(cache=True)
def link(
    acted: np.ndarray,
    closes: np.ndarray,
    after: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each decision's last frame, summed reward and termination, all [time, env, agent].

    `closes` marks the steps after which an agent decides again or has ended. `after` [time, env]
    is the frame just after each step. A decision that is still open gets NO_TRANSITION.
    """
    times, envs, agents = acted.shape
    following = np.full(acted.shape, NO_TRANSITION, np.int64)
    sums = np.zeros(acted.shape, np.float32)
    ends = np.zeros(acted.shape, np.bool_)
    for env in range(envs):
        for agent in range(agents):
            frame, total, end = NO_TRANSITION, 0.0, False
            for time in range(times - 1, -1, -1):
                at = (time, env, agent)
                if closes[at]:
                    frame, total, end = after[time, env], 0.0, terminated[at]
                total += rewards[at]
                if acted[at]:
                    following[at], sums[at], ends[at] = frame, total, end
    return following, sums, ends
