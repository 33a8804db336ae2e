"""A PettingZoo env's `state()`, as numbers that a critic can read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from bridgezone.envs.observations import Flattener
from bridgezone.errors import InputError

THUMBNAIL = 32
"""The longest side of a state that is an image."""
MOST_VALUES = 16_384


class StateReader:
    def __init__(self, flattener: Flattener) -> None:
        self._flattener = flattener
        self._scale = np.ones(flattener.space.shape, np.float32)
        if flattener.parts:
            scales = [1 / 255 if part.kind == "image" else 1 for part in flattener.parts]
            self._scale *= np.repeat(scales, [part.size for part in flattener.parts])

    def __call__(self, envs: Sequence[ParallelEnv | AECEnv], steps: Sequence[int]) -> np.ndarray:
        states = np.empty((len(envs), len(self._scale)), np.float32)
        for env, row, step in zip(envs, states, steps, strict=True):
            state = env.state()
            try:
                self._flattener.write(state, row)
                if not np.isfinite(row).all():
                    raise InputError("It holds NaN or infinity.")
            except InputError as error:
                raise InputError(f"The state(), at step {step} of an episode: {error}") from error
        return states * self._scale


def state_reader(env: ParallelEnv | AECEnv) -> StateReader | None:
    """For an env that has been reset. None if it has no state of a fixed and moderate size."""
    try:
        state = env.state()
    except NotImplementedError:
        return None
    space = _space_of(state, getattr(env, "state_space", None))
    try:
        flattener = Flattener(space, THUMBNAIL)
    except InputError:
        return None
    has_text = any(part.kind == "text" for part in flattener.parts)
    return None if has_text or flattener.space.low.size > MOST_VALUES else StateReader(flattener)


def _space_of(state: Any, declared: Any) -> Any:
    """The state itself decides where it can: wrappers pass on a `state_space` that may be stale."""
    if not isinstance(state, np.ndarray | list) or not isinstance(declared, spaces.Box | None):
        return declared
    state = np.asarray(state)
    if state.dtype.kind not in "biuf":
        return None
    if state.dtype == np.uint8:
        return spaces.Box(0, 255, state.shape, np.uint8)
    fits = declared is not None and declared.shape == state.shape
    return declared if fits else spaces.Box(-np.inf, np.inf, state.shape)
