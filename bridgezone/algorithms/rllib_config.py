"""RLlib's config of our Algorithms."""

from operator import attrgetter
from pkgutil import resolve_name
from typing import Any, Self

import torch
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.utils import force_list

from bridgezone.algorithms.job import Job
from bridgezone.algorithms.learner import ArrayLearner
from bridgezone.algorithms.runner import ArrayEnvRunner
from bridgezone.errors import InputError
from bridgezone.models.rl_modules import ZoneRLModule, module_spec

MIRRORED = {
    "lr": "algorithm.lr",
    "gamma": "algorithm.gamma",
    "grad_clip": "algorithm.grad_clip",
    "num_env_runners": "rollout.runners",
}
"""RLlib's settings that mean just what one of the experiment's keys does."""

CALLED_HOOKS = ("on_algorithm_init", "on_train_result")

# These mean the same for every Algorithm, because it is RLlib or Tune that acts on them.
_HONOURED = {
    *("seed", "log_level", "log_sys_usage", "placement_strategy"),
    *("callbacks_class", *(f"callbacks_{hook}" for hook in CALLED_HOOKS)),
    *("num_cpus_for_main_process", "custom_resources_for_main_process"),
    *("num_cpus_per_env_runner", "custom_resources_per_env_runner"),
    *("num_learners", "num_cpus_per_learner", "num_gpus_per_learner"),
    *("custom_resources_per_learner", "local_gpu_idx"),
}
_BOOKKEEPING = {
    "job",
    "policies",
    "class",
    "algo_class",
    "simple_optimizer",
    "_is_frozen",
    "_is_atari",
}


class ArrayAlgorithmConfig(AlgorithmConfig):
    """The `job` decides what is learned. An RLlib setting that would change nothing is refused."""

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
        self.seed = seed
        usable = (
            gpus
            if gpus and torch.backends.cuda.is_built() and (learners or torch.cuda.is_available())
            else 0
        )
        self.learners(num_learners=learners, num_gpus_per_learner=usable)
        return self.take_job(job)

    def take_job(self, job: Job) -> Self:
        self.job = job
        for name, key in MIRRORED.items():
            setattr(self, name, attrgetter(key)(job))
        return self.multi_agent(policies=job.blueprint.role_names)

    def validate(self) -> None:
        # RLlib also validates a copy that it has changed for its own evaluation, which never runs.
        if not self.in_evaluation:
            self._refuse_ignored_settings()
            for callback in force_list(self.callbacks_class):
                check_hooks(callback)
        super().validate()

    def untouched(self) -> "ArrayAlgorithmConfig":
        """This config, had none of RLlib's settings been changed."""
        if self.job is None:
            raise InputError("This config has no experiment. Use rllib.algorithm_config().")
        return type(self)().take_job(self.job)

    def _refuse_ignored_settings(self) -> None:
        expected = vars(self.untouched())
        ignored = [
            name.strip("_")
            for name, value in vars(self).items()
            if name not in _HONOURED | _BOOKKEEPING and not name.startswith("__")
            if name not in expected or value != expected[name]
        ]
        if ignored:
            raise InputError(
                f"bridgezone's algorithms would ignore RLlib's {', '.join(ignored)}. "
                "Set the experiment's own keys instead: `bridgezone check` lists them."
            )

    def get_default_learner_class(self) -> type[ArrayLearner]:
        return resolve_name(self.job.algorithm.algorithm_class).learner_class

    def get_default_rl_module_spec(self) -> RLModuleSpec:
        return RLModuleSpec(module_class=ZoneRLModule)

    def get_multi_rl_module_spec(self, **kwargs: Any) -> Any:
        # Built on demand: RLlib copies its config on every iteration, and the autoencoder is large.
        return module_spec(self.job.blueprint, self.job.load_autoencoder())


def check_hooks(callback: Any) -> None:
    """Our runners make no episode objects, so most of an RLlib callback would never be called."""
    for hook in vars(RLlibCallback):
        base = getattr(RLlibCallback, hook)
        if (
            hook.startswith("on_")
            and hook not in CALLED_HOOKS
            and getattr(callback, hook, base) is not base
        ):
            raise InputError(
                f"{callback.__name__}.{hook} would never be called. bridgezone's algorithms call "
                f"only {' and '.join(CALLED_HOOKS)}."
            )
