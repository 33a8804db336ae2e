"""Evaluation of a saved run, without Ray."""

from pathlib import Path
from typing import Any

from bridgezone.algorithms.episodes import play
from bridgezone.algorithms.seeds import FINAL_EVALUATION, PROGRESS_EVALUATION
from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment
from bridgezone.platform.layers import Overrides
from bridgezone.platform.overriding import run_experiment
from bridgezone.platform.plan import roles_of
from bridgezone.platform.policy import policy_of
from bridgezone.platform.seed_lists import Seeds, listed_seeds
from bridgezone.storage.run_folder import Run

CHANGEABLE = (
    "env",
    "zone.radius",
    "zone.max_size",
    "zone.teams",
    "zone.positions",
    "zone.bridges",
    "evaluation.episodes",
    "evaluation.max_steps",
)


def evaluate(
    path: str | Path,
    *,
    episodes: int | None = None,
    seeds: Seeds | None = None,
    overrides: Overrides = (),
) -> dict[str, Any]:
    """Plays each seed's final greedy policy on reset seeds from 0. The run is not changed.

    `overrides` may change the env and the zone's reach. Returns `{"seeds": {"0": entry}}` with
    entries as in summary.json. A seed that is not done has its status and no `evaluation`.
    """
    run = Run.open(path)
    experiment = run_experiment(run, overrides, CHANGEABLE)
    if episodes is not None:
        if not 1 <= episodes <= PROGRESS_EVALUATION:
            raise InputError(f"episodes must be 1 to {PROGRESS_EVALUATION:,}, not {episodes:,}.")
        evaluation = experiment.evaluation.model_copy(update={"episodes": episodes})
        experiment = experiment.model_copy(update={"evaluation": evaluation})
    known, entries = run.seeds, {}
    for seed in known if seeds is None else listed_seeds(seeds):
        run.require_seed(seed)
        entry = {key: value for key, value in known[seed].items() if key != "evaluation"}
        if entry["status"] == "done":
            entry["evaluation"] = evaluate_seed(run, experiment, seed)
        entries[str(seed)] = entry
    if not any("evaluation" in entry for entry in entries.values()):
        raise InputError(f"No seed of {run.path} has finished, so there is nothing to evaluate.")
    return {"seeds": entries}


def evaluate_seed(run: Run, experiment: Experiment, seed: int) -> dict[str, Any]:
    policy = policy_of(run, experiment, seed)
    policy.check_fits(roles_of(experiment))
    reset_seeds = range(FINAL_EVALUATION, FINAL_EVALUATION + experiment.evaluation.episodes)
    return play(experiment.env, experiment.sharing, policy, reset_seeds, experiment.evaluation)
