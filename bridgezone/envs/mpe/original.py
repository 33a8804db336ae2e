"""What we know about mpe2's own envs: teams, positions and message channels."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import BaseParallelWrapper, aec_to_parallel, parallel_to_aec

from bridgezone.errors import InputError

LISTENERS = {
    "simple_crypto": ("bob", "eve"),
    "simple_reference": ("agent",),
    "simple_speaker_listener": ("listener",),
    "simple_world_comm": ("adversary", "leadadversary"),
}
"""By scenario, the agents whose observation ends with a message that someone can send."""


def is_mpe2(env: ParallelEnv | AECEnv) -> bool:
    return any(base.__module__.startswith("mpe2.") for base in type(env.unwrapped).__mro__)


def teams(env: ParallelEnv | AECEnv) -> dict[str, str]:
    """The team of each adversary. Everyone else is in the default team."""
    agents = env.unwrapped.world.agents
    return {agent.name: "adversaries" for agent in agents if getattr(agent, "adversary", False)}


def positions(env: ParallelEnv | AECEnv) -> dict[str, np.ndarray]:
    return {agent.name: agent.state.p_pos for agent in env.unwrapped.world.agents}


def on_one_screen(envs: Iterable[ParallelEnv | AECEnv]) -> Iterator[ParallelEnv | AECEnv]:
    """Each env's own takes 2 MB, drawn on or not. Drawing wipes it first, so copies can share."""
    screen = None
    for env in envs:
        screen = env.unwrapped.screen = screen or env.unwrapped.screen
        yield env


def mute(env: ParallelEnv | AECEnv) -> ParallelEnv | AECEnv:
    """Blank every message in an mpe2 env's observations and state."""
    if not is_mpe2(env):
        raise InputError("The wrapper mute works only on mpe2's envs.")
    return parallel_to_aec(Muted(aec_to_parallel(env))) if isinstance(env, AECEnv) else Muted(env)


class Muted(BaseParallelWrapper):
    def __init__(self, env: ParallelEnv) -> None:
        super().__init__(env)
        raw = env.unwrapped
        listeners = LISTENERS.get(type(raw.scenario).__module__.rpartition(".")[2], ())
        self._blank = {}
        for agent in raw.possible_agents:
            if env.observation_space(agent) != raw.observation_space(agent):
                raise InputError("Put mute before the wrappers that change observations.")
            self._blank[agent] = np.zeros(raw.observation_space(agent).shape, bool)
            if agent.startswith(listeners):
                self._blank[agent][-raw.world.dim_c :] = True

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple:
        observations, infos = self.env.reset(seed=seed, options=options)
        return self._muted(observations), infos

    def step(self, actions: dict) -> tuple:
        observations, *rest = self.env.step(actions)
        return self._muted(observations), *rest

    def state(self) -> np.ndarray:
        return np.where(np.concatenate(list(self._blank.values())), 0, self.env.state())

    def _muted(self, observations: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {a: np.where(self._blank[a], 0, seen) for a, seen in observations.items()}


class Direct(BaseParallelWrapper):
    """Steps an mpe2 env without its stock layers, which build every observation twice.

    They also check the actions, so use it only under `FromPettingZoo`, which does the same.
    """

    def __init__(self, env: ParallelEnv) -> None:
        super().__init__(env)
        self._raw = env.unwrapped

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple:
        self._raw.reset(seed=seed, options=options)
        self.agents = list(self._raw.agents)
        return self._observe(), dict(self._raw.infos)

    def step(self, actions: Mapping[str, Any]) -> tuple:
        raw = self._raw
        # The world moves on the last agent's turn, and all agents end together.
        for agent in self.agents:
            raw.step(actions[agent])
        observations = self._observe()
        if any(raw.terminations.values()) or any(raw.truncations.values()):
            self.agents = []
        return observations, *map(dict, (raw.rewards, raw.terminations, raw.truncations, raw.infos))

    def state(self) -> np.ndarray:
        return self._raw.state()

    def render(self) -> Any:
        return self._raw.render()

    @property
    def unwrapped(self) -> Any:
        return self._raw

    def _observe(self) -> dict[str, np.ndarray]:
        return {agent: self._raw.observe(agent) for agent in self.agents}
