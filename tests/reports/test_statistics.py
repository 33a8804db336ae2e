from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bridgezone.reports import statistics
from bridgezone.reports.statistics import Estimate

SCORES = st.lists(st.integers(-3, 3), min_size=1, max_size=8)


def test_the_interquartile_mean_drops_a_quarter_at_each_end():
    assert statistics.interquartile_mean([1000, 4, 3, -500, 2, 5, 1, 6]).value == 3.5
    assert statistics.interquartile_mean([1, 2, 3, 7, 100]).value == 4
    assert statistics.interquartile_mean([1, 2, 9]).value == 4


def test_one_seed_has_no_interval():
    assert statistics.mean([2.5]) == statistics.interquartile_mean([2.5]) == Estimate(2.5)
    assert statistics.probability_of_improvement([2], [1, 3]) == Estimate(0.5)
    assert statistics.deviation([2.5]) is None
    assert statistics.deviation([1, 3, 5]) == 2


def test_equal_seeds_have_an_interval_of_no_width():
    assert statistics.mean([4.0] * 5) == Estimate(4, 4, 4)
    assert statistics.p_value([4.0] * 5, [4.0] * 5) == 1


def test_a_large_sample_has_the_normal_interval():
    values = np.random.default_rng(0).normal(10, 3, 400)
    half = 1.96 * values.std() / 20
    _, low, high = statistics.mean(values)
    assert (low, high) == pytest.approx((values.mean() - half, values.mean() + half), abs=0.015)


@pytest.mark.parametrize(
    ("estimate", "middle"),
    [(statistics.mean, slice(5)), (statistics.interquartile_mean, slice(1, 4))],
)
def test_an_interval_is_that_of_every_possible_resample(estimate, middle):
    values = [0.3, 1.1, 2.0, 4.7, 5.2]
    every = np.sort(list(product(values, repeat=5)))[:, middle].mean(1).round(9)
    _, low, high = np.round(estimate(values), 9)
    assert np.quantile(every, 0.02) <= low <= np.quantile(every, 0.03)
    assert np.quantile(every, 0.97) <= high <= np.quantile(every, 0.98)


def test_the_order_of_the_seeds_changes_no_interval():
    values = np.random.default_rng(0).normal(size=9)
    assert statistics.mean(values) == statistics.mean(values[::-1])


@given(SCORES, SCORES)
def test_the_probability_counts_every_pair(first, second):
    wins = [(a > b) + (a == b) / 2 for a in first for b in second]
    assert statistics.probability(first, second) == pytest.approx(np.mean(wins))


def test_the_probability_resamples_each_arm_on_its_own():
    # Against a constant, it is a binomial share: 40 draws at one half have quantiles 14 and 26.
    estimate = statistics.probability_of_improvement([0] * 20 + [2] * 20, [1, 1, 1])
    assert estimate == pytest.approx((0.5, 14 / 40, 26 / 40))


def test_three_seeds_that_all_win_are_not_significant():
    # Of the 20 ways to split six ranks, two are this extreme.
    assert statistics.p_value([4, 5, 6], [1, 2, 3]) == pytest.approx(2 / 20)


def test_a_band_is_each_points_own_interval():
    curves = np.random.default_rng(0).normal(size=(3, 30)) * [[1], [10], [0]] + [[0], [50], [7]]
    for point, low, high in zip(curves, *statistics.band(curves), strict=True):
        assert (low, high) == pytest.approx(statistics.mean(point)[1:], abs=0.04 * point.std())


def test_the_sign_test_is_a_run_of_coin_tosses_without_the_ties():
    assert statistics.sign_test([1, 2, 3, 4, 5, 6], 1) == pytest.approx(2 / 2**5)
    assert statistics.sign_test([1, 1], 1) == 1
