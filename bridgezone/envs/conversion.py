"""Between a PettingZoo agent's own spaces and the flat ones of its role."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from gymnasium import spaces

from bridgezone.errors import InputError

MASK = "action_mask"
_LEAVES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def holds_mask(space: spaces.Space) -> bool:
    return isinstance(space, spaces.Dict) and MASK in space.spaces


def flat_observation_space(space: spaces.Space) -> spaces.Box:
    """The space of `to_channels`' channels."""
    leaves = [cast(spaces.Box, spaces.flatten_space(leaf)) for leaf in _leaves(space, top=True)]
    if not leaves:
        raise InputError(f"The observation space {space} holds nothing to observe.")
    low = np.concatenate([leaf.low for leaf in leaves], dtype=np.float32)
    high = np.concatenate([leaf.high for leaf in leaves], dtype=np.float32)
    return spaces.Box(low, high, dtype=np.float32)


def flat_action_space(space: spaces.Space) -> spaces.Discrete | spaces.Box:
    """The space of the actions that `to_env_action` takes."""
    if isinstance(space, spaces.Discrete):
        return spaces.Discrete(int(space.n))
    if isinstance(space, spaces.Box):
        low, high = (bound.astype(np.float32).ravel() for bound in (space.low, space.high))
        return spaces.Box(low, high, dtype=np.float32)
    raise InputError(f"The action space {space} is not supported. Use Discrete or Box.")


def to_channels(
    space: spaces.Space, observation: Any, info: Mapping[str, Any] | None = None
) -> tuple[np.ndarray, np.ndarray | None]:
    """One agent's float32 channels, in gymnasium's flat order, and its bool action mask or None.

    The mask comes from the observation or else the info, and is not among the channels.
    """
    try:
        channels = _flatten(space, observation, top=True)
        mask = observation[MASK] if holds_mask(space) else (info or {}).get(MASK)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        reason = str(error) if isinstance(error, InputError) else repr(error)
        raise InputError(f"The observation does not fit its space: {reason}.") from error
    if not np.isfinite(channels).all():
        raise InputError("The observation holds NaN or infinity.")
    return channels, None if mask is None else np.array(mask, bool)


def to_env_action(space: spaces.Space, action: Any) -> Any:
    """A role's flat action as a member of the agent's `space`. Box actions are clipped to it."""
    if isinstance(space, spaces.Discrete):
        if not 0 <= action < space.n or action != int(action):
            raise InputError(f"The action {action} is not one of 0 to {int(space.n) - 1}.")
        return int(action) + int(space.start)
    assert isinstance(space, spaces.Box)
    if np.size(action) != space.low.size or not np.isfinite(action).all():
        raise InputError(f"The action {action} is not finite, or does not fit {space}.")
    values = np.clip(np.reshape(action, space.shape), space.low, space.high)
    return np.asarray(values if space.low.dtype.kind == "f" else np.rint(values), space.dtype)


def _parts(space: spaces.Dict | spaces.Tuple, top: bool) -> list[tuple[Any, spaces.Space]]:
    parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
    return [(key, part) for key, part in parts if not (top and key == MASK)]


def _leaves(space: spaces.Space, top: bool = False) -> list[spaces.Space]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return [leaf for _, part in _parts(space, top) for leaf in _leaves(part)]
    if not isinstance(space, _LEAVES):
        raise InputError(
            f"The observation space {space} is not supported. "
            "Use Box, Discrete, MultiDiscrete or MultiBinary, alone or in a Dict or Tuple."
        )
    return [space]


def _flatten(space: spaces.Space, value: Any, top: bool = False) -> np.ndarray:
    """As `spaces.flatten`, which would accept a wrong shape and wrap a negative index."""
    if isinstance(space, spaces.Box):
        array = np.array(value, np.float32)
        if array.shape != space.shape:
            raise InputError(f"shape {array.shape} instead of {space.shape}")
        return array.ravel()
    if isinstance(space, spaces.Dict | spaces.Tuple):
        return np.concatenate([_flatten(part, value[key]) for key, part in _parts(space, top)])
    array = np.asarray(value)
    if not np.isfinite(array).all() or array.astype(space.dtype) not in space:
        raise InputError(f"{value!r} is not in {space}")
    return np.asarray(spaces.flatten(space, array.astype(space.dtype)), np.float32)
