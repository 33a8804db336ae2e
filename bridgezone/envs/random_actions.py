"""Uniformly random legal actions."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from bridgezone.envs.actions import entry_masks
from bridgezone.envs.protocol import ByRole, Role, View


def random_actions(roles: Sequence[Role], view: View, generator: np.random.Generator) -> ByRole:
    """For every slot, acting or not: [envs, agents], with a last axis unless they are Discrete.

    An entry of a Box with no bounds is normal, and one with a single bound is half-normal from it.
    """
    actions = {}
    for role in roles:
        space, shape = role.action_space, (len(view.alive), len(role.agents))
        if isinstance(space, spaces.Box):
            actions[role.name] = _in_box(space, (*shape, *space.shape), generator)
        elif isinstance(space, spaces.MultiDiscrete):
            draws = generator.random((*shape, spaces.flatdim(space)))
            draws = np.where(view.action_masks.get(role.name, True), draws, -1)
            actions[role.name] = np.stack([x.argmax(-1) for x in entry_masks(space, draws)], -1)
        elif (mask := view.action_masks.get(role.name)) is not None:
            actions[role.name] = np.where(mask, generator.random(mask.shape), -1).argmax(-1)
        else:
            actions[role.name] = generator.integers(spaces.flatdim(space), size=shape)
    return actions


def _in_box(box: spaces.Box, shape: tuple[int, ...], generator: np.random.Generator) -> np.ndarray:
    below, above = np.isfinite(box.low), np.isfinite(box.high)
    low, high = (
        np.nan_to_num(bound.astype(float), posinf=0, neginf=0) for bound in (box.low, box.high)
    )
    values = low + (high - low) * generator.random(shape)
    if not (bounded := below & above).all():
        normal = generator.standard_normal(shape)
        choices = [values, low + abs(normal), high - abs(normal)]
        values = np.select([bounded, below, above], choices, normal)
    return values.astype(np.float32)
