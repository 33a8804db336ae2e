"""Starting and continuing sweeps."""

from contextlib import closing
from functools import partial
from pathlib import Path

from bridgezone.errors import InputError
from bridgezone.platform import ray_start
from bridgezone.platform.launch import with_ray
from bridgezone.platform.layers import Overrides, Source
from bridgezone.platform.seed_lists import Seeds
from bridgezone.platform.sweeps.changing import changed_settings, overrides_towards
from bridgezone.platform.sweeps.checking import check_design
from bridgezone.platform.sweeps.config import settings_in
from bridgezone.platform.sweeps.design import load_sweep
from bridgezone.platform.sweeps.making import begin, learning_experiments, prepare_first_runs
from bridgezone.platform.sweeps.outcome import conclude
from bridgezone.platform.sweeps.results import announce
from bridgezone.platform.sweeps.schedule import Schedule
from bridgezone.platform.training import default_folder, resume_command
from bridgezone.storage.locks import locked
from bridgezone.storage.run_folder import new_folder, require_empty
from bridgezone.storage.sweep_folder import Sweep


class SweepFailed(RuntimeError):
    """Some seeds failed. The others finished, and `sweep` has them all in its ranking."""

    def __init__(self, sweep: Sweep) -> None:
        lines = [
            f"{entry['name']}{f', seed {seed},' if seed else ''} failed: {error}"
            for entry in sweep.ranking
            for seed, error in entry["errors"].items()
        ]
        more = [f"And {len(lines) - 10} more, listed in sweep.json."] if lines[10:] else []
        retry = f"To try them again: {resume_command(sweep.location)}"
        super().__init__("\n".join([*lines[:10], *more, retry]))
        self.sweep = sweep


class SweepInterrupted(KeyboardInterrupt):
    def __init__(self, sweep: Sweep) -> None:
        super().__init__(f"Interrupted. To go on: {resume_command(sweep.location)}")
        self.sweep = sweep


def sweep(
    experiment: Source,
    *,
    seeds: Seeds | None = None,
    overrides: Overrides = (),
    out: str | Path | None = None,
    address: str | None = None,
    resume: bool = False,
    quiet: bool = False,
) -> Sweep:
    """Trains every config of a sweep on every seed, ranks them, and confirms the best.

    Args:
        experiment: A preset's name, a YAML or JSON file, or a mapping, with a `sweep` section.
        seeds: How many, counted from 0, or which ones. The default is `sweep.seeds`.
        overrides: A mapping with dotted keys, or `key=value` texts.
        out: A new or empty folder, or an S3 URI. The default is under `runs/`.
        address: A Ray cluster. The default is RAY_ADDRESS, or else this machine.
        resume: If `out` holds this sweep, continue it.
        quiet: Show no progress.

    Returns:
        The sweep folder, with its `ranking`, its `winners`, and the path of the `best` config.

    Raises:
        InputError: Leaving nothing behind.
        SweepFailed: After the other seeds have finished.
    """
    design = load_sweep(experiment, overrides, seeds)
    if resume and out is None:
        raise InputError("--resume needs --out, to know which sweep to continue.")
    folder = Sweep.at(default_folder(experiment) if out is None else out)
    with ray_start.using(address):
        if resume and folder.exists():
            changes = overrides_towards(Sweep.open(folder.path), design)
            chosen = design.settings.seed_list
            return resume_sweep(folder.path, seeds=chosen, overrides=changes, quiet=quiet)
        _require_new(folder)
        check_design(design)
        prepared = prepare_first_runs(design, quiet=quiet)
        with new_folder(folder.path, lambda: _require_new(folder)):
            begin(folder, design.settings, prepared)
            return _finish(folder, quiet)


def resume_sweep(
    path: str | Path, *, seeds: Seeds | None = None, overrides: Overrides = (), quiet: bool = False
) -> Sweep:
    """Goes on from where a sweep stopped, tries its failed seeds again, and adds any `seeds`."""
    with locked(Sweep.at(path).path):
        folder = Sweep.open(path)
        folder.settings = changed_settings(folder, seeds, overrides).as_record()
        return _finish(folder, quiet)


def _finish(folder: Sweep, quiet: bool) -> Sweep:
    outcome, interrupted = conclude(folder), False
    if outcome.has_failures or not outcome.finished:
        try:
            _train(folder, quiet)
        except KeyboardInterrupt:
            interrupted = True
        folder = Sweep.open(folder.location)
        outcome = conclude(folder)
    if interrupted or not outcome.finished:
        raise SweepInterrupted(folder)
    if outcome.has_failures:
        raise SweepFailed(folder)
    return folder


def _train(folder: Sweep, quiet: bool) -> None:
    if learning_experiments(folder):
        with_ray(f"{__package__}.searcher:train_sweep", folder.location, "quiet" if quiet else "")
        return
    # Pilots need no Ray, and the schedule plays them itself.
    with closing(Schedule(folder, partial(announce, settings_in(folder), quiet=quiet))) as schedule:
        schedule.next()


def _require_new(folder: Sweep) -> None:
    if folder.exists():
        raise InputError(
            f"{folder.location} already holds a sweep. Choose another --out, or continue it with: "
            f"{resume_command(folder.location)}"
        )
    require_empty(folder.path)
