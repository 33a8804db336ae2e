"""The RLlib Algorithm behind every family: rounds of sampling and learning, and evaluation."""

import math
import time
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import ray
from ray.rllib.algorithms.algorithm import Algorithm

from bridgezone.algorithms import seeds, workers
from bridgezone.algorithms.episodes import Episodes, play, summarise
from bridgezone.algorithms.job import Job
from bridgezone.algorithms.learner import ArrayLearner
from bridgezone.algorithms.rllib_config import ArrayAlgorithmConfig
from bridgezone.algorithms.rollout import Rollout, join
from bridgezone.algorithms.runner import COLLECTOR
from bridgezone.models.attention import attention_statistics
from bridgezone.models.team import GreedyTeam
from bridgezone.storage.checkpoints import read_tree, write_tree

REPORTS = 50
SLICE_SECONDS = 2
STATE_FILE = "state.safetensors"


@dataclass
class _Progress:
    """What the rounds since the last report gave."""

    episodes: list[Episodes] = field(default_factory=list)
    measures: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    seconds: list[float] = field(default_factory=list)

    def scalars(self, round_steps: int) -> dict[str, float]:
        scalars = {name: float(np.mean(values)) for name, values in self.measures.items()}
        scalars["speed/steps_per_second"] = round_steps / float(np.mean(self.seconds))
        if self.episodes:
            scalars["train/return"] = summarise(self.episodes)["return"]
        return scalars


