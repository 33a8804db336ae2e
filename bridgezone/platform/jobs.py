"""From a run folder to what the algorithms need. Only trials import this, since it needs torch."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from bridgezone.algorithms.config import LearningConfig
from bridgezone.algorithms.job import Job
from bridgezone.envs.protocol import Role
from bridgezone.platform.config import Experiment
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import blueprint_of
from bridgezone.platform.run_description import roles_in, state_size_in
from bridgezone.storage import remote
from bridgezone.storage.run_folder import Run

DEFAULT_INTERVALS = 5


def job_of(
    experiment: Experiment, roles: tuple[Role, ...], state_size: int, autoencoder: Path
) -> Job:
    assert isinstance(experiment.algorithm, LearningConfig)
    interval = -(-experiment.steps // DEFAULT_INTERVALS)
    return Job(
        env=experiment.env,
        blueprint=blueprint_of(experiment, roles, state_size),
        autoencoder=autoencoder if experiment.zone.shares_graph else None,
        algorithm=experiment.algorithm,
        rollout=experiment.rollout,
        evaluation=experiment.evaluation,
        steps=experiment.steps,
        evaluate_every=experiment.evaluate_every or interval,
        checkpoint_every=experiment.checkpoint_every or interval,
        gae=experiment.gae,
    )


@dataclass(frozen=True, kw_only=True)
class RunJob(Job):
    """Travels as the run's location, so that a runner or learner on any node gets its files."""

    run: Run
    experiment: Experiment

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self.run.location,)

    def __deepcopy__(self, memo: Any) -> Self:
        return self


def job_in(location: str) -> RunJob:
    run = Run.at(location)
    remote.fetch(run.path, without="seed_*")
    experiment = load_experiment(run.config)
    job = job_of(experiment, roles_in(run), state_size_in(run), run.autoencoder)
    return RunJob(**vars(job), run=run, experiment=experiment)


@lru_cache(maxsize=1)
def _received(location: str) -> RunJob:
    return job_in(location)
