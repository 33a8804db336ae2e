"""The experiment: everything that determines a run, apart from its seeds."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from bridgezone.algorithms.config import (
    AlgorithmSettings,
    EvaluationConfig,
    LearningConfig,
    OffPolicyConfig,
    OnPolicyConfig,
    RolloutConfig,
)
from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.models.autoencoder_config import AutoencoderConfig
from bridgezone.models.config import ModelConfig
from bridgezone.settings import Settings


class ResourcesConfig(Settings):
    """What each seed reserves, besides one CPU for each of `rollout.runners`."""

    cpus: float = Field(default=1, ge=0.01)
    """For the seed's own process, which runs as many threads."""
    gpus: float | None = Field(default=None, ge=0, le=1)
    """The share of a GPU for each learner. `null` spreads the seeds over all the GPUs found."""
    learners: NonNegativeInt = 0
    """Extra processes that share each update, one CPU each. With 0, the seed's own learns."""
    retries: NonNegativeInt = 3
    """How often a seed goes on from its checkpoint after one of its processes or nodes died."""

    @model_validator(mode="after")
    def _share_can_be_given(self) -> Self:
        if self.gpus and self.gpus < 0.01:
            raise ValueError("gpus must be 0, or at least 0.01")
        if self.learners > 1 and self.gpus not in (None, 0, 1):
            raise ValueError("one seed's learners cannot share a GPU, so gpus must be 0 or 1")
        return self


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
    warm_start: str | None = None
    """A run whose final policies the seeds begin from: `RUN` pairs equal seeds, and `RUN/seed_0`
    gives that one to all."""
    env: EnvConfig
    zone: ZoneConfig = ZoneConfig()
    gae: AutoencoderConfig = AutoencoderConfig()
    model: ModelConfig = ModelConfig()
    algorithm: AlgorithmSettings = OnPolicyConfig(name="ppo")
    rollout: RolloutConfig = RolloutConfig()
    evaluation: EvaluationConfig = EvaluationConfig()
    resources: ResourcesConfig = ResourcesConfig()
    callbacks: tuple[str, ...] = ()
    """Your RLlib or Tune callbacks, each as `file.py:Class` or `package.module:Class`."""
    loggers: dict[Literal["wandb", "mlflow"], dict[str, Any]] = {}
    """Tune's loggers by name, each with its arguments, such as `wandb: {project: auv}`.
    `false` turns one off."""

    @property
    def sharing(self) -> ZoneConfig:
        """The zone in force. The scripted pilot reads none."""
        return ZoneConfig(share="none") if self.algorithm.name == "scripted" else self.zone

    @field_validator("loggers", mode="before")
    @classmethod
    def _that_are_on(cls, loggers: Any) -> Any:
        if not isinstance(loggers, dict):
            return loggers
        return {name: arguments for name, arguments in loggers.items() if arguments is not False}

    @field_validator("loggers")
    @classmethod
    def _hold_no_secret(cls, loggers: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        if any({"api_key", "tracking_token"} & set(arguments) for arguments in loggers.values()):
            raise ValueError(
                "a key would be saved in the run folder. Set WANDB_API_KEY or "
                "MLFLOW_TRACKING_TOKEN in the environment instead"
            )
        return loggers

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
            training += ["warm_start", "resources", "callbacks", "loggers"]
            keys = [*training, "evaluation.progress_episodes", "zone", "gae", "model"]
            return dict.fromkeys(keys, "algorithm.name")
        keys = [] if self.zone.shares_graph else ["gae", "model.graph"]
        if self.zone.share == "none":
            keys.append("model.message")
            if isinstance(self.algorithm, LearningConfig) and not self.algorithm.mixes:
                keys.append("zone.teams")
        return dict.fromkeys(keys, "zone.share")
