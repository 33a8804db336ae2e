"""The roles of a PettingZoo env's agents."""

import re
from dataclasses import replace

from pettingzoo import AECEnv, ParallelEnv

from bridgezone.envs.conversion import flat_action_space, flat_observation_space
from bridgezone.envs.mpe import original
from bridgezone.envs.protocol import Role
from bridgezone.envs.to_parallel import ParallelView
from bridgezone.errors import InputError

GAMES = ("pettingzoo.classic.", "pettingzoo.atari.")
"""Families of mostly competitive envs, which do not say who is on whose side."""


def infer_roles(env: ParallelEnv | AECEnv) -> tuple[Role, ...]:
    """Group agents by their names without the trailing `_N`.

    A group whose spaces differ is split into `name_type0`, `name_type1` and so on. A
    `ParallelView` keeps its own roles, with the spaces that its wrappers give.
    """
    if not getattr(env, "possible_agents", None):
        raise InputError("The env must list every agent that may appear in `possible_agents`.")
    labels = _labels(env)
    groups: dict[str, list[tuple[tuple, Role]]] = {}
    for agent in env.possible_agents:
        name, team = labels[agent]
        observation_space, action_space = env.observation_space(agent), env.action_space(agent)
        signature = (team, observation_space, action_space)
        variants = groups.setdefault(name, [])
        for index, (other, role) in enumerate(variants):
            if other == signature:
                variants[index] = (other, replace(role, agents=(*role.agents, str(agent))))
                break
        else:
            try:
                flat = flat_observation_space(observation_space), flat_action_space(action_space)
            except InputError as error:
                raise InputError(f"{agent}: {error}") from error
            variants.append((signature, Role(name, (str(agent),), *flat, team)))
    return tuple(
        replace(role, name=f"{name}_type{index}") if len(variants) > 1 else role
        for name, variants in groups.items()
        for index, (_, role) in enumerate(variants)
    )


def _labels(env: ParallelEnv | AECEnv) -> dict[str, tuple[str, str | None]]:
    """Each agent's role name and team."""
    if isinstance(env.unwrapped, ParallelView):
        roles = env.unwrapped.batched.roles
        return {agent: (role.name, role.team) for role in roles for agent in role.agents}
    teams = original.teams(env) if original.is_mpe2(env) else {}
    default = None if type(env.unwrapped).__module__.startswith(GAMES) else Role.team
    return {
        agent: (re.sub(r"(^|_)\d+$", "", str(agent)) or "agent", teams.get(agent, default))
        for agent in env.possible_agents
    }
