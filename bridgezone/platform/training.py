"""Starting and continuing runs."""

import shlex
from datetime import datetime
from pathlib import Path
from typing import Any

from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment
from bridgezone.platform.launch import launch
from bridgezone.platform.layers import Overrides, Source
from bridgezone.platform.loading import dump_experiment, load_experiment
from bridgezone.platform.overriding import run_experiment
from bridgezone.platform.plan import Plan, make_plan
from bridgezone.platform.run_description import describe
from bridgezone.platform.seed_lists import Seeds, listed_seeds
from bridgezone.storage.files import write_bytes
from bridgezone.storage.run_folder import Run, SeedFolder, require_empty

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
    run = Run.at(_default_folder(experiment) if out is None else out)
    _require_new(run)
    plan = make_plan(loaded)
    autoencoder = None
    if plan.experiment.sharing.shares_graph:
        from bridgezone.platform.pretraining import autoencoder_for

        autoencoder = autoencoder_for(plan.experiment, quiet=quiet)
    with run.locked():
        _require_new(run)
        if autoencoder is not None:
            autoencoder.save(run.autoencoder)
        _begin(run, plan, chosen)
        return _train_pending(run, plan.experiment, quiet)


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
        added = [] if seeds is None else listed_seeds(seeds)
        entries: dict[int, dict[str, Any]] = {seed: {} for seed in added} | run.seeds
        unfinished = [s for s, entry in entries.items() if _has_work(run, s, entry, experiment)]
        make_plan(experiment)
        write_bytes(run.config, dump_experiment(experiment).encode())
        run.record({seed: _rewind(run.seed(seed)) for seed in unfinished})
        return _train_pending(run, experiment, quiet)


def _begin(run: Run, plan: Plan, seeds: list[int]) -> None:
    write_bytes(run.config, dump_experiment(plan.experiment).encode())
    run.record({seed: {"status": "pending", "env_steps": 0} for seed in seeds})
    run.describe(describe(plan))


def _has_work(run: Run, seed: int, entry: dict[str, Any], experiment: Experiment) -> bool:
    folder = run.seed(seed)
    done = entry.get("status") == "done"
    if experiment.algorithm.name == "scripted":
        return not done
    if done and entry["env_steps"] >= experiment.steps and folder.policy.exists():
        return False
    if (done or folder.policy.exists()) and not folder.checkpoints.steps():
        raise InputError(
            f"Seed {seed} cannot go on: it has no whole checkpoint, and starting it again would "
            "overwrite its results."
        )
    return True


def _rewind(folder: SeedFolder) -> dict[str, Any]:
    """Forget what happened after the seed's last checkpoint. Returns its new summary entry."""
    env_steps = max(folder.checkpoints.steps(), default=0)
    folder.drop_metrics_after(env_steps)
    folder.error.unlink(missing_ok=True)
    return {"status": "pending", "env_steps": env_steps}


def _train_pending(run: Run, experiment: Experiment, quiet: bool) -> Run:
    pending = [seed for seed, entry in run.seeds.items() if entry["status"] == "pending"]
    try:
        if experiment.algorithm.name == "scripted":
            _record_pilot(run, experiment, pending)
        elif pending:
            launch(run, quiet=quiet)
    except KeyboardInterrupt:
        raise Interrupted(run) from None
    finally:
        stopped = {s: e for s, e in run.seeds.items() if e["status"] in ("pending", "running")}
        run.record({seed: entry | {"status": "interrupted"} for seed, entry in stopped.items()})
    if stopped:
        raise Interrupted(run)
    if errors := {seed: entry["error"] for seed, entry in run.seeds.items() if "error" in entry}:
        raise SeedsFailed(run, errors)
    return run


def _record_pilot(run: Run, experiment: Experiment, seeds: list[int]) -> None:
    """The pilot is not random and all seeds play the same episodes, so one evaluation serves."""
    from bridgezone.platform.evaluation import evaluate_seed

    evaluation = evaluate_seed(run, experiment, seed=0)
    entry = {"status": "done", "env_steps": 0, "steps_per_second": None, "evaluation": evaluation}
    run.record(dict.fromkeys(seeds, entry))


def _default_folder(experiment: Source) -> Path:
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