class ArrayAlgorithm(Algorithm):
    """One `train()` runs rounds up to the next report, evaluation or checkpoint.

    Its result has `timesteps_total`, `scalars`, `steps_per_second`, `checkpoint_due` and `done`.
    So that a run can be stopped promptly, it also returns every few seconds, with no `scalars`.
    Nothing else depends on the clock, so a seed gives the same weights every time.
    """

    learner_class: ClassVar[type[ArrayLearner]]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if not ray.is_initialized():
            raise RuntimeError(
                "RLlib would start a Ray that listens on the network. Connect to a Ray first, or "
                "enter bridgezone.platform.ray_start.ray_session() before importing Ray."
            )
        super().__init__(*args, **kwargs)

    @classmethod
    def get_default_config(cls) -> ArrayAlgorithmConfig:
        return ArrayAlgorithmConfig(algo_class=cls)

    @abstractmethod
    def exploration(self, env_steps: int) -> float:
        """How much the family's networks should explore, after so many steps."""

    def setup(self, config: Any) -> None:
        self.job: Job = config.job
        self.rounds_done = 0
        self.seconds = 0.0
        self._since_report = _Progress()
        super().setup(config)

    def step(self) -> dict[str, Any]:
        self._scalars: dict[str, float] = {}
        super().step()
        job, done = self.job, self.rounds_done >= self.job.rounds
        result = {
            "timesteps_total": self.env_steps,
            "steps_per_second": self.env_steps / self.seconds,
            "checkpoint_due": done or job.is_due(job.checkpoint_every, self.rounds_done),
            "done": done,
            "scalars": self._scalars,
        }
        if done or job.is_due(job.evaluate_every, self.rounds_done):
            progress = self.play(seeds.PROGRESS_EVALUATION, job.evaluation.progress_episodes)
            for name, value in progress.items():
                if isinstance(value, float):
                    self._scalars[f"evaluation/{name}"] = value
        return result

    def training_step(self) -> None:
        job, started = self.job, time.perf_counter()
        pauses = (math.ceil(job.steps / REPORTS), job.evaluate_every, job.checkpoint_every)
        while self.rounds_done < job.rounds and not self._scalars:
            round_started, progress = time.perf_counter(), self._since_report
            rollout = self._sample(progress.episodes)
            learn = partial(ArrayLearner.learn, rollout=rollout, round_index=self.rounds_done)
            for name, value in self.on_learners(learn).items():
                progress.measures[name].append(value)
            self.rounds_done += 1
            now = time.perf_counter()
            progress.seconds.append(now - round_started)
            self.seconds += now - round_started
            if self.rounds_done == job.rounds or any(
                job.is_due(x, self.rounds_done) for x in pauses
            ):
                self._scalars = progress.scalars(job.rollout.steps) | self._statistics(rollout)
                self._since_report = _Progress()
            elif now - started > SLICE_SECONDS:
                return

    @property
    def env_steps(self) -> int:
        return self.rounds_done * self.job.rollout.steps

    def on_learner(self, call: Callable[[Any], Any]) -> Any:
        """To read what every learner has alike."""
        return workers.on_learners(self.learner_group, call, first_only=True)[0]

    def on_learners(self, call: Callable[[Any], Any]) -> Any:
        """Returns the first one's result."""
        return workers.on_learners(self.learner_group, call, first_only=False)[0]

    def warm_start(self, networks: dict[str, dict[str, np.ndarray]]) -> None:
        """Begin from another run's policy file."""
        self.on_learners(lambda learner: learner.warm_start(networks))

    def weights(self) -> dict[str, dict[str, Any]]:
        return self.on_learner(
            lambda learner: {
                role: member.unwrapped().get_state() for role, member in learner.module.items()
            }
        )

    def play(self, first_seed: int, episodes: int) -> dict[str, Any]:
        """Evaluate the greedy policy."""
        runner: Any = self.env_runner
        runner.team.set_arrays(self._team_arrays())
        job, reset_seeds = self.job, range(first_seed, first_seed + episodes)
        return play(
            job.env, job.blueprint.zone, GreedyTeam(runner.team), reset_seeds, job.evaluation
        )

    def get_arrays(self) -> dict[str, Any]:
        """All that training needs to go on, as nested dicts of arrays."""
        runners = self._on_samplers(lambda runner: (runner.index, runner.get_state(COLLECTOR)))
        return {
            "rounds_done": np.array(self.rounds_done),
            "seconds": np.array(self.seconds),
            "learner": self.on_learner(lambda learner: learner.get_arrays()),
            "runners": {str(index): state for index, state in runners},
        }

    def set_arrays(self, arrays: dict[str, Any]) -> None:
        self.rounds_done, self.seconds = int(arrays["rounds_done"]), float(arrays["seconds"])
        self.on_learners(lambda learner: learner.set_arrays(arrays["learner"]))
        runners = arrays.get("runners", {})
        self._on_samplers(lambda runner: runner.set_state(runners.get(str(runner.index), {})))

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        """For Tune. RLlib's own would be pickles, and would leave out the replay buffer."""
        write_tree(Path(checkpoint_dir) / STATE_FILE, self.get_arrays())

    def load_checkpoint(self, checkpoint_dir: Any) -> None:
        self.set_arrays(read_tree(Path(checkpoint_dir) / STATE_FILE))

    def _sample(self, episodes: list[Episodes]) -> Rollout:
        request = {
            "round_index": self.rounds_done,
            "exploration": self.exploration(self.env_steps),
            "weights": self._team_arrays(),
        }
        samples = self._on_samplers(lambda runner: runner.sample(**request))
        episodes += [batch for sample in samples for batch in sample.episodes]
        return join([sample.rollout for sample in samples])

    def _team_arrays(self) -> list[np.ndarray]:
        return self.on_learner(lambda learner: learner.team.get_arrays())

    def _on_samplers(self, call: Callable[[Any], Any]) -> list[Any]:
        return workers.on_runners(self.env_runner_group, call, self.job.rollout.runners)

    def _statistics(self, rollout: Rollout) -> dict[str, float]:
        runner: Any = self.env_runner
        team, frames = runner.team, rollout.frames
        if team.features.autoencoder is not None:
            # Beside remote runners, the local one's weights are old.
            team.set_arrays(self._team_arrays())
        sent = {"zone/bytes": team.bytes_sent(frames)}
        return team.features.statistics(frames) | sent | attention_statistics(team, frames)
