"""Trains a run folder's pending seeds as parallel Tune trials."""

import logging
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from bridgezone.algorithms.config import LearningConfig
from bridgezone.envs.protocol import Role
from bridgezone.platform import ray_start
from bridgezone.platform.config import Experiment
from bridgezone.platform.interrupts import (
    interrupted_with_parent,
    run_in_child,
    sigterm_as_interrupt,
)
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import blueprint_of
from bridgezone.platform.run_description import roles_in, state_size_in
from bridgezone.platform.terminal import progress_bars
from bridgezone.storage.run_folder import Run

if TYPE_CHECKING:
    from bridgezone.algorithms.job import Job

DEFAULT_INTERVALS = 5

_TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    # Tune's newer reporter prints even with verbose=0.
    "RAY_AIR_NEW_OUTPUT": "0",
    # The user's relative paths keep their meaning.
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}


def launch(run: Run, *, quiet: bool) -> None:
    if not ray_start.can_start_here():
        with sigterm_as_interrupt():
            run_in_child(__name__, [str(run.path), *(["quiet"] if quiet else [])])
        return
    with (
        _without_log_noise(),
        ray_start.environment(_TUNE_SETTINGS),
        ray_start.ray_session(),
        # After Ray's start, which sets a handler of its own.
        sigterm_as_interrupt(),
    ):
        _fit(run, load_experiment(run.config), quiet)


def job_of(
    experiment: Experiment, roles: tuple[Role, ...], state_size: int, autoencoder: Path
) -> "Job":
    from bridgezone.algorithms.job import Job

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
    )


def _fit(run: Run, experiment: Experiment, quiet: bool) -> None:
    from ray import tune

    from bridgezone.callbacks.progress import ShowProgress
    from bridgezone.callbacks.recording import RecordSeeds
    from bridgezone.callbacks.saving import SaveSeed
    from bridgezone.callbacks.tensorboard import WriteTensorBoard

    job = job_of(experiment, roles_in(run), state_size_in(run), run.autoencoder)
    seeds = [seed for seed, entry in run.seeds.items() if entry["status"] == "pending"]
    algorithm = resolve_name(job.algorithm.algorithm_class)
    config = algorithm.get_default_config().for_job(job).callbacks(SaveSeed)
    space: dict[str, Any] = config.to_dict() | {
        "seed": tune.grid_search(seeds),
        "run_folder": run.path,
    }
    # Tune's own files are pickles, and the run folder has all that is needed.
    with progress_bars(quiet=quiet) as bars, tempfile.TemporaryDirectory() as scratch:
        callbacks = [
            WriteTensorBoard(run),
            RecordSeeds(run),
            ShowProgress(bars, seeds, job.rounds * job.rollout.steps),
        ]
        run_config = tune.RunConfig(
            storage_path=scratch,
            verbose=0,
            callbacks=callbacks,
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
        )
        tune.Tuner(algorithm, param_space=space, run_config=run_config).fit()


@contextmanager
def _without_log_noise() -> Iterator[None]:
    """A seed's failure still reaches the summary and its error.txt."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


if __name__ == "__main__":
    with interrupted_with_parent():
        launch(Run.open(sys.argv[1]), quiet="quiet" in sys.argv[2:])
