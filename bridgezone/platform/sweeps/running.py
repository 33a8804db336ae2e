"""Starting and continuing sweeps."""

import shlex
from contextlib import closing
from functools import partial, reduce
from pathlib import Path

from bridgezone.errors import InputError
from bridgezone.platform import ray_start
from bridgezone.platform.entries import dotted, merge
from bridgezone.platform.launch import with_ray
from bridgezone.platform.layers import Overrides, Source, read_layers
from bridgezone.platform.seed_lists import Seeds, listed_seeds
from bridgezone.platform.sweeps.checking import check_design
from bridgezone.platform.sweeps.config import MOST_CONFIGS, SweepConfig, settings_in
from bridgezone.platform.sweeps.design import load_sweep
from bridgezone.platform.sweeps.making import learning_experiments, prepare_first_runs
from bridgezone.platform.sweeps.outcome import conclude
from bridgezone.platform.sweeps.results import announce
from bridgezone.platform.sweeps.schedule import Schedule
from bridgezone.platform.training import default_folder
from bridgezone.platform.validation import validate
from bridgezone.storage.locks import locked
from bridgezone.storage.run_folder import creating, require_empty
from bridgezone.storage.sweep_folder import Sweep
from bridgezone.user_code.references import portable, rewritten

CHANGEABLE = ("sweep.trials", "sweep.confirm", "sweep.parallel")


class SweepFailed(RuntimeError):
    """Some seeds failed. The others finished, and `sweep` has them all in its ranking."""

    def __init__(self, sweep: Sweep) -> None:
        lines = [
            f"{entry['name']}{f', seed {seed},' if seed else ''} failed: {error}"
            for entry in sweep.ranking
            for seed, error in entry["errors"].items()
        ]
        more = [f"And {len(lines) - 10} more, listed in sweep.json."] if lines[10:] else []
        retry = f"To try them again: {_resume_command(sweep)}"
        super().__init__("\n".join([*lines[:10], *more, retry]))
        self.sweep = sweep


class SweepInterrupted(KeyboardInterrupt):
    def __init__(self, sweep: Sweep) -> None:
        super().__init__(f"Interrupted. To go on: {_resume_command(sweep)}")
        self.sweep = sweep


def sweep(
    experiment: Source,
    *,
    seeds: Seeds | None = None,
    overrides: Overrides = (),
    out: str | Path | None = None,
    address: str | None = None,
    quiet: bool = False,
) -> Sweep:
    """Trains every config of a sweep on every seed, ranks them, and confirms the best.

    Args:
        experiment: A preset's name, a YAML or JSON file, or a mapping, with a `sweep` section.
        seeds: How many, counted from 0, or which ones. The default is `sweep.seeds`.
        overrides: A mapping with dotted keys, or `key=value` texts.
        out: A new or empty folder. The default is under `runs/`.
        address: A Ray cluster.
        quiet: Show no progress.

    Returns:
        The sweep folder, with its `ranking`, its `winners`, and the path of the `best` config.

    Raises:
        InputError: Before anything is written.
        SweepFailed: After the other seeds have finished.
    """
    design = load_sweep(experiment, overrides)
    settings = design.settings
    if seeds is not None:
        settings = settings.model_copy(update={"seeds": listed_seeds(seeds)})
    folder = Sweep.at(default_folder(experiment) if out is None else out)
    _require_new(folder)
    with ray_start.using(address):
        check_design(design)
        prepared = prepare_first_runs(design, quiet=quiet)
        with locked(folder.path):
            _require_new(folder)
            folder.settings = rewritten(settings.model_dump(mode="json"), portable)
            folder.configs = [config for config, _ in prepared]
            with creating(folder.path):
                # What an attempt that was cut short has left must not pass for this sweep's runs.
                for stale in folder.path.glob("*/run.json"):
                    stale.unlink()
                for config, new in prepared:
                    new.write(folder.run(config.name), settings.seed_list)
                folder.save()
            del prepared, design
            return _finish(folder, quiet)


def resume_sweep(
    path: str | Path, *, seeds: Seeds | None = None, overrides: Overrides = (), quiet: bool = False
) -> Sweep:
    """Goes on from where a sweep stopped, tries its failed seeds again, and adds any `seeds`."""
    with locked(Sweep.open(path).path):
        folder = Sweep.open(path)
        settings = _changed(folder, overrides)
        if seeds is not None:
            added = listed_seeds(seeds)
            if any(c.confirms for c in folder.configs) and set(added) & set(settings.fresh_seeds):
                raise InputError("The winner was confirmed on some of these seeds. Choose others.")
            every = listed_seeds(list(dict.fromkeys([*settings.seed_list, *added])))
            settings = settings.model_copy(update={"seeds": every})
        folder.settings = settings.model_dump(mode="json")
        return _finish(folder, quiet)


def _changed(folder: Sweep, overrides: Overrides) -> SweepConfig:
    before = settings_in(folder)
    layers = read_layers({"sweep": {"arms": folder.settings["arms"]}}, overrides, presets={})
    changed = []
    for key, entry in layers[-1].walk():
        if not isinstance(entry.value, dict):
            if dotted(key) not in CHANGEABLE:
                raise InputError(
                    f"{dotted(key)} was fixed when the sweep began. You can change: "
                    f"{', '.join(CHANGEABLE)}."
                )
            changed.append(str(key[-1]))
    given = validate(SweepConfig, reduce(merge, layers), ("sweep",))
    after = before.model_copy(update={name: getattr(given, name) for name in changed})
    if after.trials < before.trials:
        raise InputError("resume can raise sweep.trials, but not lower it.")
    if sum(map(after.budget, after.arms)) > MOST_CONFIGS:
        raise InputError(f"A sweep has at most {MOST_CONFIGS:,} configs.")
    if after.trials > before.trials and any(space.grid for space in after.arms.values()):
        raise InputError("More trials would give the searched arms more tuning than the grids.")
    return after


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
            f"{_resume_command(folder)}"
        )
    require_empty(folder.path)


def _resume_command(folder: Sweep) -> str:
    return f"bridgezone resume {shlex.quote(folder.location)}"
