"""Evaluation of a saved run, without Ray."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bridgezone.algorithms.episodes import play
from bridgezone.algorithms.seeds import FINAL_EVALUATION, PROGRESS_EVALUATION
from bridgezone.errors import InputError
from bridgezone.platform.audit.revoking import Revocation, Revoked
from bridgezone.platform.config import Experiment
from bridgezone.platform.layers import Overrides
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.overriding import differences, run_experiment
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
    revoke: Sequence[str] = (),
) -> dict[str, Any]:
    """Plays each seed's final greedy policy on reset seeds from 0. The run is not changed.

    `overrides` may change the env and the zone's reach. Returns `{"seeds": {"0": entry}}` with
    entries as in summary.json. A seed that is not done has its status and no `evaluation`.

    `revoke` names agents or roles to cut out of every zone. With it, or a changed zone, an entry
    also has the `unchanged` evaluation of the same episodes and the `difference` from that, and
    the result lists what was `revoked` and `changed`.
    """
    run = Run.open(path)
    experiment = run_experiment(run, overrides, CHANGEABLE)
    if episodes is not None:
        if not 1 <= episodes <= PROGRESS_EVALUATION:
            raise InputError(f"episodes must be 1 to {PROGRESS_EVALUATION:,}, not {episodes:,}.")
        evaluation = experiment.evaluation.model_copy(update={"episodes": episodes})
        experiment = experiment.model_copy(update={"evaluation": evaluation})
    revocation = Revocation(roles_of(experiment), experiment.sharing, revoke)
    unchanged = _with_trained_zone(experiment, load_experiment(run.config))
    changed = dict(differences(unchanged.model_dump(), experiment.model_dump()))
    compares = bool(changed or revocation.agents)
    known, entries = run.seeds, {}
    for seed in known if seeds is None else listed_seeds(seeds):
        run.require_seed(seed)
        entry = {key: value for key, value in known[seed].items() if key != "evaluation"}
        if entry["status"] == "done":
            entry["evaluation"] = evaluate_seed(run, experiment, seed, revocation)
            if compares:
                entry["unchanged"] = evaluate_seed(run, unchanged, seed)
                entry["difference"] = _difference(entry["evaluation"], entry["unchanged"])
        entries[str(seed)] = entry
    if not any("evaluation" in entry for entry in entries.values()):
        statuses = ", ".join(f"seed {seed}: {entry['status']}" for seed, entry in entries.items())
        raise InputError(
            f"There is nothing to evaluate in {run.location}, since no chosen seed has finished "
            f"({statuses})."
        )
    change = {"revoked": revocation.agents, "changed": changed} if compares else {}
    return {**change, "seeds": entries}


def evaluate_seed(
    run: Run, experiment: Experiment, seed: int, revocation: Revocation | None = None
) -> dict[str, Any]:
    policy = policy_of(run, experiment, seed)
    policy.check_fits(roles_of(experiment))
    reset_seeds = range(FINAL_EVALUATION, FINAL_EVALUATION + experiment.evaluation.episodes)
    player = policy if revocation is None else Revoked(policy, revocation)
    return play(experiment.env, experiment.sharing, player, reset_seeds, experiment.evaluation)


def _with_trained_zone(experiment: Experiment, trained: Experiment) -> Experiment:
    """Another env may need other teams and positions, so with one those stay as they are."""
    keys = ["radius", "max_size", "bridges"]
    keys += ["teams", "positions"] if experiment.env == trained.env else []
    zone = experiment.zone.model_copy(update={key: getattr(trained.zone, key) for key in keys})
    return experiment.model_copy(update={"zone": zone})


def _difference(changed: dict[str, Any], unchanged: dict[str, Any]) -> dict[str, Any]:
    """Of each measure that both have."""
    measures = {
        name: value - unchanged[name]
        for name, value in changed.items()
        if isinstance(value, float) and isinstance(unchanged.get(name), float)
    }
    if not isinstance(changed.get("return_by_role"), dict):
        return measures
    by_role = _difference(changed["return_by_role"], unchanged["return_by_role"])
    return measures | {"return_by_role": by_role}
