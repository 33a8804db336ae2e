"""Runs seeds of any run folders as Tune trials. Import this only under `launch.with_ray`."""

import tempfile
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.schedulers import TrialScheduler
from ray.tune.search import Searcher

from bridgezone.callbacks.progress import ShowProgress
from bridgezone.callbacks.recording import RecordSeeds
from bridgezone.callbacks.stopping import CheckpointAndStop, Stopped
from bridgezone.platform.config import Experiment
from bridgezone.platform.interrupts import deferred_interrupt
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.resources import Node, needs_of
from bridgezone.platform.terminal import progress_bars
from bridgezone.platform.trial import SeedTrial
from bridgezone.platform.user_callbacks import tune_callbacks
from bridgezone.storage.run_folder import Run


def trial_config(run: Run, seed: int, stop_at: int | None = None) -> dict[str, Any]:
    """At the first report after `stop_at` env steps, the seed is checkpointed and evaluated."""
    return {"run": run.location, "seed": seed, "stop_at": stop_at}


class _Listed(Searcher):
    def __init__(self, configs: Sequence[dict[str, Any]]) -> None:
        super().__init__()
        self.waiting = list(reversed(configs))

    def suggest(self, trial_id: str) -> Any:
        return self.waiting.pop() if self.waiting else Searcher.FINISHED

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        pass


def run_trials(
    trials: Sequence[dict[str, Any]] | Searcher,
    *,
    experiments: Sequence[Experiment],
    count: int | None = None,
    scheduler: TrialScheduler | None = None,
    callbacks: Sequence[tune.Callback] = (),
    quiet: bool,
) -> None:
    """Trains seeds, and records in their runs' summaries how each one ends.

    Args:
        trials: Each a `trial_config`, or a searcher that suggests them.
        experiments: One of each kind that the trials will have. Each must fit the cluster. The
            first gives the retries, and the user's Tune callbacks and loggers.
        count: How many trials a searcher will suggest, which decides their shares of a GPU.

    Raises:
        KeyboardInterrupt: Once the running seeds have a checkpoint.
    """
    if not isinstance(trials, Searcher):
        trials, count = _Listed(trials), len(trials)
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    seeds = count or 2**31
    kinds = [needs_of(experiment, nodes, seeds) for experiment in experiments]
    for needs in kinds:
        needs.require_fit(nodes, "the cluster")

    # Tune's own files are pickles, and the run folders have all that is needed.
    with (
        progress_bars(quiet=quiet) as bars,
        tempfile.TemporaryDirectory() as scratch,
        deferred_interrupt() as stop_requested,
    ):
        ours = [RecordSeeds(), ShowProgress(bars, _steps_of), CheckpointAndStop(stop_requested)]
        try:
            tune.run(
                tune.with_resources(SeedTrial, partial(_reserve, nodes, seeds)),
                search_alg=trials,
                num_samples=-1,
                scheduler=scheduler,
                max_concurrent_trials=max(needs.at_once(nodes) for needs in kinds),
                reuse_actors=True,
                max_failures=experiments[0].resources.retries,
                raise_on_failed_trial=False,
                callbacks=[*ours, *callbacks, *tune_callbacks(experiments[0])],
                trial_dirname_creator=lambda trial: trial.trial_id,
                storage_path=scratch,
                verbose=0,
            )
        except Stopped:
            raise KeyboardInterrupt from None


def _reserve(nodes: list[Node], seeds: int, config: dict[str, Any]) -> tune.PlacementGroupFactory:
    return tune.PlacementGroupFactory(needs_of(_experiment_at(config["run"]), nodes, seeds).bundles)


def _steps_of(location: str) -> int:
    experiment = _experiment_at(location)
    return experiment.rollout.rounds_for(experiment.steps) * experiment.rollout.steps


def _experiment_at(location: str) -> Experiment:
    config = Run.at(location).config
    return _loaded(config, config.read_bytes())


@lru_cache(maxsize=64)
def _loaded(config: Path, content: bytes) -> Experiment:
    return load_experiment(config)
