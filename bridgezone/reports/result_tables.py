"""The report's tables. Each has its rows by task, and ranks nothing across tasks."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from textwrap import shorten

from bridgezone.reports import statistics
from bridgezone.reports.arms import BYTES, SPEED, Arm, Criterion, Seed, Settings, Task, costs_last
from bridgezone.reports.curves import Curve
from bridgezone.reports.grouping import as_text, differing_keys
from bridgezone.reports.tables import Cell, Table

RETURN = "Return is an episode's undiscounted sum of rewards, averaged over agents."
INTERVALS = "Brackets are 95% bootstrap intervals over seeds."
PROBABILITY = "P(first beats second)"


def results(tasks: Sequence[Task]) -> Table:
    rows = {}
    for task in tasks:
        rows[task.name] = list(map(_result, task.arms))
        for baseline in task.baselines:
            score = _finite(baseline.final["return"])
            rows[task.name].append([baseline.name, None, None, None, score, None, None])
    return Table(
        "Final return",
        f"Each finished seed's last policy, played greedily. {RETURN} {INTERVALS} IQM is the "
        "interquartile mean, and SD the standard deviation over seeds.",
        ["Arm", "Seeds", "Unfinished", "Env steps", "Mean", "IQM", "SD"],
        rows,
    )


def comparisons(tasks: Sequence[Task]) -> Table:
    return Table(
        "Which arm is better",
        "The chance that a seed of the first arm does better than a seed of the second, in return "
        f"and in any other metric that a sweep ranks by. {INTERVALS} p is from a two-sided "
        "Mann-Whitney test, with no correction for many pairs. A scripted arm is a constant: only "
        "the learner's seeds are resampled, and p is from a sign test.",
        ["First", "Second", "Measure", PROBABILITY, "p"],
        {task.name: [row for by in task.criteria for row in _pairs(task, by)] for task in tasks},
        formats={PROBABILITY: ".2f", "p": "#.2g"},
    )


def metrics(tasks: Sequence[Task]) -> Table:
    names = costs_last(list(dict.fromkeys(name for task in tasks for name in task.measures)))
    rows: dict[str, list[list[Cell]]] = {}
    for task in tasks if names else ():
        rows[task.name] = [[arm.name, *map(arm.means.get, names)] for arm in task.arms]
        for baseline in task.baselines:
            if baseline.final.keys() & task.measures:
                values = [_finite(baseline.final.get(name)) for name in names]
                rows[task.name].append([baseline.name, *values])
    return Table(
        "Metrics and costs",
        f"Means over the finished seeds. {INTERVALS} The env's metrics are from the final "
        f"evaluation. {BYTES.capitalize()} (in one env step) and {SPEED} are from training.",
        ["Arm", *names],
        rows,
    )


def settings(tasks: Sequence[Task]) -> dict[str, Table]:
    """The settings with several values, and apart from them those that only some arms have."""
    described = {task.name: [(arm.name, _described(arm)) for arm in task.arms] for task in tasks}
    every = [own for arms in described.values() for _, own in arms]
    keys = differing_keys(every)
    varied = [
        key
        for key in keys
        if key.startswith("env.") or len({as_text(own[key]) for own in every if key in own}) > 1
    ]
    columns: dict[str, list[list[Cell]]] = {task: [] for task in described}
    others: dict[str, list[list[Cell]]] = {task: [] for task in described}
    for task, arms in described.items():
        for name, own in arms:
            if varied:
                columns[task].append([name, *(as_text(own.get(key, "")) for key in varied)])
            if rest := [f"{k}={as_text(own[k])}" for k in keys if k in own and k not in varied]:
                others[task].append([name, ", ".join(rest)])
    return {
        "settings": Table(
            "Settings that differ",
            "A cell is blank where the arm has no such setting, or leaves it to the env.",
            ["Arm", *varied],
            columns,
        ),
        "other-settings": Table(
            "Settings that only some arms have",
            "They belong to one algorithm or one way of sharing.",
            ["Arm", "Settings"],
            others,
        ),
    }


def seeds(tasks: Sequence[Task]) -> Table:
    rows: dict[str, list[list[Cell]]] = {task.name: [] for task in tasks}
    for task in tasks:
        for arm in task.arms:
            rows[task.name] += [_seed(arm, seed, seed.entry["status"]) for seed in arm.seeds]
            rows[task.name] += [_seed(arm, seed, "repeated") for seed in arm.repeats]
    header = ["Arm", "Seed", "Status", "Env steps", "Return", "Run"]
    return Table("Every seed", f"Only a seed that is done counts. {RETURN}", header, rows)


def unfinished(tasks: Sequence[Task]) -> Table:
    return Table(
        "Seeds that did not finish",
        "They are in no mean. If they failed by learning badly, the means are too high.",
        ["Arm", "Seed", "Status", "Env steps", "Run", "Error"],
        {
            task.name: [_stopped(arm, s) for arm in task.arms for s in arm.seeds if not s.done]
            for task in tasks
        },
    )


def curve_points(curves: Mapping[str, Mapping[tuple[str, str], Curve]]) -> Table:
    """`curves` are by task, and then by the arm's name and the tag."""
    rows: dict[str, list[list[Cell]]] = {task: [] for task in curves}
    for task, of_task in curves.items():
        for (arm, tag), curve in of_task.items():
            columns = [each.tolist() for each in (curve.steps, curve.mean, *(curve.band or ()))]
            for step, *estimate in zip(*columns, strict=True):
                rows[task].append([arm, tag, curve.seeds, step, statistics.Estimate(*estimate)])
    return Table("Learning curves", INTERVALS, ["Arm", "Tag", "Seeds", "Env steps", "Mean"], rows)


