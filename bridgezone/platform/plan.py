"""An experiment checked against its env, without torch or Ray."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from bridgezone.algorithms.config import FAMILIES, LearningConfig, ScriptedConfig, algorithm_names
from bridgezone.envs import registry
from bridgezone.envs.ids import USV_AUV
from bridgezone.envs.protocol import ActionSpace, Role
from bridgezone.errors import InputError, suggestion
from bridgezone.models.blueprint import Blueprint
from bridgezone.platform.config import Experiment


@dataclass(frozen=True)
class Plan:
    experiment: Experiment
    """With the env's id resolved to one version."""
    roles: tuple[Role, ...]
    backend: str
    """What training steps: a "batched" env, or copies of a "pettingzoo" one."""
    state_size: int
    """Of the env's global state. 0 if it has none, or if the algorithm reads none."""


def make_plan(experiment: Experiment) -> Plan:
    env = experiment.env.model_copy(update={"id": registry.resolve_id(experiment.env.id)})
    experiment = experiment.model_copy(update={"env": env})
    roles = roles_of(experiment)
    if isinstance(experiment.algorithm, ScriptedConfig):
        if env.id != USV_AUV or env.wrappers:
            raise InputError(f"algorithm.name=scripted pilots only {USV_AUV}, without wrappers.")
    else:
        _check_actions(experiment.algorithm, roles)
        _check_role_names(experiment, roles)
        if experiment.algorithm.mixes:
            # It refuses teams that cannot be mixed.
            for role in roles:
                blueprint_of(experiment, roles, 0).teammates(role.name)
    return Plan(
        experiment, roles, registry.backend(env, experiment.sharing), _state_size(experiment)
    )


def _state_size(experiment: Experiment) -> int:
    if not (isinstance(experiment.algorithm, LearningConfig) and experiment.algorithm.reads_state):
        return 0
    with closing(registry.make_env(experiment.env, experiment.sharing, 1, state=True)) as env:
        state = env.reset([0]).state
    return 0 if state is None else state.shape[1]


def roles_of(experiment: Experiment) -> tuple[Role, ...]:
    """Also resets the env once, so that a broken one fails here."""
    registry.check_env(experiment.env)
    with closing(registry.make_env(experiment.env, experiment.sharing, 1)) as env:
        env.reset([0])
        return env.roles


def blueprint_of(experiment: Experiment, roles: tuple[Role, ...], state_size: int) -> Blueprint:
    algorithm = experiment.algorithm
    assert isinstance(algorithm, LearningConfig)
    return Blueprint(
        roles,
        experiment.zone,
        experiment.model,
        algorithm.network_class,
        algorithm.network_options(),
        state_size,
    )


def action_kind(space: ActionSpace) -> str:
    if isinstance(space, spaces.Discrete):
        return "discrete"
    if isinstance(space, spaces.MultiDiscrete):
        return "multi-discrete"
    bounded = np.isfinite(space.low).all() and np.isfinite(space.high).all()
    return "bounded continuous" if bounded else "unbounded continuous"


def _check_actions(algorithm: LearningConfig, roles: tuple[Role, ...]) -> None:
    kinds = {role.name: action_kind(role.action_space) for role in roles}
    for role, kind in kinds.items():
        if kind not in algorithm.action_kinds:
            fitting = [f for f in FAMILIES if set(kinds.values()) <= set(f.action_kinds)]
            names = ", ".join(name for family in fitting for name in algorithm_names(family))
            raise InputError(
                f"algorithm.name={algorithm.model_dump()['name']} cannot learn the {kind} actions "
                f"of the role {role}. Algorithms that fit: {names}."
            )


def _check_role_names(experiment: Experiment, roles: tuple[Role, ...]) -> None:
    names = [role.name for role in roles]
    for name in experiment.model.hidden_by_role:
        if name not in names:
            raise InputError(
                f"model.hidden_by_role names {name}, which is no role. {suggestion(name, names)}"
            )
