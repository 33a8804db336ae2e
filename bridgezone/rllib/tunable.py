"""Our algorithms as one RLlib Algorithm that a hand-written `tune.Tuner` can take."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NoReturn, Self

from bridgezone.algorithms.algorithm import ArrayAlgorithm
from bridgezone.algorithms.job import Job
from bridgezone.algorithms.rllib_config import MIRRORED, ArrayAlgorithmConfig
from bridgezone.errors import InputError
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.platform.config import Experiment
from bridgezone.platform.jobs import job_of
from bridgezone.platform.layers import Overrides, Source
from bridgezone.platform.loading import experiment_dict, load_experiment
from bridgezone.platform.plan import make_plan
from bridgezone.platform.pretraining import autoencoder_for

# The keys that only `bridgezone.train` acts on, and what takes their place.
_LEFT_TO_TUNE = {
    "callbacks": "config.callbacks() or tune.RunConfig",
    "loggers": "tune.RunConfig",
    "checkpoint_every": "tune.CheckpointConfig",
    "warm_start": "algorithm.warm_start(read_tree(policy_file))",
    "resources": "config.learners() and config.resources()",
}


@dataclass(frozen=True, kw_only=True)
class _FolderlessJob(Job):
    """Carries its autoencoder, so that runners and learners on other nodes get the same one."""

    experiment: Experiment

    @cached_property
    def _frozen(self) -> FrozenAutoencoder | None:
        return autoencoder_for(self.experiment, quiet=True) if self.autoencoder else None

    def load_autoencoder(self) -> FrozenAutoencoder | None:
        return self._frozen

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_frozen": self._frozen}

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def _job(experiment: Experiment) -> _FolderlessJob:
    plan = make_plan(_checked(experiment))
    job = job_of(plan.experiment, plan.roles, plan.state_size, Path())
    return _FolderlessJob(**vars(job), experiment=plan.experiment)


def _checked(experiment: Experiment) -> Experiment:
    if experiment.algorithm.name == "scripted":
        raise InputError("algorithm.name=scripted learns nothing, so it is no RLlib Algorithm.")
    for key, instead in _LEFT_TO_TUNE.items():
        if getattr(experiment, key) != Experiment.model_fields[key].default:
            raise InputError(f"{key} would be ignored outside bridgezone.train. Use {instead}.")
    return experiment


class ExperimentConfig(ArrayAlgorithmConfig):
    """Holds the experiment as plain data. Each trial works its job out after Tune has chosen."""

    def __init__(self, algo_class: type | None = None) -> None:
        super().__init__(algo_class=algo_class or ExperimentAlgorithm)
        self.experiment: dict[str, Any] = {}
        self.varied: dict[str, Any] = {}

    def vary(self, overrides: Mapping[str, Any]) -> Self:
        """Overrides of the experiment by dotted keys, whose values may be Tune's search spaces."""
        self.varied = self.varied | dict(overrides)
        return self

    def validate(self) -> None:
        if self.experiment and not self.in_evaluation and not self._is_frozen:
            # Tune's samplers give numpy's numbers.
            overrides = json.loads(json.dumps(self._overrides(), default=_plain_number))
            self.take_job(_job(load_experiment(self.experiment, overrides)))
        super().validate()

    def untouched(self) -> ArrayAlgorithmConfig:
        untouched = super().untouched()
        vars(untouched).update(experiment=self.experiment, varied=self.varied)
        return untouched

    def to_dict(self) -> dict[str, Any]:
        """Without the job, since this goes into every result."""
        return super().to_dict() | {"job": None}

    def _overrides(self) -> dict[str, Any]:
        overrides = dict(self.varied)
        for name, key in MIRRORED.items():
            section, field = key.split(".")
            value = getattr(self, name)
            if (
                value != self.experiment[section][field]
                and overrides.setdefault(key, value) != value
            ):
                raise InputError(f"RLlib's {name} and the varied {key} are one setting. Keep one.")
        return overrides


class ExperimentAlgorithm(ArrayAlgorithm):
    """Trains with the family that its experiment names. One `train()` ends with an evaluation.

    So every result has a fresh `evaluation/return` for Tune's schedulers and searchers. It also has
    `timesteps_total`, `done`, and the latest of the other scalars by their tags.
    """

    @classmethod
    def get_default_config(cls) -> ExperimentConfig:
        return ExperimentConfig(algo_class=cls)

    def exploration(self, env_steps: int) -> float:
        return resolve_name(self.job.algorithm.algorithm_class).exploration(self, env_steps)

    def step(self) -> dict[str, Any]:
        scalars: dict[str, float] = {}
        while "evaluation/return" not in scalars:
            result = super().step()
            scalars |= result["scalars"]
        steps = dict.fromkeys(["timesteps_total", "num_env_steps_sampled_lifetime"], self.env_steps)
        return scalars | steps | {"done": result["done"]}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        """Lets `reuse_actors` save each trial the seconds that importing RLlib takes."""
        self.cleanup()
        self.config = self.get_default_config().update_from_dict(new_config)
        self.config.validate()
        self.config.freeze()
        self.setup(self.config)
        return True

    def save_to_path(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise InputError("save_to_path would lose the replay and the step. Use save and restore.")


def algorithm_config(experiment: Source, overrides: Overrides = ()) -> ExperimentConfig:
    """The RLlib config of an experiment. The arguments are those of `bridgezone.train`."""
    job = _job(load_experiment(experiment, overrides))
    job.load_autoencoder()  # Into the cache, or each trial would pretrain it.
    config = ExperimentConfig()
    config.experiment = experiment_dict(job.experiment)
    return config.take_job(job)


def _plain_number(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise InputError(f"{value!r} is no plain value. A search space needs a tune.Tuner.")
    return value.tolist()
