import math

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

from bridgezone.envs.usv_auv import acoustic_gain, draws, error_bounds, estimate_position
from bridgezone.envs.usv_auv.acoustics import (
    absorption,
    capacity,
    noise_density,
    received,
    source_snr,
)
from bridgezone.envs.usv_auv.config import NodesConfig, SeaConfig, UsblConfig
from bridgezone.envs.usv_auv.power import moving_power
from bridgezone.envs.usv_auv.tide import tide_height
from bridgezone.envs.usv_auv.world import EPISODE
from bridgezone.errors import InputError

HERTZ = np.array([15e3, 18e3, 20e3])
K = 2 * math.pi * 15e3 * 0.0333 / 1500


def test_absorption_and_noise():
    assert absorption(HERTZ) == approx([2.463, 3.424, 4.134], abs=1e-3)
    assert noise_density(HERTZ, SeaConfig()) == approx([26.11, 24.68, 23.87], abs=1e-2)


def test_link_rate_at_ten_metres():
    nodes = NodesConfig()
    assert nodes.source_level == approx(10 * math.log10(0.03) + 170.8, abs=0.005)
    assert nodes.capacity * nodes.packet_bits == 2e6
    at_source = source_snr(nodes.source_level, nodes.frequency, nodes.bandwidth, SeaConfig())
    snr = received(at_source, absorption(nodes.frequency), 10.0)
    assert capacity(snr, nodes.bandwidth) == approx(0.2380e6, abs=50)


def test_phase_noise_at_a_hundred_metres():
    assert K / acoustic_gain(100, 15e3) == approx(0.0117, abs=5e-5)


def test_power_fit_and_table():
    fit = [moving_power(speed, np.empty((0, 2)), 0) for speed in (1.2, 1.7, 2.2)]
    assert fit == approx([66.9, 153.0, 335.8], abs=0.05)
    padded = np.array([[0.5, 20], [1, 50], [3, 400], [0, 0]])
    for speed in np.linspace(0.5, 3, 11):
        assert moving_power(speed, padded, 3) == approx(np.interp(speed, *padded[:3].T))


def test_tide_solves_the_wave_equation():
    def height(x, time):
        return tide_height(x, time, 0.3, 5, 43_200, 110)

    x, time = 50_000, 4000
    in_time = (height(x, time + 10) - 2 * height(x, time) + height(x, time - 10)) / 10**2
    in_space = (height(x + 500, time) - 2 * height(x, time) + height(x - 500, time)) / 500**2
    assert in_time / (9.81 * 110 * in_space) == approx(1, rel=1e-4)
    assert height(0, 43_200) == approx(5 * math.cos(0.3))


def test_draws_follow_their_distributions():
    episode = np.zeros(1, EPISODE)[0]
    assert stats.kstest([draws.uniform(episode) for _ in range(5000)], "uniform").pvalue > 0.01
    normals = np.array([draws.normal_pair(episode) for _ in range(5000)])
    assert stats.kstest(normals.ravel(), "norm").pvalue > 0.01
    assert abs(np.corrcoef(normals.T)[0, 1]) < 0.05
    for mean in (0.0, 3.0, 12.0, 500.0):
        counts = np.sort([draws.poisson(episode, mean) for _ in range(5000)])
        shares = np.searchsorted(counts, counts, side="right") / len(counts)
        assert shares == approx(stats.poisson.cdf(counts, mean), abs=0.025)


def measure(offset, range_noise, count):
    rng = np.random.default_rng(0)
    slant = np.linalg.norm(offset)
    sigma = K / acoustic_gain(slant)
    phases = K * np.array(offset[:2]) / slant + sigma * rng.standard_normal((count, 2))
    return phases, range_noise and slant + range_noise * rng.standard_normal(count), sigma


@pytest.mark.parametrize(
    ("offset", "range_noise"),
    [
        ((0, 0, 100), None),
        ((60, -40, 100), None),
        ((120, 90, 100), None),
        ((0, 0, 100), 1.0),
        ((120, 90, 100), 1.0),
        ((100, 0, 15), 1.0),
    ],
)
def test_estimator_meets_its_bound(offset, range_noise):
    usv = np.array([30, -20, 1.5])
    auv = usv + offset
    phases, ranges, sigma = measure(offset, range_noise, 10_000)
    usbl = UsblConfig(range_noise=range_noise)
    fixes = estimate_position(usv, auv[2], phases, slant_range=ranges, usbl=usbl)
    error = np.sqrt(np.mean(np.sum((fixes - auv[:2]) ** 2, axis=1)))
    assert error == approx(error_bounds(usv, auv, K / sigma, range_noise)[0], rel=0.1)


def test_estimator_with_range_is_the_least_squares_fit():
    phases, ranges, sigma = measure((70, 50, 20), 1.0, 10)
    fixes = estimate_position((0, 0, 0), 20, phases, 15e3, ranges, UsblConfig(range_noise=1))

    def residuals(point, phase, measured):
        slant = math.hypot(*point, 20)
        return [*(K * point / slant - phase) / sigma, slant - measured]

    for fix, *measurements in zip(fixes, phases, ranges, strict=True):
        assert fix == approx(optimize.least_squares(residuals, [70, 50], args=measurements).x, 1e-3)


def test_estimate_is_finite_for_impossible_phases():
    phases = [[3.0, 3.0], [0, 0], [-K, 0]]
    assert np.isfinite(estimate_position((0, 0, 0), 100, phases)).all()
    fixes = estimate_position((0, 0, 0), 100, phases, 15e3, [0, -5, 50], UsblConfig(range_noise=1))
    assert np.isfinite(fixes).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: acoustic_gain(-1), "slant_range must be positive"),
        (lambda: acoustic_gain(100, 30e3), "alias"),
        (lambda: acoustic_gain([1, 2, 3], [1e4, 2e4]), "broadcast"),
        (lambda: estimate_position((0, 0, 0), -5, [0, 0]), "deeper"),
        (lambda: estimate_position((0, 0, 0), 5, [0, 0, 0]), "phases must have shape"),
        (lambda: estimate_position((0, 0, 0), 5, [0, 0], slant_range=6), "range_noise"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()
