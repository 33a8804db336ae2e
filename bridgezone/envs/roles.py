"""The roles of a PettingZoo env's agents."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from pettingzoo import AECEnv, ParallelEnv

from bridgezone.envs.actions import flat_action_space
from bridgezone.envs.config import IMAGE_SIZE
from bridgezone.envs.mpe import original
from bridgezone.envs.observations import Flattener
from bridgezone.envs.protocol import Role
from bridgezone.envs.to_parallel import ParallelView
from bridgezone.errors import InputError, suggestion

GAMES = ("pettingzoo.classic.", "pettingzoo.atari.")
"""Families of mostly competitive envs, which do not say who is on whose side."""

ChosenRoles = Mapping[str, Sequence[str]] | None
"""Each role's agents, by name or by a pattern such as `red_*`."""


def infer_roles(
    env: ParallelEnv | AECEnv, chosen: ChosenRoles = None, image_size: int | None = IMAGE_SIZE
) -> tuple[Role, ...]:
    """Groups the agents that `chosen` leaves out by their names without the trailing `_N`.

    Such a group whose spaces or teams differ is split into `name_type0`, `name_type1` and so on. A
    `ParallelView` keeps its own roles, with the spaces that its wrappers give.
    """
    if not getattr(env, "possible_agents", None):
        raise InputError("The env must list every agent that may appear in `possible_agents`.")
    labels, chosen = _labels(env), chosen or {}
    given = _given_names([str(agent) for agent in env.possible_agents], chosen)
    groups: dict[str, list[tuple[tuple, list[Any]]]] = {}
    for agent in env.possible_agents:
        name, team = labels[agent]
        name = given.get(str(agent), name)
        signature = (name in chosen or team, env.observation_space(agent), env.action_space(agent))
        variants = groups.setdefault(name, [])
        if members := next((agents for other, agents in variants if other == signature), None):
            members.append(agent)
        elif variants and name in chosen:
            raise InputError(
                f"env.roles: {variants[0][1][0]} and {agent} have different spaces, so they cannot "
                f"share the role {name}. The wrappers pad_observations_v0 and pad_action_space_v0 "
                "make spaces alike."
            )
        else:
            variants.append((signature, [agent]))
    return tuple(
        _role(env, f"{name}_type{index}" if variants[1:] else name, agents, labels, image_size)
        for name, variants in groups.items()
        for index, (_, agents) in enumerate(variants)
    )


def _role(
    env: ParallelEnv | AECEnv, name: str, agents: list[Any], labels: dict, image_size: int | None
) -> Role:
    try:
        flat = Flattener(env.observation_space(agents[0]), image_size)
        actions = flat_action_space(env.action_space(agents[0]))
    except InputError as error:
        raise InputError(f"{agents[0]}: {error}") from error
    teams = {labels[agent][1] for agent in agents}
    team = teams.pop() if len(teams) == 1 else None
    return Role(name, tuple(map(str, agents)), flat.space, actions, team, flat.parts)


def _given_names(agents: list[str], chosen: Mapping[str, Sequence[str]]) -> dict[str, str]:
    given: dict[str, str] = {}
    for role, patterns in chosen.items():
        for pattern in patterns:
            matches = [agent for agent in agents if agent == pattern or fnmatchcase(agent, pattern)]
            if not matches:
                hint = suggestion(pattern, agents)
                raise InputError(f"env.roles names {pattern!r}, which is no agent. {hint}")
            for agent in matches:
                if given.setdefault(agent, role) != role:
                    raise InputError(f"env.roles puts {agent} in both {given[agent]} and {role}.")
    return given


def _labels(env: ParallelEnv | AECEnv) -> dict[str, tuple[str, str | None]]:
    """Each agent's role name and team."""
    if isinstance(env.unwrapped, ParallelView):
        roles = env.unwrapped.batched.roles
        return {agent: (role.name, role.team) for role in roles for agent in role.agents}
    teams = original.teams(env) if original.is_mpe2(env) else {}
    default = None if type(env.unwrapped).__module__.startswith(GAMES) else Role.team
    return {agent: (_stem(str(agent)), teams.get(agent, default)) for agent in env.possible_agents}


def _stem(agent: str) -> str:
    """Dots and slashes go too, since a role's name is part of keys."""
    return re.sub(r"(^|_)\d+$", "", re.sub(r"[./]", "_", agent)) or "agent"
