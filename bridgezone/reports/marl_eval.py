"""The JSON that marl-eval reads: environment, task, algorithm, run, step, metric."""

import math
from collections.abc import Sequence
from typing import Any

from bridgezone.reports.arms import PROGRESS_RETURN, Seed, Task


def marl_eval(tasks: Sequence[Task]) -> dict[str, Any]:
    """The finished seeds that have a curve. Each list holds one mean over episodes."""
    data: dict[str, Any] = {}
    for task in tasks:
        arms = {
            arm.name: seeds
            for arm in task.arms
            if (seeds := [seed for seed in arm.finished if PROGRESS_RETURN in seed.series])
        }
        if not arms:
            continue
        every = [seed for seeds in arms.values() for seed in seeds]
        names = [name for name in every[0].measures if all(_has(seed, name) for seed in every)]
        # marl-eval lowers the names that it is asked for, but not those in the file.
        family, _, name = task.name.lower().partition("/")
        # It looks for one algorithm's run names in all the others, so they are not the seeds.
        data.setdefault(family, {})[name or family] = {
            arm: {f"run_{index}": _run(seed, names) for index, seed in enumerate(seeds, 1)}
            for arm, seeds in arms.items()
        }
    return data


def _has(seed: Seed, name: str) -> bool:
    """At the end, and at every evaluation on the way."""
    steps = seed.series.get(f"evaluation/{name}", {}).keys()
    final = seed.measures.get(name, math.nan)
    return steps >= seed.series[PROGRESS_RETURN].keys() and math.isfinite(final)


def _run(seed: Seed, names: list[str]) -> dict[str, Any]:
    steps = {
        f"step_{index}": {"step_count": step}
        | {name: [seed.series[f"evaluation/{name}"][step]] for name in names}
        for index, step in enumerate(seed.series[PROGRESS_RETURN], 1)
    }
    return steps | {"absolute_metrics": {name: [seed.measures[name]] for name in names}}
