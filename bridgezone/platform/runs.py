"""Making a run folder, and keeping its summary true between trainings."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment
from bridgezone.platform.loading import dump_experiment
from bridgezone.platform.plan import Plan, make_plan
from bridgezone.platform.run_description import describe
from bridgezone.storage import remote
from bridgezone.storage.files import write_bytes
from bridgezone.storage.run_folder import Run, creating

if TYPE_CHECKING:
    from bridgezone.models.frozen import FrozenAutoencoder


@dataclass(frozen=True)
class NewRun:
    """A checked experiment, with all that its trials will read."""

    plan: Plan
    autoencoder: "FrozenAutoencoder | None"

    def write(self, run: Run, seeds: list[int]) -> Run:
        with creating(run.path):
            if self.autoencoder is not None:
                self.autoencoder.save(run.autoencoder)
            write_bytes(run.config, dump_experiment(self.plan.experiment).encode())
            run.record({seed: {"status": "pending", "env_steps": 0} for seed in seeds})
            run.describe(describe(self.plan))
        return run


def prepare_run(experiment: Experiment, *, quiet: bool) -> NewRun:
    plan = make_plan(experiment)
    if not plan.experiment.sharing.shares_graph:
        return NewRun(plan, None)
    from bridgezone.platform.pretraining import autoencoder_for

    return NewRun(plan, autoencoder_for(plan.experiment, quiet=quiet))


def create_run(run: Run, experiment: Experiment, seeds: list[int], *, quiet: bool) -> Run:
    return prepare_run(experiment, quiet=quiet).write(run, seeds)


def reopen(run: Run, experiment: Experiment, added_seeds: Iterable[int] = ()) -> list[int]:
    """Marks the seeds that have not done all that `experiment` asks as pending. Returns them."""
    entries: dict[int, dict[str, Any]] = {seed: {} for seed in added_seeds} | run.seeds
    unfinished = [s for s, entry in entries.items() if _has_work(run, s, entry, experiment)]
    for seed in unfinished:
        remote.remove(run.seed(seed).error)
    run.record({seed: _at_checkpoint(run, seed, "pending") for seed in unfinished})
    return unfinished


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
