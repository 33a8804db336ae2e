"""Each config's result, and their order. A config has a score only when all its seeds have one."""

import statistics
from collections.abc import Iterable, Mapping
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
    return evaluation[section].get(role) if section == "return_by_role" else evaluation.get(metric)


def mean_of(values: Iterable[float | None]) -> float | None:
    found: list[Any] = list(values)
    return None if None in found or not found else statistics.fmean(found)


def standing_of(sweep: Sweep, config: Config, metric: str) -> Standing:
    if config.error:
        return Standing(config, "failed", errors={"": config.error})
    run = sweep.run(config.name)
    entries = run.seeds if run.exists() else {}
    evaluations = {s: e["evaluation"] for s, e in entries.items() if e["status"] == "done"}
    errors = {str(s): e["error"] for s, e in entries.items() if e["status"] == "failed"}
    for seed, evaluation in evaluations.items():
        if metric_in(evaluation, metric) is None:
            errors[str(seed)] = f"Its evaluation has no finite {metric}."
    status: Status = "done" if entries and len(evaluations) == len(entries) else "unfinished"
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

    return sorted((standing_of(sweep, config, settings.metric) for config in configs), key=order)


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
    return best if any(settings.budget(arm) > 1 for arm in settings.arms) else best[:1]


def as_record(standing: Standing, metric: str) -> dict[str, Any]:
    return {
        "name": standing.config.name,
        "status": standing.status,
        "mean": standing.mean(metric),
        "spread": standing.spread(metric),
        "seeds": {str(seed): value for seed, value in standing.values(metric).items()},
        "errors": standing.errors,
    }
