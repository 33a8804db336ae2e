"""What a report is made from. An arm is one config's seeds, and a task is the arms that compare."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bridgezone.reports.statistics import Estimate, mean

MOST_DRAWN = 12
"""Arms of one task in its figures and its pairwise comparisons."""
BYTES = "bytes sent"
SPEED = "steps/s"
BYTES_TAG = "zone/bytes"
PROGRESS_RETURN = "evaluation/return"
TRAINING_RETURN = "train/return"
_ROLE = "return of "

Settings = dict[str, Any]
"""By dotted key."""
Series = dict[int, float]
"""By env steps, in rising order."""


class Criterion(NamedTuple):
    """What makes one seed better than another."""

    measure: str = "return"
    sign: int = 1
    """-1 if less is better."""

    @classmethod
    def of_sweep(cls, metric: str, mode: str) -> "Criterion":
        return cls(metric.replace("return_by_role.", _ROLE), -1 if mode == "min" else 1)


@dataclass
class Seed:
    number: int
    folder: str
    entry: dict[str, Any]
    """As in summary.json."""
    series: dict[str, Series]
    """By tag."""
    versions: dict[str, str]

    @property
    def done(self) -> bool:
        return self.entry["status"] == "done"

    @cached_property
    def measures(self) -> dict[str, float]:
        """Its final results and its costs. Nothing, unless it is done."""
        if not self.done:
            return {}
        measures = measures_of(self.entry["evaluation"])
        if sent := self.series.get(BYTES_TAG):
            measures[BYTES] = float(np.mean(list(sent.values())))
        if speed := self.entry.get("steps_per_second"):
            measures[SPEED] = float(speed)
        return measures


@dataclass
class Arm:
    name: str
    settings: Settings
    seeds: list[Seed]
    repeats: list[Seed] = field(default_factory=list)
    """Further copies of seeds that it has. They count for nothing."""

    @property
    def finished(self) -> list[Seed]:
        return [seed for seed in self.seeds if seed.done]

    @property
    def scripted(self) -> bool:
        return self.settings.get("algorithm.name") == "scripted"

    @property
    def reductions(self) -> dict[str, str]:
        """Its `env.metrics`, whether they were a list or a mapping."""
        prefix = "env.metrics."
        return dict.fromkeys(self.settings.get("env.metrics", ()), "last") | {
            key.removeprefix(prefix): how
            for key, how in self.settings.items()
            if key.startswith(prefix)
        }

    @cached_property
    def values(self) -> dict[str, list[float]]:
        """Each measure, for the finished seeds that have it."""
        values = defaultdict(list)
        # A script is not random, so its seeds are one result and not several that agree.
        for seed in self.finished[: 1 if self.scripted else None]:
            for name, value in seed.measures.items():
                values[name].append(value)
        return dict(values)

    @cached_property
    def means(self) -> dict[str, Estimate]:
        """Of the measures that are finite in every seed."""
        return {name: mean(each) for name, each in self.values.items() if np.isfinite(each).all()}


@dataclass
class Baseline:
    name: str
    final: dict[str, float]
    """Its measures on the episodes of the final evaluation."""
    progress: float | None
    """Its return on the episodes of the learning curves, if all the arms share those."""


@dataclass
class Task:
    """Arms that were evaluated on the same episodes of the same env."""

    name: str
    env: dict[str, Any]
    """Its `id`, `kwargs` and `wrappers`, as evaluation makes it."""
    settings: Settings
    arms: list[Arm]
    one_team: bool = True
    palette: list[str] = field(default_factory=list)
    """The names of arms in the order of their colours, which all tasks share if they can."""
    baselines: list[Baseline] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    criteria: list[Criterion] = field(default_factory=lambda: [Criterion()])
    """What pairs of arms are compared on."""

    @cached_property
    def drawn(self) -> list[Arm]:
        """All the arms, or the best of too many."""
        if len(self.arms) <= MOST_DRAWN:
            return self.arms
        return sorted(self.arms, key=_rank)[:MOST_DRAWN]

    @property
    def scored(self) -> list[Arm]:
        """The drawn arms that have a return."""
        return [arm for arm in self.drawn if "return" in arm.means]

    @property
    def progress_episodes(self) -> set[int]:
        key = "evaluation.progress_episodes"
        return {arm.settings[key] for arm in self.arms if key in arm.settings}

    @property
    def reductions(self) -> dict[str, set[str]]:
        """Each of the arms' `env.metrics`, with the ways in which they reduce it."""
        ways = defaultdict(set)
        for arm in self.arms:
            for name, how in arm.reductions.items():
                ways[name].add(how)
        return dict(ways)

    @property
    def measures(self) -> list[str]:
        """What the arms have beside the return: the roles' returns, the env's metrics and costs."""
        names = dict.fromkeys(name for arm in self.arms for name in arm.values)
        repeated = {"return"}
        if all(_roles_agree(seed.measures) for arm in self.arms for seed in arm.finished):
            repeated |= {name for name in names if name.startswith(_ROLE)}
        return costs_last([name for name in names if name not in repeated])


def measures_of(evaluation: dict[str, Any]) -> dict[str, float]:
    """An evaluation from summary.json, flat. NaN stands for its `null`, an infinite mean."""
    roles = {_ROLE + role: value for role, value in evaluation.get("return_by_role", {}).items()}
    flat = {"return": evaluation["return"]} | roles | evaluation
    return {
        name: np.nan if value is None else float(value)
        for name, value in flat.items()
        if name not in ("episodes", "return_by_role")
    }


def costs_last(names: list[str]) -> list[str]:
    return sorted(names, key=lambda name: (name == SPEED, name == BYTES))


def _roles_agree(measures: dict[str, float]) -> bool:
    return len({value for name, value in measures.items() if name.startswith(_ROLE)}) <= 1


def _rank(arm: Arm) -> float:
    return -arm.means["return"].value if "return" in arm.means else np.inf
