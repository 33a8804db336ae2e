"""Gets Ray going, and trains a run folder's pending seeds on it."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name

from bridgezone.platform import ray_start
from bridgezone.platform.interrupts import as_child, run_in_child, sigterm_as_interrupt
from bridgezone.platform.loading import load_experiment
from bridgezone.storage.run_folder import Run

_TUNE_SETTINGS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    # Evaluation metrics are only in some results.
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    # Nothing ever restores Tune's own snapshots.
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",
    # Tune's newer reporter prints even with verbose=0.
    "RAY_AIR_NEW_OUTPUT": "0",
    # The user's relative paths keep their meaning.
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}


def launch(run: Run, *, quiet: bool) -> None:
    with_ray(f"{__name__}:train_pending", run.location, "quiet" if quiet else "")


def train_pending(location: str, quiet: str) -> None:
    from bridgezone.platform.tuning import run_trials, trial_config

    run = Run.open(location)
    pending = [seed for seed, entry in run.seeds.items() if entry["status"] == "pending"]
    trials = [trial_config(run, seed) for seed in pending]
    run_trials(
        trials, folder=run.path, experiments=[load_experiment(run.config)], quiet=bool(quiet)
    )


def with_ray(function: str, *arguments: str) -> None:
    """Calls `module:function` with Ray running, in a child process if it cannot start here."""
    if not ray_start.can_start_here():
        with sigterm_as_interrupt():
            run_in_child(__name__, [function, *arguments])
        return
    with (
        _without_log_noise(),
        ray_start.environment(_TUNE_SETTINGS),
        ray_start.ray_session(),
        # After Ray's start, which sets a handler of its own.
        sigterm_as_interrupt(),
    ):
        resolve_name(function)(*arguments)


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
    with as_child() as given:
        with_ray(*given)
