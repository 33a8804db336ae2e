"""From an experiment to what RLlib's own PPO and DQN need to train on it."""

from contextlib import closing
from functools import cached_property
from typing import Any, TypeVar

from gymnasium import spaces
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.core.rl_module.multi_rl_module import MultiRLModuleSpec
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.utils import force_list

from bridgezone.algorithms.config import OnPolicyConfig, QLearningConfig
from bridgezone.errors import InputError
from bridgezone.models.blueprint import Blueprint
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.platform.layers import Overrides, Source, preset_files, read_layers
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import make_plan
from bridgezone.platform.pretraining import autoencoder_for
from bridgezone.rllib.callbacks import EpisodeMetrics
from bridgezone.rllib.env import ConfiguredEnv, ZoneEnv
from bridgezone.rllib.modules import ActionsCatalog, DQNModule, PPOModule

Config = TypeVar("Config", bound=AlgorithmConfig)

USED = ("env", "zone", "gae", "model")
# The parts of a network that stock learners cannot train, each with how to do without it.
_BEYOND_STOCK = {
    "gru": ("a GRU", "algorithm.gru=null"),
    "central": ("a central critic", "algorithm.name=ppo"),
    "mixer": ("a mixer", "algorithm.name=ddqn"),
}


class Task:
    """An experiment's `env`, `zone`, `gae` and `model`. The RLlib config decides all the rest.

    The arguments are those of `bridgezone.train`. `configure` puts the parts together.
    """

    def __init__(self, experiment: Source, overrides: Overrides = ()) -> None:
        loaded = load_experiment(experiment, overrides)
        _refuse_unused(experiment, overrides)
        options: dict[str, Any] = getattr(loaded.algorithm, "network_options", dict)()
        for option, (part, remedy) in _BEYOND_STOCK.items():
            if options.get(option):
                raise InputError(
                    f"RLlib's own algorithms cannot train {part} of ours. Override {remedy}, or "
                    "use bridgezone.train."
                )
        plan = make_plan(loaded.model_copy(update={"algorithm": OnPolicyConfig(name="ppo")}))
        self.experiment, self.roles = plan.experiment, plan.roles
        self.policies = [role.name for role in self.roles]
        role_of = {agent: role.name for role in self.roles for agent in role.agents}
        self.policy_mapping_fn = lambda agent, *args, **kwargs: role_of[str(agent)]
        self._env_config = self.experiment.model_dump(mode="json", include={"env", "zone"})

    def make_env(self, env_context: Any = None) -> ZoneEnv:
        return ConfiguredEnv(self._env_config)

    def module_spec(self, config: AlgorithmConfig) -> MultiRLModuleSpec:
        """A module for each role, with the head that a `PPOConfig` or a `DQNConfig` needs."""
        head, family = self._head_for(config)
        zone, model = self.experiment.zone, self.experiment.model
        shared = {
            "blueprint": Blueprint(self.roles, zone, model, family.network_class),
            "autoencoder": self._autoencoder,
        }
        with closing(self.make_env()) as env:
            specs = {
                role.name: RLModuleSpec(
                    module_class=head,
                    catalog_class=ActionsCatalog,
                    observation_space=env.get_observation_space(role.agents[0]),
                    action_space=role.action_space,
                    model_config=shared | {"role": role.name},
                )
                for role in self.roles
            }
        return MultiRLModuleSpec(rl_module_specs=specs)

    def configure(self, config: Config) -> Config:
        """Sets the env, the policies and the modules, and adds `EpisodeMetrics`."""
        config.rl_module(rl_module_spec=self.module_spec(config))
        # RLlib's check of an env plays illegal actions, and leaves every copy seeded with 42.
        config.environment(ConfiguredEnv, env_config=self._env_config, disable_env_checking=True)
        config.multi_agent(policies=self.policies, policy_mapping_fn=self.policy_mapping_fn)
        others = [c for c in force_list(config.callbacks_class) if c is not RLlibCallback]
        callbacks: Any = list(dict.fromkeys([EpisodeMetrics, *others]))
        config.callbacks(callbacks)
        if isinstance(config, DQNConfig):
            config.training(dueling=False)
            # DQN's default buffer fails on more than one agent.
            if "MultiAgent" not in str(config.replay_buffer_config["type"]):
                config.training(
                    replay_buffer_config={
                        "type": "MultiAgentEpisodeReplayBuffer",
                        "capacity": config.replay_buffer_config["capacity"],
                    }
                )
        return config

    @cached_property
    def _autoencoder(self) -> FrozenAutoencoder | None:
        shares_graph = self.experiment.zone.shares_graph
        return autoencoder_for(self.experiment, quiet=True) if shares_graph else None

    def _head_for(self, config: AlgorithmConfig) -> tuple[Any, Any]:
        if isinstance(config, PPOConfig):
            return PPOModule, OnPolicyConfig
        if not isinstance(config, DQNConfig):
            raise InputError(
                f"bridgezone has modules for PPOConfig and DQNConfig, not {type(config).__name__}."
            )
        for role in self.roles:
            if not isinstance(role.action_space, spaces.Discrete):
                raise InputError(
                    f"RLlib's DQN needs Discrete actions, and the role {role.name} has "
                    f"{role.action_space}. Use PPOConfig."
                )
        return DQNModule, QLearningConfig


def _refuse_unused(experiment: Source, overrides: Overrides) -> None:
    """Only among the overrides: a preset's training settings are expected to go unused."""
    for name, value in read_layers(experiment, overrides, preset_files())[-1].plain().items():
        only_drops_parts = name == "algorithm" and set(value) <= {"name", "gru"}
        if name not in USED and not only_drops_parts:
            raise InputError(
                f"The override of {name} would be ignored. A Task uses only {', '.join(USED)}: "
                "set the rest on the RLlib config."
            )
