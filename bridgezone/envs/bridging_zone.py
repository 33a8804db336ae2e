"""The bridging zone for PettingZoo envs.

From "Bridging Heterogeneous Agents: A Neuro-Symbolic Knowledge Transfer Approach".
"""

from collections.abc import Container, Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import BaseParallelWrapper, BaseWrapper

from bridgezone.envs.config import IMAGE_SIZE, ZoneConfig
from bridgezone.envs.loading import blame_arguments
from bridgezone.envs.protocol import role_slots
from bridgezone.envs.recorder import Positions, Recorder
from bridgezone.envs.roles import ChosenRoles
from bridgezone.envs.zone_dict import dict_space, pack_view, unpack_agent
from bridgezone.envs.zones import ZoneFormer

__all__ = ["BridgingZone", "pack_view"]


class BridgingZone(BaseParallelWrapper):
    """Gives each agent a Dict with its own observation and those of its zone's other members.

    The entries are "own", "offset", "action_mask" if its role has one, and for each role R that
    could be in its zone "R/observations", "R/offsets" and "R/mask", padded with zeros. With
    `share="none"` there are only "own" and the mask. Actions and rewards pass unchanged.

    The arguments are those of `ZoneConfig`, and `positions` may also be the function itself.
    `roles` and `image_size` are `EnvConfig`'s. Observations are flat, as `self.roles` describes.
    Wrapping resets `env`. A turn-based env stays turn-based.
    """

    def __new__(cls, env: Any = None, *args: Any, **kwargs: Any) -> Any:
        if isinstance(env, AECEnv):
            return TurnBasedZone(env, *args, **kwargs)
        return super().__new__(cls)

    def __init__(
        self,
        env: ParallelEnv,
        share: str = "graph",
        radius: float | None = None,
        max_size: int = 8,
        teams: Sequence[Sequence[str]] | None = None,
        positions: Positions = None,
        roles: ChosenRoles = None,
        image_size: int | None = IMAGE_SIZE,
    ) -> None:
        super().__init__(env)
        self._zone = _Observer(env, share, radius, max_size, teams, positions, roles, image_size)
        self.roles = self._zone.recorder.roles
        self.observation_spaces = self._zone.spaces

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple:
        observations, infos = self.env.reset(seed=seed, options=options)
        self._zone.restart()
        return self._zone.observe(observations, infos, set(self.env.agents)), infos

    def step(self, actions: dict) -> tuple:
        before = set(self.env.agents)
        observations, rewards, terminations, truncations, infos = self.env.step(actions)
        self._zone.recorder.steps[0] += 1
        zoned = self._zone.observe(observations, infos, before.union(self.env.agents))
        return zoned, rewards, terminations, truncations, infos


class TurnBasedZone(BaseWrapper):
    """What `BridgingZone` returns for a turn-based env."""

    def __init__(self, env: AECEnv, *args: Any, **kwargs: Any) -> None:
        super().__init__(env)
        self._zone = _Observer(env, *args, **kwargs)
        self.roles = self._zone.recorder.roles
        self.observation_spaces = self._zone.spaces

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> None:
        self.env.reset(seed=seed, options=options)
        self._zone.restart()

    def step(self, action: Any) -> None:
        self.env.step(action)
        self._zone.recorder.steps[0] += action is not None

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        present = {agent, *self.env.agents}
        # The env may write each agent's observation into the same array.
        observations = {each: deepcopy(self.env.observe(each)) for each in present}
        return self._zone.observe(observations, self.env.infos, present, only=agent)[agent]


class _Observer:
    """Turns the observations of one PettingZoo env into each agent's Dict."""

    def __init__(
        self,
        env: ParallelEnv | AECEnv,
        share: Any = "graph",
        radius: float | None = None,
        max_size: int = 8,
        teams: Any = None,
        positions: Positions = None,
        roles: ChosenRoles = None,
        image_size: int | None = IMAGE_SIZE,
    ) -> None:
        with blame_arguments("BridgingZone", list):
            zone = ZoneConfig(share=share, radius=radius, max_size=max_size, teams=teams)
        self.recorder = Recorder([env], positions, roles, image_size)
        found = self.recorder.roles
        self.former = None if share == "none" else ZoneFormer(found, zone)
        if self.former is not None:
            self.former.check(self.recorder.view())
        self.slots = role_slots(found)
        by_role = {r.name: dict_space(r, r.name in self.recorder.masks, self.former) for r in found}
        self.spaces = {a: deepcopy(by_role[seat.role]) for a, seat in self.recorder.seats.items()}

    def restart(self) -> None:
        self.recorder.steps[0] = 0
        for agent in self.recorder.seats:
            self.recorder.remove(0, agent)

    def observe(
        self, observations: Mapping, infos: Mapping, present: Container, only: Any = None
    ) -> dict:
        """`present` holds the agents in the episode and those that have just left it."""
        recorder, playing = self.recorder, set(self.recorder.envs[0].agents)
        seats = {agent: seat for agent, seat in recorder.seats.items() if agent in present}
        idle = []
        for agent, seat in recorder.seats.items():
            if agent not in seats:
                recorder.remove(0, agent)
            elif (seen := observations.get(agent)) is not None:
                idle += [] if recorder.record(0, agent, seen, infos.get(agent)) else [seat]
            recorder.acting[0, seat.slot] = agent in playing
        view = recorder.view()
        for seat in idle:  # A policy must know that the agent sits this step out.
            view.action_masks[seat.role][0, seat.row] = False
        if self.former is not None:
            view.zones = self.former(view)
        return {
            agent: unpack_agent(view, self.slots, seat.role, seat.slot, self.spaces[agent])
            for agent, seat in seats.items()
            if only in (None, agent)
        }
