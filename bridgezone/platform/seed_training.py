"""In the trial: one seed's RLlib Algorithm, and everything that goes into the seed's folder."""

import time
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

import torch

from bridgezone.algorithms import seeds
from bridgezone.algorithms.algorithm import ArrayAlgorithm
from bridgezone.algorithms.learner import ArrayLearner
from bridgezone.callbacks.pictures import episode_picture
from bridgezone.callbacks.tensorboard import Events
from bridgezone.models.team import GreedyTeam
from bridgezone.platform.flat import flat_settings
from bridgezone.platform.jobs import job_in
from bridgezone.platform.user_callbacks import rllib_callbacks
from bridgezone.storage import remote
from bridgezone.storage.checkpoints import read_tree, write_tree

STEPS_BETWEEN_PICTURES = 10_000
SECONDS_BETWEEN_UPLOADS = 30


class SeedTraining:
    """Goes on from the newest checkpoint, and forgets what was logged after it."""

    def __init__(self, location: str, seed: int, gpus: float, tune_storage: Any) -> None:
        self.job = job = job_in(location)
        self.seed, self.folder = seed, job.run.seed(seed)
        # Ray would see to this, unless the user's OMP_NUM_THREADS is set for the whole machine.
        cpus = max(1, int(job.experiment.resources.cpus))
        torch.set_num_threads(min(torch.get_num_threads(), cpus))
        family = resolve_name(job.algorithm.algorithm_class)
        config = family.get_default_config().for_job(
            job, seed=seed, learners=job.experiment.resources.learners, gpus=gpus
        )
        self.algorithm: ArrayAlgorithm = family(config=config, storage=tune_storage)
        try:
            self._restore()
        except BaseException:
            self.close()
            raise

    def _restore(self) -> None:
        algorithm, experiment = self.algorithm, self.job.experiment
        if checkpoint := self.folder.checkpoints.latest():
            algorithm.set_arrays(checkpoint)
        elif experiment.warm_start is not None:
            algorithm.warm_start(read_tree(self.job.run.starting_policy(self.seed)))
        self.saved_at = self.pictured_at = algorithm.env_steps
        self.reported_at = self.folder.drop_metrics_after(self.saved_at)
        self.uploaded = time.monotonic()
        self.events = Events(self.folder.path, after=self.saved_at)
        settings = flat_settings(experiment) | {"seed": self.seed}
        self.events.add_settings({k: v for k, v in settings.items() if not k.startswith("loggers")})
        # Not through RLlib's config, which would send them to runners that never call them.
        algorithm.callbacks = rllib_callbacks(experiment)
        for callback in algorithm.callbacks:
            callback.on_algorithm_init(algorithm=algorithm, metrics_logger=algorithm.metrics)

    def step(self, stop_at: int | None) -> dict[str, Any]:
        """Trains for a few seconds. At the first report from `stop_at` on, it ends instead."""
        algorithm, before = self.algorithm, self.algorithm.env_steps
        unfinished = algorithm.rounds_done < self.job.rounds
        if stop_at is not None and stop_at <= self.reported_at == before and unfinished:
            self.checkpoint()
            episodes = self.job.evaluation.progress_episodes
            return self._result(True, progress=algorithm.play(seeds.PROGRESS_EVALUATION, episodes))
        trained = algorithm.train()
        scalars = trained["scalars"] if "speed/steps_per_second" in trained["scalars"] else {}
        # Before the checkpoint, so that a kill between the two leaves no gap in the curves.
        if scalars:
            self._report(scalars, trained["done"])
        if trained["checkpoint_due"]:
            self.checkpoint()
        if trained["done"]:
            return self._result(True, **scalars, final_evaluation=self._finish())
        return self._result(False, **scalars)

    def checkpoint(self) -> None:
        if self.algorithm.env_steps > self.saved_at:
            self._upload_curves()
            self.folder.checkpoints.save(self.algorithm.env_steps, self.algorithm.get_arrays())
            self.saved_at = self.algorithm.env_steps

    def close(self) -> None:
        self.algorithm.stop()
        if remote.is_mirrored(self.folder.path):
            remote.discard_mirrors()

    def _result(self, done: bool, **more: Any) -> dict[str, Any]:
        env_steps = self.algorithm.env_steps
        speed = env_steps / self.algorithm.seconds
        return more | {"timesteps_total": env_steps, "steps_per_second": speed, "done": done}

    def _report(self, scalars: dict[str, float], done: bool) -> None:
        self.reported_at = step = self.algorithm.env_steps
        self.folder.add_metrics(step, scalars)
        self.events.add_scalars(scalars, step)
        due = "evaluation/return" in scalars and step >= self.pictured_at + STEPS_BETWEEN_PICTURES
        if done or due:
            self.pictured_at = step
            runner: Any = self.algorithm.env_runner
            # Many envs draw nothing, and one that draws badly must not cost the run.
            with suppress(Exception):
                picture = episode_picture(self.job, GreedyTeam(runner.team))
                self.events.add_picture("evaluation/episode", picture, step)
        if time.monotonic() > self.uploaded + SECONDS_BETWEEN_UPLOADS:
            self._upload_curves()

    def _finish(self) -> dict[str, Any]:
        # First, so that a failure in the long evaluation does not cost the policy.
        write_tree(self.folder.policy, self.algorithm.on_learner(ArrayLearner.network_arrays))
        evaluation = self.algorithm.play(seeds.FINAL_EVALUATION, self.job.evaluation.episodes)
        self.events.add_scalars({"final/return": evaluation["return"]}, self.algorithm.env_steps)
        self._upload_curves()
        return evaluation

    def _upload_curves(self) -> None:
        for path in (self.folder.metrics, self.events.path):
            if path.exists():
                remote.upload(path)
        self.uploaded = time.monotonic()
