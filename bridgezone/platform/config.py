"""The experiment: everything that determines a run, apart from its seeds."""

from pydantic import Field, PositiveInt

from bridgezone.algorithms.config import AlgorithmSettings, OnPolicyConfig, RolloutConfig
from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.models.config import AutoencoderConfig, ModelConfig
from bridgezone.settings import Settings


class EvaluationConfig(Settings):
    """Episodes of the greedy policy, on reset seeds that training never uses."""

    episodes: int = Field(1000, ge=1, le=1_000_000)
    """At the end, on reset seeds from 0."""
    progress_episodes: int = Field(50, ge=1, le=1_000_000)
    """Every `evaluate_every` steps, on reset seeds from 1,000,000."""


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

    def unused(self) -> dict[str, str]:
        if self.algorithm.name == "scripted":
            training = ["steps", "evaluate_every", "checkpoint_every", "rollout"]
            keys = [*training, "evaluation.progress_episodes", "zone", "gae", "model"]
            return dict.fromkeys(keys, "algorithm.name")
        keys = [] if self.zone.shares_graph else ["gae", "model.graph"]
        if self.zone.share == "none":
            keys.append("model.message")
        return dict.fromkeys(keys, "zone.share")
