"""Between a PettingZoo agent's actions and masks, and the flat ones of its role."""

from typing import Any

import numpy as np
from gymnasium import spaces

from bridgezone.envs.protocol import ActionSpace
from bridgezone.errors import InputError


def flat_action_space(space: spaces.Space) -> ActionSpace:
    """The space of the actions that `to_env_action` takes."""
    if isinstance(space, spaces.Discrete):
        return spaces.Discrete(int(space.n))
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return spaces.MultiDiscrete(_counts(space).ravel())
    if isinstance(space, spaces.Box):
        low, high = (bound.astype(np.float32).ravel() for bound in (space.low, space.high))
        return spaces.Box(low, high, dtype=np.float32)
    raise InputError(
        f"The action space {space} is not supported. "
        "Use Discrete, MultiDiscrete, MultiBinary or Box."
    )


def to_env_action(space: spaces.Space, action: Any) -> Any:
    """A role's flat action as a member of the agent's `space`. Box actions are clipped to it."""
    if isinstance(space, spaces.Discrete):
        if not 0 <= action < int(space.n) or action != int(action):
            raise InputError(f"The action {action} is not one of 0 to {int(space.n) - 1}.")
        return int(action) + int(space.start)
    assert isinstance(space, spaces.Box | spaces.MultiDiscrete | spaces.MultiBinary)
    values = np.asarray(action)
    if values.size != np.prod(space.shape) or not np.isfinite(values).all():
        raise InputError(f"The action {action} is not finite, or does not fit {space}.")
    values = values.reshape(space.shape)
    if isinstance(space, spaces.Box):
        values = values.clip(space.low, space.high)
        return np.asarray(values if space.low.dtype.kind == "f" else np.rint(values), space.dtype)
    if ((values < 0) | (values >= _counts(space)) | (values % 1 != 0)).any():
        raise InputError(f"The action {action} does not fit {space}.")
    return np.asarray(values + getattr(space, "start", 0), space.dtype)


def entry_masks(space: spaces.MultiDiscrete, masks: np.ndarray) -> list[np.ndarray]:
    """Views of the masks that lie side by side along the last axis."""
    return np.split(masks, np.cumsum(space.nvec)[:-1], axis=-1)


def flat_mask(space: ActionSpace, mask: Any) -> np.ndarray:
    """bool [actions], from an env's mask. A MultiDiscrete's may be flat, or one for each entry."""
    flat = _joined(mask) if isinstance(space, spaces.MultiDiscrete) else np.asarray(mask, bool)
    if flat.shape != (size := spaces.flatdim(space),):
        raise InputError(f"The action mask has shape {flat.shape}, not {(size,)}.")
    if isinstance(space, spaces.MultiDiscrete) and flat.any():
        for entry in entry_masks(space, flat):
            entry[0] |= not entry.any()  # As gymnasium samples an entry that has no legal value.
    return flat


def natural_mask(space: ActionSpace, mask: np.ndarray) -> Any:
    """In the form that `space.sample` takes."""
    mask = mask.astype(np.int8)
    return tuple(entry_masks(space, mask)) if isinstance(space, spaces.MultiDiscrete) else mask


def _counts(space: spaces.MultiDiscrete | spaces.MultiBinary) -> np.ndarray:
    return space.nvec if isinstance(space, spaces.MultiDiscrete) else np.full(space.shape, 2)


def _joined(mask: Any) -> np.ndarray:
    if isinstance(mask, list | tuple) and mask:
        return np.concatenate([_joined(part) for part in mask])
    return np.array(mask, bool).ravel()
