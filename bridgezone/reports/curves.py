"""An arm's learning curve."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bridgezone.reports.arms import Arm, Series
from bridgezone.reports.statistics import band

MOST_POINTS = 200


class Curve(NamedTuple):
    """The same seeds stand behind every point, so that a seed's end never looks like learning."""

    steps: np.ndarray
    mean: np.ndarray
    band: tuple[np.ndarray, np.ndarray] | None
    seeds: int
    strays: list[Series]
    """What the mean leaves out: the seeds that did not finish, and the tails of longer ones."""


def curve_of(arm: Arm, tag: str) -> Curve:
    finished = [seed.series[tag] for seed in arm.finished if tag in seed.series]
    strays = [seed.series[tag] for seed in arm.seeds if tag in seed.series and not seed.done]
    steps = _shared_steps(finished)
    if not len(steps):
        return Curve(steps, steps, None, 0, strays + finished)
    values = np.stack([np.interp(steps, list(s), list(s.values())) for s in finished], axis=1)
    longer = [series for series in finished if max(series) > steps[-1]]
    strays += [{x: y for x, y in series.items() if x >= steps[-1]} for series in longer]
    interval = band(values) if len(finished) > 1 else None
    return Curve(steps, values.mean(1), interval, len(finished), strays)


def _shared_steps(series: Sequence[Series]) -> np.ndarray:
    """Each step that any of them logged, within the span that all cover."""
    steps = np.array(sorted(set().union(*series)), np.int64)
    first, last = max(map(min, series), default=0), min(map(max, series), default=0)
    steps = steps[(first <= steps) & (steps <= last)]
    return steps[np.linspace(0, len(steps) - 1, min(len(steps), MOST_POINTS)).round().astype(int)]
