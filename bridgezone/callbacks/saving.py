"""In the trial: restore from and write checkpoints, and save and evaluate the final policy."""

from typing import Any

from ray.rllib.callbacks.callbacks import RLlibCallback

from bridgezone.algorithms import seeds
from bridgezone.algorithms.learner import ArrayLearner
from bridgezone.storage.checkpoints import write_tree
from bridgezone.storage.run_folder import Run


class SaveSeed(RLlibCallback):
    """Stands in for RLlib's checkpoints, which are pickles and leave out the replay buffer."""

    def on_algorithm_init(self, *, algorithm: Any, **kwargs: Any) -> None:
        self.folder = Run(algorithm.config.run_folder).seed(algorithm.config.seed)
        if checkpoint := self.folder.checkpoints.latest():
            algorithm.set_arrays(checkpoint)

    def on_train_result(self, *, algorithm: Any, result: dict[str, Any], **kwargs: Any) -> None:
        if result["checkpoint_due"]:
            self.folder.checkpoints.save(algorithm.env_steps, algorithm.get_arrays())
        if result["done"]:
            # First, so that a failure in the long evaluation does not cost the policy.
            write_tree(self.folder.policy, algorithm.on_learner(ArrayLearner.network_arrays))
            episodes = algorithm.job.evaluation.episodes
            result["final_evaluation"] = algorithm.play(seeds.FINAL_EVALUATION, episodes)
