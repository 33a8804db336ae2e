"""Each config's result, and their order. A config has a score only when all its seeds have one."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from bridgezone.platform.sweeps.config import SweepConfig
from bridgezone.storage.sweep_folder import Config, Sweep

Status = Literal["done", "pruned", "unfinished", "failed"]
ORDER = ("done", "pruned", "unfinished", "failed")


@dataclass
class Standing:
    config: Config
    status: Status
    evaluations: dict[int, Mapping[str, Any]] = field(default_factory=dict)
    """Of the seeds that finished."""
    errors: dict[str, str] = field(default_factory=dict)
    """By seed, or under "" for the whole config."""

    def values(self, metric: str) -> dict[int, float | None]:
        return {seed: metric_in(each, metric) for seed, each in self.evaluations.items()}

    def mean(self, metric: str) -> float | None:
        return mean_of(self.values(metric).values()) if self.status == "done" else None

    def spread(self, metric: str) -> float | None:
        """The standard deviation over seeds."""
        values: list[Any] = list(self.values(metric).values())
        return statistics.stdev(values) if self.mean(metric) is not None and values[1:] else None


def metric_in(evaluation: Mapping[str, Any], metric: str) -> float | None:
    section, _, role = metric.partition(".")
    if section == "return_by_role":
        return evaluation.get(section, {}).get(role)
    return evaluation.get(metric)


def latest_evaluation(entry: Mapping[str, Any]) -> Mapping[str, Any]:
    """Of a seed that waits at a rung, or is done. Empty for any other."""
    return entry.get("progress") or entry.get("evaluation") or {}


def mean_of(values: Iterable[float | None]) -> float | None:
    found: list[Any] = list(values)
    return None if None in found or not found else statistics.fmean(found)


def seeds_of(settings: SweepConfig, config: Config) -> list[int]:
    return settings.fresh_seeds if config.confirms else settings.seed_list


def standing_of(sweep: Sweep, settings: SweepConfig, config: Config) -> Standing:
    """On the sweep's own seeds, whatever others its run was given."""
    if config.error:
        return Standing(config, "failed", errors={"": config.error})
    run, metric = sweep.run(config.name), settings.metric
    known = run.seeds if run.exists() else {}
    entries = {seed: known.get(seed, {"status": "pending"}) for seed in seeds_of(settings, config)}
    evaluations = {s: e["evaluation"] for s, e in entries.items() if e["status"] == "done"}
    errors = {str(s): e["error"] for s, e in entries.items() if e["status"] == "failed"}
    for seed, entry in entries.items():
        if (evaluation := latest_evaluation(entry)) and metric_in(evaluation, metric) is None:
            errors[str(seed)] = f"Its evaluation has no finite {metric}."
    status: Status = "done" if len(evaluations) == len(entries) else "unfinished"
    if errors or config.pruned_at:
        status = "failed" if errors else "pruned"
    return Standing(config, status, evaluations, errors)


def ranked(sweep: Sweep, settings: SweepConfig, configs: Iterable[Config]) -> list[Standing]:
    """Best first. Then come the pruned, by how far they got, the unfinished and the failed."""

    def order(standing: Standing) -> tuple[float, ...]:
        place, rungs = ORDER.index(standing.status), standing.config.rungs
        if standing.status == "pruned":
            return place, -len(rungs), -settings.sign * rungs[-1]
        return place, -settings.sign * (standing.mean(settings.metric) or 0)

    return sorted((standing_of(sweep, settings, config) for config in configs), key=order)


def finalists(standings: Iterable[Standing]) -> list[Config]:
    """Each arm's best config, best arm first."""
    best: dict[str, Config] = {}
    for standing in standings:
        if standing.status == "done":
            best.setdefault(standing.config.arm, standing.config)
    return list(best.values())


def to_confirm(settings: SweepConfig, standings: Iterable[Standing]) -> list[Config]:
    """The winner. Tuning flatters every arm's best, so tuned arms each send theirs."""
    best = finalists(standings) if settings.fresh_seeds else []
    return best if settings.is_tuned else best[:1]


def winners(
    settings: SweepConfig, standings: Iterable[Standing], confirmations: Sequence[Standing]
) -> list[Config]:
    """Each arm's best config. Tuned arms are ordered by their fresh seeds, if they have any."""
    best = finalists(standings)
    if not (settings.is_tuned and confirmations):
        return best
    order = [standing.config.confirms for standing in confirmations]
    return sorted(best, key=lambda config: order.index(config.name))


def as_record(standing: Standing, metric: str) -> dict[str, Any]:
    return {
        "name": standing.config.name,
        "status": standing.status,
        "mean": standing.mean(metric),
        "spread": standing.spread(metric),
        "seeds": {str(seed): value for seed, value in standing.values(metric).items()},
        "errors": standing.errors,
    }
