"""Starting and continuing runs."""

import secrets
import shlex
from datetime import datetime
from pathlib import Path
from typing import Any

from bridgezone.errors import InputError
from bridgezone.platform import ray_start
from bridgezone.platform.config import Experiment
from bridgezone.platform.flat import differences, edited_files, flat_settings
from bridgezone.platform.launch import launch
from bridgezone.platform.layers import Overrides, Source
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.overriding import run_experiment
from bridgezone.platform.plan import make_plan
from bridgezone.platform.resources import require_fit_here
from bridgezone.platform.run_code import save_experiment
from bridgezone.platform.runs import (
    mark_interrupted,
    prepare_run,
    record_pilot,
    reopen,
    restored_if_refused,
)
from bridgezone.platform.seed_lists import Seeds, listed_seeds
from bridgezone.platform.user_callbacks import check_callbacks
from bridgezone.storage import remote
from bridgezone.storage.run_folder import Run, new_folder, require_empty
from bridgezone.storage.sweep_folder import Sweep

CHANGEABLE = (
    "steps",
    "evaluate_every",
    "checkpoint_every",
    "evaluation.max_steps",
    "resources",
    "loggers",
)


class SeedsFailed(RuntimeError):
    """Some seeds failed. The others finished, and `run` has them all in its summary."""

    def __init__(self, run: Run, errors: dict[int, str]) -> None:
        lines = [f"Seed {seed} failed: {error}" for seed, error in errors.items()]
        first = remote.location(run.seed(next(iter(errors))).error)
        super().__init__("\n".join([*lines, f"See {first}."]))
        self.run = run


class Interrupted(KeyboardInterrupt):
    def __init__(self, run: Run) -> None:
        super().__init__(f"Interrupted. To go on: {resume_command(run.location)}")
        self.run = run


def train(
    experiment: Source,
    *,
    seeds: Seeds = 1,
    overrides: Overrides = (),
    out: str | Path | None = None,
    address: str | None = None,
    resume: bool = False,
    quiet: bool = False,
) -> Run:
    """Trains each seed as a Tune trial, and returns the run folder.

    Args:
        experiment: A preset's name, a YAML or JSON file, or a mapping.
        seeds: How many, counted from 0, or which ones.
        overrides: A mapping with dotted keys, or `key=value` texts.
        out: A new or empty folder, or an S3 URI. The default is under `runs/`.
        address: A Ray cluster. The default is RAY_ADDRESS, or else this machine.
        resume: If `out` holds a run of this experiment, continue it.
        quiet: Show no progress.

    Raises:
        InputError: Leaving nothing behind.
        SeedsFailed: After the other seeds have finished.
    """
    loaded, chosen = load_experiment(experiment, overrides), listed_seeds(seeds)
    if resume and out is None:
        raise InputError("--resume needs --out, to know which run to continue.")
    run = Run.at(default_folder(experiment) if out is None else out)
    with ray_start.using(address):
        if resume and run.exists():
            return _continue(run, chosen, _changes(Run.open(run.path), loaded), quiet)
        _require_new(run)
        new = prepare_run(loaded, quiet=quiet)
        with new_folder(run.path, lambda: _require_new(run)):
            return _train_pending(new.write(run, chosen), quiet)


def resume(
    path: str | Path,
    *,
    seeds: Seeds | None = None,
    overrides: Overrides = (),
    address: str | None = None,
    quiet: bool = False,
) -> Any:
    """Continues a run's unfinished seeds from their last checkpoints, and adds any new `seeds`.

    `overrides` may raise `steps`, and change the other keys in `CHANGEABLE`. Returns the run, or
    the sweep if `path` is one.
    """
    with ray_start.using(address):
        if Sweep.at(path).exists():
            from bridgezone.platform.sweeps.running import resume_sweep

            return resume_sweep(path, seeds=seeds, overrides=overrides, quiet=quiet)
        added = [] if seeds is None else listed_seeds(seeds)
        return _continue(Run.open(path), added, overrides, quiet)


def _continue(run: Run, added: list[int], overrides: Overrides, quiet: bool) -> Run:
    with run.locked():
        # Another command may have held the folder until now.
        remote.fetch(run.path)
        experiment = run_experiment(run, overrides, CHANGEABLE)
        if overrides and experiment.steps < load_experiment(run.config).steps:
            raise InputError("resume can raise steps, but not lower them.")
        plan = make_plan(experiment)
        require_fit_here(experiment, plan.roles, plan.state_size)
        check_callbacks(experiment)
        with restored_if_refused(run):
            reopen(run, experiment, added)
            save_experiment(run, experiment)
            return _train_pending(run, quiet)


def _changes(run: Run, wanted: Experiment) -> dict[str, Any]:
    """The overrides that turn the run's experiment into this one."""
    saved, wanted = load_experiment(run.config), make_plan(wanted).experiment
    keys = [key for key in differences(saved, wanted) if key != "description"]
    for key in keys:
        if not any(f"{key}.".startswith(f"{allowed}.") for allowed in CHANGEABLE):
            raise InputError(
                f"{run.location} holds a run with another {key}, so --resume cannot continue it. "
                "Choose another --out."
            )
    if edited := edited_files(saved, wanted):
        raise InputError(
            f"{edited[0]} has changed since the run began. Choose another --out, or go on with "
            f"the run's own copy: {resume_command(run.location)}"
        )
    changes = {key: value for key, value in flat_settings(wanted).items() if key in keys}
    return changes | {f"loggers.{name}": False for name in saved.loggers.keys() - wanted.loggers}


def _train_pending(run: Run, quiet: bool) -> Run:
    pending = [seed for seed, entry in run.seeds.items() if entry["status"] == "pending"]
    experiment = load_experiment(run.config)
    try:
        if experiment.algorithm.name == "scripted":
            record_pilot(run, experiment, pending)
        elif pending:
            launch(run, quiet=quiet)
    except KeyboardInterrupt:
        raise Interrupted(run) from None
    finally:
        remote.fetch(run.path)
        stopped = mark_interrupted(run)
    if stopped:
        raise Interrupted(run)
    if errors := {seed: entry["error"] for seed, entry in run.seeds.items() if "error" in entry}:
        raise SeedsFailed(run, errors)
    return run


def default_folder(experiment: Source) -> Path:
    name = Path(experiment).stem if isinstance(experiment, str | Path) else "run"
    # The jobs of an array start within one second, before any has made its folder.
    return Path("runs") / f"{name}-{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def _require_new(run: Run) -> None:
    for kind, folder in (("run", run), ("sweep", Sweep.at(run.path))):
        if folder.exists():
            raise InputError(
                f"{run.location} already holds a {kind}. Choose another --out, or continue it "
                f"with: {resume_command(run.location)}"
            )
    require_empty(run.path)


def resume_command(location: str) -> str:
    return f"bridgezone resume {shlex.quote(location)}"
