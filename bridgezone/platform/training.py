"""Starting and continuing runs."""

import shlex
from datetime import datetime
from pathlib import Path

from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment
from bridgezone.platform.launch import launch
from bridgezone.platform.layers import Overrides, Source
from bridgezone.platform.loading import dump_experiment, load_experiment
from bridgezone.platform.overriding import run_experiment
from bridgezone.platform.plan import make_plan
from bridgezone.platform.ray_start import has_cluster, usable_cpus
from bridgezone.platform.resources import needs_of
from bridgezone.platform.runs import mark_interrupted, prepare_run, record_pilot, reopen
from bridgezone.platform.seed_lists import Seeds, listed_seeds
from bridgezone.storage.files import write_bytes
from bridgezone.storage.run_folder import Run, require_empty

CHANGEABLE = ("steps", "evaluate_every", "checkpoint_every", "evaluation.max_steps")


class SeedsFailed(RuntimeError):
    """Some seeds failed. The others finished, and `run` has them all in its summary."""

    def __init__(self, run: Run, errors: dict[int, str]) -> None:
        lines = [f"Seed {seed} failed: {error}" for seed, error in errors.items()]
        super().__init__("\n".join([*lines, f"See {run.seed(next(iter(errors))).error}."]))
        self.run = run


class Interrupted(KeyboardInterrupt):
    def __init__(self, run: Run) -> None:
        super().__init__(f"Interrupted. To go on: {_resume_command(run)}")
        self.run = run


def train(
    experiment: Source,
    *,
    seeds: Seeds = 1,
    overrides: Overrides = (),
    out: str | Path | None = None,
    quiet: bool = False,
) -> Run:
    """Trains each seed as a Tune trial, and returns the run folder.

    Args:
        experiment: A preset's name, a YAML or JSON file, or a mapping.
        seeds: How many, counted from 0, or which ones.
        overrides: A mapping with dotted keys, or `key=value` texts.
        out: A new or empty folder. The default is under `runs/`.
        quiet: Show no progress.

    Raises:
        InputError: Before anything is written.
        SeedsFailed: After the other seeds have finished.
    """
    loaded, chosen = load_experiment(experiment, overrides), listed_seeds(seeds)
    run = Run.at(default_folder(experiment) if out is None else out)
    _require_new(run)
    _require_cpus(loaded)
    new = prepare_run(loaded, quiet=quiet)
    with run.locked():
        _require_new(run)
        return _train_pending(new.write(run, chosen), new.plan.experiment, quiet)


def resume(
    path: str | Path, *, seeds: Seeds | None = None, overrides: Overrides = (), quiet: bool = False
) -> Run:
    """Continues a run's unfinished seeds from their last checkpoints, and adds any new `seeds`.

    `overrides` may raise `steps`, and change the other keys in `CHANGEABLE`.
    """
    run = Run.open(path)
    experiment = run_experiment(run, overrides, CHANGEABLE)
    with run.locked():
        if overrides and experiment.steps < load_experiment(run.config).steps:
            raise InputError("resume can raise steps, but not lower them.")
        make_plan(experiment)
        reopen(run, experiment, [] if seeds is None else listed_seeds(seeds))
        write_bytes(run.config, dump_experiment(experiment).encode())
        return _train_pending(run, experiment, quiet)


def _require_cpus(experiment: Experiment) -> None:
    if not has_cluster() and experiment.algorithm.name != "scripted":
        needs_of(experiment).require_fit([{"CPU": usable_cpus(), "GPU": 1000}], "this machine")


def _train_pending(run: Run, experiment: Experiment, quiet: bool) -> Run:
    pending = [seed for seed, entry in run.seeds.items() if entry["status"] == "pending"]
    try:
        if experiment.algorithm.name == "scripted":
            record_pilot(run, experiment, pending)
        elif pending:
            launch(run, quiet=quiet)
    except KeyboardInterrupt:
        raise Interrupted(run) from None
    finally:
        stopped = mark_interrupted(run)
    if stopped:
        raise Interrupted(run)
    if errors := {seed: entry["error"] for seed, entry in run.seeds.items() if "error" in entry}:
        raise SeedsFailed(run, errors)
    return run


def default_folder(experiment: Source) -> Path:
    name = Path(experiment).stem if isinstance(experiment, str | Path) else "run"
    folder = first = Path("runs") / f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
    number = 1
    while folder.exists():
        number += 1
        folder = first.with_name(f"{first.name}-{number}")
    return folder


def _require_new(run: Run) -> None:
    if run.exists():
        raise InputError(
            f"{run.path} already holds a run. Choose another --out, or continue it with: "
            f"{_resume_command(run)}"
        )
    require_empty(run.path)


def _resume_command(run: Run) -> str:
    return f"bridgezone resume {shlex.quote(str(run.path))}"
