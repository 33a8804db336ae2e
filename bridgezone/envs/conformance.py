"""Checks a user's batched env against the protocol, before wrong arrays broadcast in silence."""

from typing import Any

import numpy as np
from gymnasium import spaces

from bridgezone.envs.protocol import BatchedEnv, Outcome, Role, View
from bridgezone.envs.random_actions import random_actions
from bridgezone.errors import InputError


def check_batched(env: BatchedEnv, name: str) -> None:
    """Resets `env` and takes one step."""
    try:
        roles = getattr(env, "roles", None)
        if not roles or not all(isinstance(role, Role) for role in roles):
            raise InputError("it must set `roles` to a tuple of Role")
        if not isinstance(getattr(env, "copies", None), int):
            raise InputError("it must set `copies` to its first argument")
        view = _checked_view(env, env.reset(range(env.copies)))
        outcome = env.advance(random_actions(roles, view, np.random.default_rng(0)))
        if not isinstance(outcome, Outcome):
            raise InputError(f"advance() returned {type(outcome).__name__}, not an Outcome")
        agents = (env.copies, len(env.agents))
        _check("rewards", outcome.rewards, agents, np.number)
        _check("terminated", outcome.terminated, agents, np.bool_)
        _check("truncated", outcome.truncated, agents, np.bool_)
        _check("done", outcome.done, agents[:1], np.bool_)
        for metric, values in outcome.metrics.items():
            _check(f"metrics[{metric!r}]", values, agents[:1], np.generic)
        _checked_view(env, env.observe())
    except InputError as error:
        raise InputError(f"{name}: {str(error).rstrip('.')}.") from error


def _checked_view(env: BatchedEnv, view: Any) -> View:
    if not isinstance(view, View):
        raise InputError(f"observe() returned {type(view).__name__}, not a View")
    _check("alive", view.alive, (env.copies, len(env.agents)), np.bool_)
    _check("acting", view.acting, view.alive.shape, np.bool_)
    for role in env.roles:
        key, rows = role.name, (env.copies, len(role.agents))
        seen = view.observations.get(key)
        _check(f"observations[{key!r}]", seen, (*rows, role.channels), np.float32)
        if key in view.action_masks:
            shape = (*rows, spaces.flatdim(role.action_space))
            _check(f"action_masks[{key!r}]", view.action_masks[key], shape, np.bool_)
    return view


def _check(field: str, array: Any, shape: tuple[int, ...], kind: type) -> None:
    is_array = isinstance(array, np.ndarray)
    if not (is_array and array.shape == shape and np.issubdtype(array.dtype, kind)):
        given = f"{array.dtype} {list(array.shape)}" if is_array else type(array).__name__
        raise InputError(f"{field} is {given}, and must be a {kind.__name__} array {list(shape)}")
