"""A trained team, loaded from its run folder without Ray and without unpickling anything."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from pettingzoo import AECEnv, ParallelEnv

from bridgezone.algorithms.config import ScriptedConfig
from bridgezone.envs.bridging_zone import BridgingZone, pack_view
from bridgezone.envs.conversion import to_env_action
from bridgezone.envs.protocol import ByRole, Role, View
from bridgezone.envs.wrappers import apply_wrappers
from bridgezone.errors import InputError, suggestion
from bridgezone.platform.config import Experiment
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import blueprint_of
from bridgezone.platform.run_description import describe_role, roles_in
from bridgezone.storage.checkpoints import read_tree
from bridgezone.storage.run_folder import Run


class Actor(Protocol):
    def greedy(self, view: View, roles: Sequence[str] | None = None) -> ByRole: ...


class Policy:
    """Greedy actions for a PettingZoo env. Its team may be larger or smaller than in training."""

    def __init__(self, run: Run, experiment: Experiment, seed: int) -> None:
        self.experiment = experiment
        self.roles = roles_in(run.description())
        self.actor: Actor
        if isinstance(experiment.algorithm, ScriptedConfig):
            self.actor = _Pilot(experiment.env.kwargs, experiment.algorithm.speed)
        else:
            self.actor = _load_team(run, experiment, self.roles, seed)
        self._role_of = {agent: role.name for role in self.roles for agent in role.agents}
        self._action_spaces = {a: role.action_space for role in self.roles for a in role.agents}

    def wrap(self, env: ParallelEnv | AECEnv) -> Any:
        """`env` in the wrappers that training used, and then in the bridging zone."""
        zone = self.experiment.sharing
        wrapped = apply_wrappers(env, self.experiment.env.wrappers)
        zoned = BridgingZone(
            wrapped, zone.share, zone.radius, zone.max_size, zone.teams, zone.positions
        )
        self.check_fits(zoned.roles)
        self._role_of |= {agent: role.name for role in zoned.roles for agent in role.agents}
        self._action_spaces |= {str(a): zoned.action_space(a) for a in zoned.possible_agents}
        return zoned

    def reset(self) -> None:
        """Call this at each episode's start. Today's networks keep no memory to clear."""

    def act(self, observations: Mapping[Any, Any]) -> dict[Any, Any]:
        """`{agent: action}`, from the `{agent: observation}` of an env that `wrap` returned."""
        agents_by_role = defaultdict(list)
        for agent, observation in observations.items():
            if str(agent) not in self._role_of:
                raise InputError(
                    f"The policy knows no agent {agent}. Pass its env through policy.wrap first."
                )
            self._check_wrapped(agent, observation)
            agents_by_role[self._role_of[str(agent)]].append(agent)
        actions = {}
        for role, agents in agents_by_role.items():
            each = [observations[agent] for agent in agents]
            stacked = {key: np.stack([one[key] for one in each]) for key in each[0]}
            chosen = self.actor.greedy(pack_view(stacked, self.roles, role), [role])[role][:, 0]
            for agent, action in zip(agents, chosen, strict=True):
                actions[agent] = to_env_action(self._action_spaces[str(agent)], action)
        return {agent: actions[agent] for agent in observations}

    def check_fits(self, roles: Sequence[Role]) -> None:
        """Each role must be one that was trained, with the same spaces. Their sizes are free."""
        trained = {role.name: describe_role(role) for role in self.roles}
        for role in roles:
            if role.name not in trained:
                raise InputError(
                    f"The policy has no role {role.name}. {suggestion(role.name, trained)}"
                )
            for key in ("channels", "actions"):
                given, known = describe_role(role)[key], trained[role.name][key]
                if given != known:
                    raise InputError(
                        f"The role {role.name} has other {key} in this env ({given}) than in "
                        f"training ({known})."
                    )
        names = [role.name for role in roles]
        if self.experiment.sharing.share != "none" and names != list(trained):
            raise InputError(
                f"This env's roles are {', '.join(names)}, but the policy reads its zone as "
                f"{', '.join(trained)}."
            )

    def _check_wrapped(self, agent: Any, observation: Any) -> None:
        key = "own" if self.experiment.sharing.share == "none" else "offset"
        if not isinstance(observation, Mapping) or key not in observation:
            raise InputError(
                f"The observation of {agent} is not from policy.wrap(env). Step the wrapped env."
            )


def load_policy(path: str | Path, seed: int | None = None) -> Policy:
    """The final policy of one seed of a run: by default, the lowest seed."""
    run = Run.open(path)
    entries = run.seeds
    seed = min(entries) if seed is None else seed
    if seed not in entries:
        raise InputError(f"{run.path} has no seed {seed}. It has: {', '.join(map(str, entries))}.")
    if entries[seed]["status"] != "done":
        raise InputError(
            f"Seed {seed} has no final policy: its status is {entries[seed]['status']}."
        )
    return Policy(run, load_experiment(run.config), seed)


def _load_team(run: Run, experiment: Experiment, roles: tuple[Role, ...], seed: int) -> Actor:
    import torch

    from bridgezone.models.features import FrozenFeatures
    from bridgezone.models.frozen import FrozenAutoencoder
    from bridgezone.models.isolation import isolated_torch
    from bridgezone.models.team import Team

    autoencoder = FrozenAutoencoder.load(run.autoencoder) if experiment.zone.shares_graph else None
    blueprint, path = blueprint_of(experiment, roles), run.seed(seed).policy
    weights = read_tree(path)
    with isolated_torch():
        networks = {role.name: blueprint.build(role, autoencoder).eval() for role in roles}
    try:
        for name, network in networks.items():
            network.load_state_dict({key: torch.tensor(x) for key, x in weights[name].items()})
    except (KeyError, RuntimeError):
        raise InputError(f"{path} does not fit the networks that {run.config} describes.") from None
    return Team(networks, FrozenFeatures(experiment.zone, autoencoder))


class _Pilot:
    def __init__(self, kwargs: dict[str, Any], speed: float) -> None:
        from bridgezone.envs.usv_auv.config import UsvAuvConfig
        from bridgezone.envs.usv_auv.pilot import ScriptedPilot

        self.pilot = ScriptedPilot(UsvAuvConfig(**kwargs), speed)

    def greedy(self, view: View, roles: Sequence[str] | None = None) -> ByRole:
        return self.pilot.act(
            {role: view.observations[role] for role in roles or view.observations}
        )
