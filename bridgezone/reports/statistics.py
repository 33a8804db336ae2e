"""Estimates over seeds, with percentile bootstrap intervals.

The measures are those of "Deep Reinforcement Learning at the Edge of the Statistical Precipice".
Resampling is seeded, so the same seeds give the same figures.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy  # It imports scipy.stats on first use, so bad input does not wait for that.
from numpy.typing import ArrayLike

RESAMPLES = 10_000
BAND_RESAMPLES = 2_000
_VALUES_AT_ONCE = 2_000_000


class Estimate(NamedTuple):
    """A value and its 95% interval. One seed gives no interval."""

    value: float
    low: float | None = None
    high: float | None = None


def mean(values: ArrayLike) -> Estimate:
    return _estimate(np.mean, values)


def interquartile_mean(values: ArrayLike) -> Estimate:
    """The mean without the lowest and the highest ⌊n / 4⌋ values."""
    return _estimate(lambda sample, axis: scipy.stats.trim_mean(sample, 0.25, axis), values)


def deviation(values: Sequence[float]) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None


def probability(first: ArrayLike, second: ArrayLike) -> float:
    """The chance that a seed of `first` scores above one of `second`. A tie counts as half."""
    return float(_share_of_wins(np.asarray(first), np.asarray(second), axis=-1))


def probability_of_improvement(first: ArrayLike, second: ArrayLike) -> Estimate:
    """`probability`, with each arm's seeds resampled on their own."""
    return _estimate(_share_of_wins, first, second)


def p_value(first: ArrayLike, second: ArrayLike) -> float:
    """Of the two-sided Mann–Whitney test.

    Where no seeds overlap, the bootstrap is certain however few they are. This is not.
    """
    return float(np.nan_to_num(scipy.stats.mannwhitneyu(first, second).pvalue, nan=1))


def sign_test(values: ArrayLike, constant: float) -> float:
    """The two-sided p of seeds against a result that does not vary. Ties are left out."""
    above, below = (int(np.sum(side(values, constant))) for side in (np.greater, np.less))
    return float(scipy.stats.binomtest(above, above + below).pvalue) if above + below else 1.0


def band(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The interval of the mean at each point of `curves`, which is [points, two or more seeds]."""
    return _interval(np.mean, [curves], BAND_RESAMPLES)


def _share_of_wins(first: np.ndarray, second: np.ndarray, axis: int) -> np.ndarray:
    n, m = first.shape[axis], second.shape[axis]
    ranks = scipy.stats.rankdata(np.concatenate([first, second], axis), axis=axis)
    return (ranks.take(range(n), axis).sum(axis) - n * (n + 1) / 2) / (n * m)


def _estimate(statistic: Callable[..., Any], *given: ArrayLike) -> Estimate:
    samples = [np.sort(np.asarray(sample, float)) for sample in given]
    value = float(statistic(*samples, axis=-1))
    if min(map(len, samples)) < 2:
        return Estimate(value)
    return Estimate(value, *map(float, _interval(statistic, samples, RESAMPLES)))


def _interval(
    statistic: Callable[..., Any], samples: list[np.ndarray], resamples: int
) -> tuple[np.ndarray, np.ndarray]:
    return scipy.stats.bootstrap(
        samples,
        statistic,
        n_resamples=resamples,
        batch=1 + _VALUES_AT_ONCE // sum(sample.size for sample in samples),
        vectorized=True,
        axis=-1,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
