"""In the trial: one seed's RLlib Algorithm, and everything that goes into the seed's folder."""

from pkgutil import resolve_name
from typing import Any

from ray.rllib.callbacks.callbacks import RLlibCallback

from bridgezone.algorithms import seeds
from bridgezone.algorithms.algorithm import ArrayAlgorithm
from bridgezone.algorithms.learner import ArrayLearner
from bridgezone.callbacks.tensorboard import Events
from bridgezone.platform.jobs import job_in
from bridgezone.platform.user_callbacks import callback_classes
from bridgezone.storage import remote
from bridgezone.storage.checkpoints import write_tree


class SeedTraining:
    """Goes on from the newest checkpoint. RLlib's are pickles, and leave out the replay."""

    def __init__(self, location: str, seed: int, gpus: float, tune_storage: Any) -> None:
        self.job = job = job_in(location)
        self.folder = job.run.seed(seed)
        family = resolve_name(job.algorithm.algorithm_class)
        config = family.get_default_config().for_job(job, seed=seed)
        if callbacks := callback_classes(job.experiment, RLlibCallback):
            config.callbacks(callbacks)
        self.algorithm: ArrayAlgorithm = family(config=config, storage=tune_storage)
        if checkpoint := self.folder.checkpoints.latest():
            self.algorithm.set_arrays(checkpoint)
        self.saved_at = self.algorithm.env_steps
        self.folder.drop_metrics_after(self.saved_at)
        self.events = Events(self.folder.path, after=self.saved_at)

    def step(self, stop_at: int | None) -> dict[str, Any]:
        before = self.algorithm.env_steps
        trained = self.algorithm.train()
        env_steps, scalars = trained["timesteps_total"], trained["scalars"]
        # Before the checkpoint, so that a kill between the two leaves no gap in the curves.
        if scalars and env_steps > before:
            self.folder.add_metrics(env_steps, scalars)
            self.events.add_scalars(scalars, env_steps)
        if trained["checkpoint_due"]:
            self.checkpoint()
        result = {key: trained[key] for key in ("timesteps_total", "steps_per_second", "done")}
        if trained["done"]:
            result["final_evaluation"] = self._finish()
        # Only at a report: the other results come by the clock.
        elif stop_at is not None and env_steps >= stop_at and scalars:
            self.checkpoint()
            episodes = self.job.evaluation.progress_episodes
            progress = self.algorithm.play(seeds.PROGRESS_EVALUATION, episodes)
            result |= {"done": True, "progress": progress}
        return scalars | result

    def checkpoint(self) -> None:
        if self.algorithm.env_steps > self.saved_at:
            self._upload_curves()
            self.folder.checkpoints.save(self.algorithm.env_steps, self.algorithm.get_arrays())
            self.saved_at = self.algorithm.env_steps

    def close(self) -> None:
        self.algorithm.stop()

    def _finish(self) -> dict[str, Any]:
        # First, so that a failure in the long evaluation does not cost the policy.
        write_tree(self.folder.policy, self.algorithm.on_learner(ArrayLearner.network_arrays))
        return self.algorithm.play(seeds.FINAL_EVALUATION, self.job.evaluation.episodes)

    def _upload_curves(self) -> None:
        for path in (self.folder.metrics, self.events.path):
            if path.exists():
                remote.upload(path)
