"""The RLlib Algorithm behind every family: rounds of sampling and learning, and evaluation."""

import math
import time
import traceback
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import ray
import torch
from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec

from bridgezone.algorithms import seeds
from bridgezone.algorithms.episodes import Episodes, play, summarise
from bridgezone.algorithms.job import Job
from bridgezone.algorithms.learner import ArrayLearner
from bridgezone.algorithms.rollout import Rollout, join
from bridgezone.algorithms.runner import COLLECTOR, ArrayEnvRunner
from bridgezone.models.attention import attention_statistics
from bridgezone.models.features import zone_statistics
from bridgezone.models.rl_modules import ZoneRLModule, module_spec
from bridgezone.models.team import GreedyTeam

REPORTS = 50
ERROR_SAMPLE = 256


class WorkerLost(RuntimeError):
    """A runner or learner died. Going on from a checkpoint may well succeed."""


class _Failure(NamedTuple):
    error: Exception
    traceback: str


def _caught(call: Callable[[Any], Any], worker: Any) -> Any:
    """RLlib ends a remote worker that raises, and all that is then known is that it died."""
    try:
        return call(worker)
    except Exception as error:
        return _Failure(error, traceback.format_exc())


def _answers(results: list[Any], expected: int, workers: str) -> list[Any]:
    for result in results:
        if isinstance(result, _Failure):
            raise result.error from RuntimeError(f"In one of the {workers}:\n{result.traceback}")
    if len(results) < expected:
        raise WorkerLost(f"Only {len(results)} of {expected} {workers} answered.")
    return results


class ArrayAlgorithmConfig(AlgorithmConfig):
    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class=algo_class)
        self.job: Any = None
        self.run_folder: Path | None = None
        self.seed: Any = 0
        self.env_runner_cls: Any = ArrayEnvRunner
        self.log_sys_usage = False
        # A runner's error must stop the seed and be shown, not be retried in silence.
        self.restart_failed_env_runners = False
        # There are no connector states, and the weights go with each sample call.
        self._dont_auto_sync_env_runner_states = True

    def for_job(self, job: Job, *, seed: int = 0, learners: int = 0, gpus: float = 0.0) -> Self:
        """With no `learners`, the trial learns. `gpus` is each one's share, if CUDA is there."""
        self.job, self.seed = job, seed
        usable = (
            gpus
            if gpus and torch.backends.cuda.is_built() and (learners or torch.cuda.is_available())
            else 0
        )
        self.learners(num_learners=learners, num_gpus_per_learner=usable)
        self.env_runners(num_env_runners=job.rollout.runners, create_local_env_runner=True)
        self.multi_agent(policies=job.blueprint.role_names)
        return self

    def get_default_learner_class(self) -> type[ArrayLearner]:
        algorithm: Any = self.algo_class
        return algorithm.learner_class

    def get_default_rl_module_spec(self) -> RLModuleSpec:
        return RLModuleSpec(module_class=ZoneRLModule)

    def get_multi_rl_module_spec(self, **kwargs: Any) -> Any:
        # Built on demand: RLlib copies its config on every iteration, and the autoencoder is large.
        return module_spec(self.job.blueprint, self.job.load_autoencoder())


class ArrayAlgorithm(Algorithm):
    """One `train()` runs rounds up to the next report, evaluation or checkpoint.

    Its result has `timesteps_total`, `scalars`, `steps_per_second`, `checkpoint_due` and `done`.
    Nothing depends on the clock, so a seed gives the same weights every time.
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
        job = self.job
        report_every = math.ceil(job.steps / REPORTS)
        pauses = (report_every, job.evaluate_every, job.checkpoint_every)
        episodes: list[Episodes] = []
        measures = defaultdict(list)
        started, first_round = time.perf_counter(), self.rounds_done
        rollout = None
        while self.rounds_done < job.rounds:
            rollout = self._sample(episodes)
            learned = self.on_learners(ArrayLearner.learn, rollout, self.rounds_done)
            for name, value in learned.items():
                measures[name].append(value)
            self.rounds_done += 1
            if any(job.is_due(every, self.rounds_done) for every in pauses):
                break
        seconds = time.perf_counter() - started
        self.seconds += seconds
        if rollout is None:
            return

        self._scalars |= {name: float(np.mean(values)) for name, values in measures.items()}
        steps = (self.rounds_done - first_round) * job.rollout.steps
        self._scalars["speed/steps_per_second"] = steps / seconds
        self._scalars |= self._frozen_half_statistics(rollout)
        if episodes:
            self._scalars["train/return"] = summarise(episodes)["return"]

    @property
    def env_steps(self) -> int:
        return self.rounds_done * self.job.rollout.steps

    def on_learner(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """To read what every learner has alike."""
        return self.on_learners(method, *arguments, which=[0])

    def on_learners(
        self, method: Callable[..., Any], *arguments: Any, which: list[int] | None = None
    ) -> Any:
        """Returns the first one's result."""
        group: Any = self.learner_group
        results = group.foreach_learner(
            partial(_caught, lambda learner: method(learner, *arguments)), remote_actor_ids=which
        )
        return _answers(
            [r.get() for r in results if r.ok], len(which or range(max(1, len(group)))), "learners"
        )[0]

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
        runner.module.set_state(self.weights())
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
        self.on_learners(lambda learner, state: learner.set_arrays(state), arrays["learner"])
        runners = arrays.get("runners", {})
        self._on_samplers(lambda runner: runner.set_state(runners.get(str(runner.index), {})))

    def _sample(self, episodes: list[Episodes]) -> Rollout:
        request = {
            "round_index": self.rounds_done,
            "exploration": self.exploration(self.env_steps),
            "weights": self.weights(),
        }
        samples = self._on_samplers(lambda runner: runner.sample(**request))
        episodes += [batch for sample in samples for batch in sample.episodes]
        return join([sample.rollout for sample in samples])

    def _on_samplers(self, call: Callable[[Any], Any]) -> list[Any]:
        group: Any = self.env_runner_group
        runners = self.job.rollout.runners
        results = group.foreach_env_runner(partial(_caught, call), local_env_runner=not runners)
        return _answers(results, runners, "env runners")

    def _frozen_half_statistics(self, rollout: Rollout) -> dict[str, float]:
        statistics = zone_statistics(rollout.frames)
        runner: Any = self.env_runner
        statistics["zone/bytes"] = runner.team.bytes_sent(rollout.frames)
        statistics |= attention_statistics(runner.team, rollout.frames)
        if (autoencoder := runner.team.features.autoencoder) is not None:
            frames = rollout.frames
            observations = {}
            for role, slots in runner.collector.env.slots.items():
                seen = frames[f"observations/{role}"][frames["alive"][:, slots]]
                observations[role] = seen[:: len(seen) // ERROR_SAMPLE + 1].copy()
            statistics["gae/error"] = autoencoder.reconstruction_error(observations)
        return statistics
