"""Runs seeds of any run folders as Tune trials. Import this only under `launch.with_ray`."""

import tempfile
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.search import Searcher

from bridgezone.callbacks.progress import ShowProgress
from bridgezone.callbacks.recording import RecordSeeds
from bridgezone.callbacks.stopping import CheckpointAndStop, Stopped
from bridgezone.errors import InputError
from bridgezone.platform import nodes as cluster
from bridgezone.platform import ray_start
from bridgezone.platform.config import Experiment
from bridgezone.platform.flat import flat_settings
from bridgezone.platform.interrupts import deferred_interrupt
from bridgezone.platform.loading import experiment_dict, load_experiment
from bridgezone.platform.resources import Node, needs_of
from bridgezone.platform.run_description import roles_in, state_size_in
from bridgezone.platform.terminal import console, progress_bars
from bridgezone.platform.trial import SeedTrial
from bridgezone.platform.user_callbacks import tune_callbacks
from bridgezone.storage.run_folder import Run
from bridgezone.user_code.references import file_reference, references_in

MOST_WAITING = 200


def trial_config(
    run: Run, seed: int, *, stop_at: int | None = None, label: str = ""
) -> dict[str, Any]:
    """At its first report from `stop_at` env steps on, the seed is checkpointed and evaluated."""
    config = {"run": run.location, "seed": seed, "stop_at": stop_at, "label": label}
    experiment = _experiment_at(run.location)
    if not experiment.loggers:
        return config
    # Loggers take a trial's config for its hyperparameters.
    return {k: v for k, v in flat_settings(experiment).items() if "loggers." not in k} | config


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
    folder: Path | None = None,
    experiments: Sequence[Experiment],
    count: int | None = None,
    callbacks: Sequence[tune.Callback] = (),
    quiet: bool,
) -> None:
    """Trains seeds, and records in their runs' summaries how each one ends.

    Args:
        trials: Each a `trial_config`, or a searcher that suggests them.
        folder: Where the runs are. Every node must see it.
        experiments: One of each kind that the trials will have. The first gives the retries, and
            the user's Tune callbacks and loggers.
        count: How many trials a searcher will suggest, which decides their shares of a GPU.

    Raises:
        KeyboardInterrupt: Once the running seeds have a checkpoint.
    """
    listed = not isinstance(trials, Searcher)
    if not isinstance(trials, Searcher):
        count = len(trials)
        trials = _Listed(trials)
    nodes, grows, seeds = cluster.resources(), cluster.can_grow(), count or MOST_WAITING
    kinds = [needs_of(experiment, (), nodes, seeds) for experiment in experiments]
    for shortfall in filter(None, (needs.shortfall(nodes, _place()) for needs in kinds)):
        if not grows:
            raise InputError(shortfall)
        console(stderr=True, quiet=quiet).print(f"{shortfall} Waiting for it to grow.")
    if folder is not None and not ray_start.started_here():
        cluster.require_access(folder, _modules_named(experiments))
    # Waiting trials make a cluster grow, but a search learns most from trials that have ended.
    slots = MOST_WAITING if listed or grows else 1
    slots = max(slots, *(needs.at_once(nodes) for needs in kinds))

    # Tune's own files are pickles, and the run folders have all that is needed.
    with (
        progress_bars(quiet=quiet) as bars,
        tempfile.TemporaryDirectory() as scratch,
        deferred_interrupt() as stop_requested,
    ):
        ours = [RecordSeeds(), ShowProgress(bars, _steps_of), CheckpointAndStop(stop_requested)]
        try:
            tune.run(
                tune.with_resources(SeedTrial, partial(_reserve, nodes, seeds, grows)),
                search_alg=trials,
                num_samples=-1,
                max_concurrent_trials=slots,
                reuse_actors=True,
                max_failures=experiments[0].resources.retries,
                raise_on_failed_trial=False,
                callbacks=[*ours, *callbacks, *tune_callbacks(experiments[0])],
                trial_name_creator=_trial_name,
                trial_dirname_creator=lambda trial: trial.trial_id,
                storage_path=scratch,
                verbose=0,
            )
        except Stopped:
            raise KeyboardInterrupt from None


def _reserve(
    nodes: list[Node], seeds: int, grows: bool, config: dict[str, Any]
) -> tune.PlacementGroupFactory:
    run, experiment = Run.at(config["run"]), _experiment_at(config["run"])
    needs = needs_of(experiment, roles_in(run), nodes, seeds, state_size_in(run))
    if not grows and (shortfall := needs.shortfall(nodes, _place())):
        raise InputError(shortfall)
    return tune.PlacementGroupFactory(needs.bundles)


def _place() -> str:
    return "this machine" if ray_start.started_here() else "the cluster"


def _modules_named(experiments: Sequence[Experiment]) -> list[str]:
    named = (text for each in experiments for _, text in references_in(experiment_dict(each)))
    modules = (text.partition(":")[0] for text in named if not file_reference(text))
    return sorted({module.partition(".")[0] for module in modules})


def _trial_name(trial: Any) -> str:
    return f"{Run.at(trial.config['run']).path.name}-seed_{trial.config['seed']}"


def _steps_of(location: str) -> int:
    experiment = _experiment_at(location)
    return experiment.rollout.rounds_for(experiment.steps) * experiment.rollout.steps


def _experiment_at(location: str) -> Experiment:
    config = Run.at(location).config
    return _loaded(config, config.read_bytes())


@lru_cache(maxsize=64)
def _loaded(config: Path, content: bytes) -> Experiment:
    return load_experiment(config)
