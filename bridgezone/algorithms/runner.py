"""The RLlib EnvRunner that all the algorithms share. It deals in arrays, not episode objects."""

from typing import Any, NamedTuple

import ray
from ray.rllib.core import COMPONENT_RL_MODULE
from ray.rllib.env import INPUT_ENV_SPACES
from ray.rllib.env.env_runner import EnvRunner
from ray.rllib.utils.checkpoints import Checkpointable

from bridgezone.algorithms import seeds
from bridgezone.algorithms.collector import Collector
from bridgezone.algorithms.episodes import Episodes
from bridgezone.algorithms.job import Job
from bridgezone.algorithms.rollout import Rollout
from bridgezone.envs.registry import make_env
from bridgezone.models.rl_modules import module_spec, team_of

COLLECTOR = "collector"


class Sample(NamedTuple):
    rollout: Rollout
    episodes: list[Episodes]


class ArrayEnvRunner(EnvRunner, Checkpointable):
    def __init__(self, *, config: Any, **kwargs: Any) -> None:
        super().__init__(config=config, **kwargs)
        self.job: Job = config.job
        self.index = self.worker_index or 0
        self.make_module()
        self.make_env()

    def make_module(self) -> None:
        self.module = module_spec(self.job.blueprint, self.job.load_autoencoder()).build()
        self.team = team_of(self.module.as_multi_rl_module())

    def make_env(self) -> None:
        envs, runners = self.job.rollout.envs, self.job.rollout.runners
        # Beside remote runners, the local one never samples.
        copies = len(range(self.index - 1, envs, runners)) if self.index else 1 if runners else envs
        blueprint = self.job.blueprint
        env = make_env(self.job.env, blueprint.zone, copies, state=blueprint.state_size > 0)
        self.collector = Collector(env, self.team, in_step=self.job.algorithm.mixes)

    def sample(
        self,
        *,
        round_index: int = 0,
        exploration: float = 0.0,
        weights: Any = None,
        **kwargs: Any,
    ) -> Sample:
        """One round. The weights come with the call: RLlib's own sync may arrive after it."""
        if weights is not None:
            self.team.set_arrays(weights)
        seed: Any = self.config.seed
        if not self.collector.started:
            copies = self.collector.env.copies
            self.collector.start(seeds.env_seeds(seed, round_index, self.index, copies))
        generator = seeds.stream(seed, seeds.Purpose.EXPLORATION, round_index, self.index)
        return Sample(*self.collector.collect(self.job.rollout.length, exploration, generator))

    def get_state(
        self, components: Any = None, *, not_components: Any = None, **kwargs: Any
    ) -> dict[str, Any]:
        parts = {COMPONENT_RL_MODULE: self.module.get_state, COLLECTOR: self.collector.get_state}
        return {
            name: get()
            for name, get in parts.items()
            if self._check_component(name, components, not_components)
        }

    def set_state(self, state: dict[str, Any]) -> None:
        if (weights := state.get(COMPONENT_RL_MODULE)) is not None:
            self.module.set_state(
                ray.get(weights) if isinstance(weights, ray.ObjectRef) else weights
            )
        if state.get(COLLECTOR):
            self.collector.set_state(state[COLLECTOR])

    def get_ctor_args_and_kwargs(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        return (), {"config": self.config}

    def get_spaces(self) -> dict[str, Any]:
        roles = self.job.blueprint.roles
        spaces = {role.name: (role.observation_space, role.action_space) for role in roles}
        return {INPUT_ENV_SPACES: (None, None), **spaces}

    def assert_healthy(self) -> None:
        assert self.collector.env.copies > 0

    def stop(self) -> None:
        self.collector.env.close()
