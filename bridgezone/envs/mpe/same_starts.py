"""A twin that plays mpe2's own episodes, at a twin's speed."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.envs.mpe.particles import ParticleEnv
from bridgezone.envs.protocol import BatchedEnv, ByRole, Outcome, View
from bridgezone.envs.registry import make_env, make_pettingzoo


class SameStarts(BatchedEnv):
    """The first episode after `reset` starts where mpe2's does for that seed. Later ones do not.

    Nothing else in these tasks is random, so the whole episode is mpe2's.
    """

    def __init__(self, copies: int, id: str, kwargs: dict[str, Any]) -> None:
        config = EnvConfig(id=id, kwargs=kwargs)
        self.twin = cast(ParticleEnv, make_env(config, ZoneConfig(share="none"), copies))
        self.original = make_pettingzoo(config).unwrapped
        self.roles, self.copies = self.twin.roles, copies

    def reset(self, seeds: Sequence[int]) -> View:
        twin, world = self.twin, self.original.world
        twin.reset(seeds)
        for copy, seed in enumerate(seeds):
            self.original.reset(seed=seed)
            twin.positions[copy] = [agent.state.p_pos for agent in world.agents]
            twin.landmarks[copy] = [landmark.state.p_pos for landmark in world.landmarks]
            for slot, agent in enumerate(world.agents):
                if (goal := getattr(agent, "_goal_b", None)) is not None:
                    twin.goals[copy, slot] = world.landmarks.index(goal)
        return twin.observe()

    def seed(self, seeds: Sequence[int]) -> None:
        self.twin.seed(seeds)

    def restart(self, which: np.ndarray) -> None:
        self.twin.restart(which)

    def advance(self, actions: ByRole) -> Outcome:
        return self.twin.advance(actions)

    def observe(self) -> View:
        return self.twin.observe()
