"""A trained team, loaded from its run folder without Ray and without unpickling anything."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pettingzoo import AECEnv, ParallelEnv

from bridgezone import user_code
from bridgezone.algorithms.config import ScriptedConfig
from bridgezone.envs.actions import to_env_action
from bridgezone.envs.bridging_zone import BridgingZone, pack_view
from bridgezone.envs.protocol import ByRole, Role, View
from bridgezone.envs.registry import working_folder
from bridgezone.envs.usv_auv.config import UsvAuvConfig
from bridgezone.envs.wrappers import apply_wrappers
from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment
from bridgezone.platform.loading import experiment_dict, load_experiment
from bridgezone.platform.run_description import describe_role, roles_in
from bridgezone.storage.run_folder import Run
from bridgezone.user_code.references import references_in


class Policy(ABC):
    """Greedy actions for a PettingZoo env. Its team may be larger or smaller than in training."""

    def __init__(self, run: Run, experiment: Experiment) -> None:
        self.experiment = experiment
        self.roles = roles_in(run)
        self._role_of = {agent: role.name for role in self.roles for agent in role.agents}
        self._action_spaces = {a: role.action_space for role in self.roles for a in role.agents}

    @abstractmethod
    def act_batched(self, view: View) -> ByRole:
        """Actions for every agent of a batched env."""

    @abstractmethod
    def _act_role(self, role: str, agents: list[Any], stacked: dict[str, np.ndarray]) -> np.ndarray:
        """An action for each of these agents, from their stacked Dict observations."""

    def wrap(self, env: ParallelEnv | AECEnv) -> Any:
        """`env` in the wrappers that training used, and then in the bridging zone."""
        zone, config = self.experiment.sharing, self.experiment.env
        own_wrappers = references_in(config.wrappers)
        with user_code.working_in(working_folder(config) if own_wrappers else None):
            wrapped = apply_wrappers(env, config.wrappers)
        zoned = BridgingZone(
            wrapped,
            zone.share,
            zone.radius,
            zone.max_size,
            zone.teams,
            zone.positions,
            config.roles,
            config.image_size,
        )
        self.check_fits(zoned.roles)
        self._role_of |= {agent: role.name for role in zoned.roles for agent in role.agents}
        self._action_spaces |= {str(a): zoned.action_space(a) for a in zoned.possible_agents}
        return zoned

    def reset(self) -> None:  # noqa: B027
        """Call this at each episode's start. It clears a GRU's memory."""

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
            chosen = self._act_role(role, agents, stacked)
            for agent, action in zip(agents, chosen, strict=True):
                actions[agent] = to_env_action(self._action_spaces[str(agent)], action)
        return {agent: actions[agent] for agent in observations}

    def check_fits(self, roles: Sequence[Role]) -> None:
        """Each role must be one that was trained, with the same spaces. Their sizes are free."""
        trained = {role.name: describe_role(role) for role in self.roles}
        for role in roles:
            if role.name not in trained:
                raise InputError(f"The policy has no role {role.name}, only {', '.join(trained)}.")
            for key in ("channels", "parts", "actions"):
                given, known = describe_role(role)[key], trained[role.name][key]
                if given != known:
                    raise InputError(
                        f"The role {role.name} has other {key} in this env ({given}) than in "
                        f"training ({known})."
                    )
        names = [role.name for role in roles]
        if names != [name for name in trained if name in names]:
            raise InputError(f"The env must list its roles as in training: {', '.join(trained)}.")

    def _check_wrapped(self, agent: Any, observation: Any) -> None:
        key = "own" if self.experiment.sharing.share == "none" else "offset"
        if not isinstance(observation, Mapping) or key not in observation:
            raise InputError(
                f"The observation of {agent} is not from policy.wrap(env). Step the wrapped env."
            )


class LearnedPolicy(Policy):
    def __init__(self, run: Run, experiment: Experiment, seed: int) -> None:
        from bridgezone.platform.saved_team import load_team

        super().__init__(run, experiment)
        self.team = load_team(run, experiment, self.roles, seed)
        self.reset()

    def reset(self) -> None:
        self.memory: ByRole = {}
        """Of `act_batched`. `act` keeps each agent's apart, since they come and go."""
        self._memory_of: dict[Any, np.ndarray] = {}

    def act_batched(self, view: View) -> ByRole:
        return self.team.greedy(view, memory=self.memory)

    def _act_role(self, role: str, agents: list[Any], stacked: dict[str, np.ndarray]) -> np.ndarray:
        view = pack_view(stacked, self.roles, role)
        memory = {}
        if known := [self._memory_of[agent] for agent in agents if agent in self._memory_of]:
            blank = np.zeros_like(known[0])
            memory[role] = np.stack([self._memory_of.get(agent, blank) for agent in agents])
        actions = self.team.greedy(view, [role], memory)[role][:, 0]
        self._memory_of.update(zip(agents, memory.get(role, ()), strict=False))
        return actions


class PilotPolicy(Policy):
    """Unlike a learned policy it knows each vehicle's own limits, from the env's settings."""

    def __init__(self, run: Run, experiment: Experiment, speed: float) -> None:
        super().__init__(run, experiment)
        self.speed = speed
        self._fly(UsvAuvConfig(**experiment.env.kwargs))

    def wrap(self, env: ParallelEnv | AECEnv) -> Any:
        zoned = super().wrap(env)
        self._fly(zoned.unwrapped.batched.config)
        return zoned

    def act_batched(self, view: View) -> ByRole:
        return self.pilot.act(view.observations)

    def _fly(self, mission: UsvAuvConfig) -> None:
        from bridgezone.envs.usv_auv.pilot import ScriptedPilot

        self.pilot = ScriptedPilot(mission, self.speed)
        self._fleet = {"usv": mission.usv_names, "auv": mission.auv_names}

    def _act_role(self, role: str, agents: list[Any], stacked: dict[str, np.ndarray]) -> np.ndarray:
        rows = [self._fleet[role].index(agent) for agent in agents]
        fleet = np.zeros((1, len(self._fleet[role]), stacked["own"].shape[1]), np.float32)
        fleet[0, rows] = stacked["own"]
        return self.pilot.act({role: fleet})[role][0, rows]


def policy_of(run: Run, experiment: Experiment, seed: int) -> Policy:
    if isinstance(experiment.algorithm, ScriptedConfig):
        return PilotPolicy(run, experiment, experiment.algorithm.speed)
    if not run.seed(seed).policy.exists():
        status = run.seeds[seed]["status"]
        raise InputError(f"Seed {seed} has no final policy. Its status is {status}: try resume.")
    return LearnedPolicy(run, experiment, seed)


def load_policy(path: str | Path, seed: int | None = None, *, trust_code: bool = False) -> Policy:
    """The policy with which a seed last finished. The default is the run's lowest seed.

    It runs no code that the run names, so a policy that needs the user's own wrapper or class is
    refused, unless `trust_code` allows it.
    """
    run = Run.open(path)
    seed = min(run.seeds) if seed is None else seed
    run.require_seed(seed)
    experiment = load_experiment(run.config)
    if not trust_code:
        _refuse_code(experiment)
    with user_code.allowing(trust_code):
        return policy_of(run, experiment, seed)


def _refuse_code(experiment: Experiment) -> None:
    data = experiment_dict(experiment)
    needed = {name: data.get(name) for name in ("zone", "gae", "model")}
    for key, text in references_in({"env.wrappers": data["env"]["wrappers"], **needed}):
        if key != "zone.teams":
            raise user_code.untrusted(text, key)
