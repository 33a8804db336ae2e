"""Making a run folder, and keeping its summary true between trainings."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment
from bridgezone.platform.plan import Plan, make_plan
from bridgezone.platform.pretraining import Savable, autoencoder_to_save
from bridgezone.platform.resources import require_fit_here
from bridgezone.platform.run_code import save_experiment
from bridgezone.platform.run_description import describe
from bridgezone.platform.user_callbacks import check_callbacks
from bridgezone.platform.warm_start import WarmStart, require_starting_policies
from bridgezone.storage import remote
from bridgezone.storage.files import write_bytes
from bridgezone.storage.run_folder import Run, creating


@dataclass(frozen=True)
class NewRun:
    """A checked experiment, with all that its trials will read."""

    plan: Plan
    autoencoder: "Savable | None"

    def write(self, run: Run, seeds: list[int]) -> Run:
        source = self.plan.experiment.warm_start
        with creating(run.path):
            save_experiment(run, self.plan.experiment)
            if source is not None:
                WarmStart.named(source).copy_into(run)
                require_starting_policies(run, source, seeds)
            elif self.autoencoder is not None:
                from bridgezone.callbacks.tensorboard import write_pretraining

                self.autoencoder.save(run.autoencoder)
                write_pretraining(run.pretraining, self.autoencoder.report["epochs"])
            (run.path / "summary.json").unlink(missing_ok=True)
            run.record({seed: {"status": "pending", "env_steps": 0} for seed in seeds})
            run.describe(describe(self.plan))
        return run


def prepare_run(experiment: Experiment, *, quiet: bool) -> NewRun:
    plan = make_plan(experiment)
    require_fit_here(experiment, plan.roles, plan.state_size)
    check_callbacks(experiment)
    if plan.experiment.warm_start is not None:
        WarmStart.named(plan.experiment.warm_start).check(plan)
        return NewRun(plan, None)
    if not plan.experiment.sharing.shares_graph:
        return NewRun(plan, None)
    return NewRun(plan, autoencoder_to_save(plan.experiment, quiet=quiet))


def reopen(run: Run, experiment: Experiment, added_seeds: Iterable[int] = ()) -> list[int]:
    """Marks the seeds that have not done all that `experiment` asks as pending. Returns them."""
    entries: dict[int, dict[str, Any]] = {seed: {} for seed in added_seeds} | run.seeds
    unfinished = [s for s, entry in entries.items() if _has_work(run, s, entry, experiment)]
    if experiment.warm_start is not None:
        require_starting_policies(run, experiment.warm_start, unfinished)
    for seed in unfinished:
        remote.remove(run.seed(seed).error)
    run.record({seed: _at_checkpoint(run, seed, "pending") for seed in unfinished})
    return unfinished


@contextmanager
def restored_if_refused(run: Run) -> Iterator[None]:
    """Whether a seed fits, and the nodes see the folder, shows only after it has been reopened."""

    def starts() -> set[Path]:
        return {path for path in remote.stored(run.path) if path.match("seed_*/events.*")}

    files = [run.config, run.path / "summary.json", *run.path.glob("seed_*/error.txt")]
    contents, before = {path: path.read_bytes() for path in files}, starts()
    try:
        yield
    except InputError:
        if starts() == before:
            for path, content in contents.items():
                write_bytes(path, content)
        raise


def mark_interrupted(run: Run) -> bool:
    """Says so of the seeds that were left waiting or running. Returns whether there were any."""
    left = [seed for seed, entry in run.seeds.items() if entry["status"] in ("pending", "running")]
    if left:
        run.record({seed: _at_checkpoint(run, seed, "interrupted") for seed in left})
    return bool(left)


def record_pilot(run: Run, experiment: Experiment, seeds: list[int]) -> None:
    """The pilot is not random and all seeds play the same episodes, so one evaluation serves."""
    from bridgezone.platform.evaluation import evaluate_seed

    evaluation = evaluate_seed(run, experiment, seed=0)
    entry = {"status": "done", "env_steps": 0, "steps_per_second": None, "evaluation": evaluation}
    run.record(dict.fromkeys(seeds, entry))


def _at_checkpoint(run: Run, seed: int, status: str) -> dict[str, Any]:
    return {"status": status, "env_steps": max(run.seed(seed).checkpoints.steps(), default=0)}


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
