"""The experiment: everything that determines a run, apart from its seeds."""

from typing import Self

from pydantic import PositiveInt, model_validator

from bridgezone.algorithms.config import (
    AlgorithmSettings,
    EvaluationConfig,
    OffPolicyConfig,
    OnPolicyConfig,
    RolloutConfig,
)
from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.models.autoencoder_config import AutoencoderConfig
from bridgezone.models.config import ModelConfig
from bridgezone.settings import Settings


class Experiment(Settings):
    """The top level."""

    description: str = ""
    """One line, shown by `bridgezone list`."""
    steps: PositiveInt = 100_000
    """Env steps for each seed, rounded up to a whole round."""
    evaluate_every: PositiveInt | None = None
    """Env steps between evaluations. `null` is a fifth of `steps`."""
    checkpoint_every: PositiveInt | None = None
    """Env steps between checkpoints. `null` is a fifth of `steps`."""
    env: EnvConfig
    zone: ZoneConfig = ZoneConfig()
    gae: AutoencoderConfig = AutoencoderConfig()
    model: ModelConfig = ModelConfig()
    algorithm: AlgorithmSettings = OnPolicyConfig(name="ppo")
    rollout: RolloutConfig = RolloutConfig()
    evaluation: EvaluationConfig = EvaluationConfig()

    @property
    def sharing(self) -> ZoneConfig:
        """The zone in force. The scripted pilot reads none."""
        return ZoneConfig(share="none") if self.algorithm.name == "scripted" else self.zone

    @model_validator(mode="after")
    def _round_fits(self) -> Self:
        size, algorithm = self.rollout.steps, self.algorithm
        round_of = f"rollout.envs × rollout.length is {size:,}"
        if isinstance(algorithm, OffPolicyConfig):
            if algorithm.buffer < 2 * size:
                raise ValueError(f"algorithm.buffer must hold two rounds, and {round_of}")
            taken = self.rollout.rounds_for(self.steps) * size
            learning_steps = taken - algorithm.warmup_within(self.steps)
            if algorithm.update_every > learning_steps:
                raise ValueError(
                    f"nothing would be learned: algorithm.update_every is more than the "
                    f"{learning_steps:,} steps after the warm-up"
                )
        if isinstance(algorithm, OnPolicyConfig) and algorithm.minibatches > size:
            raise ValueError(f"algorithm.minibatches is {algorithm.minibatches}, but {round_of}")
        return self

    @model_validator(mode="after")
    def _episodes_can_be_evaluated(self) -> Self:
        length = self.env.kwargs.get("max_cycles")
        if isinstance(length, int) and length > self.evaluation.max_steps:
            raise ValueError("env.kwargs.max_cycles is above evaluation.max_steps, so raise that")
        return self

    def unused(self) -> dict[str, str]:
        if self.algorithm.name == "scripted":
            training = ["steps", "evaluate_every", "checkpoint_every", "rollout"]
            keys = [*training, "evaluation.progress_episodes", "zone", "gae", "model"]
            return dict.fromkeys(keys, "algorithm.name")
        keys = [] if self.zone.shares_graph else ["gae", "model.graph"]
        if self.zone.share == "none":
            keys.append("model.message")
        return dict.fromkeys(keys, "zone.share")
