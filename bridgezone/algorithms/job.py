"""What one seed is to do. Runners and learners build all that they need from this."""

from dataclasses import dataclass
from pathlib import Path

from bridgezone.algorithms.config import EvaluationConfig, LearningConfig, RolloutConfig
from bridgezone.envs.config import EnvConfig
from bridgezone.models.autoencoder_config import AutoencoderConfig
from bridgezone.models.blueprint import Blueprint
from bridgezone.models.frozen import FrozenAutoencoder


@dataclass(frozen=True)
class Job:
    env: EnvConfig
    blueprint: Blueprint
    autoencoder: Path | None
    """The folder of the frozen autoencoder, if the graph is shared."""
    algorithm: LearningConfig
    rollout: RolloutConfig
    evaluation: EvaluationConfig
    steps: int
    evaluate_every: int
    checkpoint_every: int
    gae: AutoencoderConfig | None = None
    """Names the user's code that the autoencoder needs, if any."""

    @property
    def rounds(self) -> int:
        return self.rollout.rounds_for(self.steps)

    def is_due(self, every: int, rounds_done: int) -> bool:
        """Whether the last round passed a multiple of `every` env steps."""
        steps = rounds_done * self.rollout.steps
        return steps // every > (steps - self.rollout.steps) // every

    def load_autoencoder(self) -> FrozenAutoencoder | None:
        return FrozenAutoencoder.load(self.autoencoder, self.gae) if self.autoencoder else None
