"""RLlib's config of our Algorithms."""

from typing import Any, Self

import torch
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec

from bridgezone.algorithms.job import Job
from bridgezone.algorithms.learner import ArrayLearner
from bridgezone.algorithms.runner import ArrayEnvRunner
from bridgezone.models.rl_modules import ZoneRLModule, module_spec


class ArrayAlgorithmConfig(AlgorithmConfig):
    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class=algo_class)
        self.job: Any = None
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