def _result(arm: Arm) -> list[Cell]:
    finished = arm.finished
    steps = max((seed.entry["env_steps"] for seed in finished), default=None)
    row: list[Cell] = [arm.name, len(finished), len(arm.seeds) - len(finished), steps]
    if "return" not in arm.means:
        return [*row, None, None, None]
    returns = arm.values["return"]
    spread = statistics.deviation(returns)
    return [*row, arm.means["return"], statistics.interquartile_mean(returns), spread]


def _pairs(task: Task, by: Criterion) -> list[list[Cell]]:
    arms = [arm for arm in task.scored if by.measure in arm.means]
    return [_compare(by, *pair) for pair in combinations(arms, 2)]


def _compare(by: Criterion, *pair: Arm) -> list[Cell]:
    """The arm with the better mean comes first."""
    first, second = sorted(pair, key=lambda arm: -by.sign * arm.means[by.measure].value)
    a, b = ([by.sign * value for value in arm.values[by.measure]] for arm in (first, second))
    if first.scripted == second.scripted:
        probability, p = statistics.probability_of_improvement(a, b), statistics.p_value(a, b)
    else:
        seeds, [constant] = (b, a) if first.scripted else (a, b)
        # Two copies of the constant resample to themselves, so only the learner's seeds vary.
        samples = (a * 2, b) if first.scripted else (a, b * 2)
        probability = statistics.probability_of_improvement(*samples)
        p = statistics.sign_test(seeds, constant)
    measure = by.measure if by.sign > 0 else f"{by.measure} (lower wins)"
    return [first.name, second.name, measure, probability, None if probability.low is None else p]


def _seed(arm: Arm, seed: Seed, status: str) -> list[Cell]:
    score = _finite(seed.measures.get("return"))
    return [arm.name, seed.number, status, seed.entry["env_steps"], score, seed.folder]


def _stopped(arm: Arm, seed: Seed) -> list[Cell]:
    status, steps, error = (seed.entry.get(key, "") for key in ("status", "env_steps", "error"))
    return [arm.name, seed.number, status, steps, seed.folder, shorten(str(error), 400)]


def _described(arm: Arm) -> Settings:
    """Its settings, and the versions of the packages that trained it."""
    packages = dict.fromkeys(name for seed in arm.seeds for name in seed.versions)
    return arm.settings | {
        f"version of {name}": ", ".join(sorted({s.versions.get(name, "none") for s in arm.seeds}))
        for name in packages
    }


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
