from itertools import combinations

import numpy as np
import pytest
from pytest import approx

from bridgezone.envs.usv_auv import (
    UsvAuvEnv,
    acoustic_gain,
    best_point,
    best_reachable_point,
    error_bounds,
    fisher_information,
    log_det,
    sum_of_bounds,
)
from bridgezone.errors import InputError

ORIGIN = (0, 0, 0)


def scene(seed, count=3, depths=(20, 120)):
    rng = np.random.default_rng(seed)
    auvs = np.column_stack([rng.uniform(0, 200, (count, 2)), rng.uniform(*depths, count)])
    return np.array([*rng.uniform(0, 200, 2), 0]), auvs, rng.uniform(100, 300, count)


def ring(bearings, radius=1.0, depth=1.0):
    return [(radius * np.cos(angle), radius * np.sin(angle), depth) for angle in bearings]


def test_reference_matrix():
    assert fisher_information(ORIGIN, [(3, 0, 4)], 1) == approx(np.diag([0.016384, 0.04]))


@pytest.mark.parametrize(("m", "det"), [(1, 0.0625), (2, 0.390625), (3, 0.87890625), (4, 1.5625)])
def test_reference_determinants(m, det):
    auvs = ring(np.pi * np.arange(m) / m)
    assert np.linalg.det(fisher_information(ORIGIN, auvs, 1)) == approx(det)
    assert log_det(ORIGIN, auvs, 1) == approx(np.log(det))


def test_closed_form_for_a_ring():
    bearings = np.random.default_rng(0).uniform(0, 7, 5)
    chi = sum(np.sin(a - b) ** 2 for a, b in combinations(bearings, 2))
    det = 7**4 * (5**2 * 0.8**4 + (1 - 0.8**4) ** 2 * chi) / 5**4
    assert np.linalg.det(fisher_information(ORIGIN, ring(bearings, 3, 4), 7)) == approx(det)


@pytest.mark.parametrize("m", [1, 2, 3, 6])
def test_best_ring_has_no_radius(m):
    values = [log_det(ORIGIN, ring(np.pi * np.arange(m) / m, r), 1) for r in np.linspace(0, 3, 20)]
    assert (np.diff(values) < 0).all()


@pytest.mark.parametrize("range_noise", [None, 2.0])
@pytest.mark.parametrize("seed", range(5))
def test_against_finite_differences(seed, range_noise):
    usv, auvs, gains = scene(seed)

    def whitened(point):
        slants = np.linalg.norm(auvs - point, axis=1, keepdims=True)
        phases = gains[:, None] * (auvs - point)[:, :2] / slants
        return np.hstack([phases, slants / (range_noise or np.inf)])

    slopes = [(whitened(usv + step) - whitened(usv - step)) / 2e-4 for step in 1e-4 * np.eye(3)[:2]]
    each = np.einsum("iam,jam->aij", slopes, slopes)
    assert fisher_information(usv, auvs, gains, range_noise) == approx(each.sum(axis=0), rel=1e-6)
    variances = np.trace(np.linalg.inv(each), axis1=1, axis2=2)
    assert error_bounds(usv, auvs, gains, range_noise) ** 2 == approx(variances, rel=1e-6)
    assert sum_of_bounds(usv, auvs, gains, range_noise) == approx(variances.sum(), rel=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_rigid_motions(seed):
    usv, auvs, gains = scene(seed)
    turn = np.eye(3)
    turn[:2, :2] = np.linalg.qr(np.random.default_rng(seed).normal(size=(2, 2)))[0]
    moved = [points @ turn.T + (500, -70, 3) for points in (usv, auvs)]
    turned = turn[:2, :2] @ fisher_information(usv, auvs, gains) @ turn[:2, :2].T
    assert fisher_information(*moved, gains) == approx(turned)
    assert log_det(*moved, gains) == approx(log_det(usv, auvs, gains))
    assert error_bounds(*moved, gains) == approx(error_bounds(usv, auvs, gains))


def test_information_adds_over_usvs():
    usv, auvs, gains = scene(0)
    apart = fisher_information(usv, auvs, gains) + fisher_information(ORIGIN, auvs, gains)
    assert fisher_information([usv, ORIGIN], auvs, gains) == approx(apart)


def test_range_rescues_shallow_water():
    auv = (100, 0, 15)
    gain = acoustic_gain(np.linalg.norm(auv))
    assert error_bounds(ORIGIN, auv, gain) == approx(26, abs=0.5)
    assert error_bounds(ORIGIN, auv, gain, range_noise=1) == approx(1.2, abs=0.05)


@pytest.mark.parametrize("bearing", [0, 0.4, np.pi / 4])
def test_symmetry_breaking(bearing):
    def offset(separation, objective):
        auvs = ring([bearing, bearing + np.pi], separation / 2)
        return np.linalg.norm(best_point(auvs, 1, objective))

    critical = np.sqrt(2 / 3)
    assert offset(0.99 * critical, "logdet") < 1e-3
    assert offset(1.01 * critical, "logdet") > 0.05
    assert offset(1, "logdet") == approx(0.3590, abs=1e-4)
    assert offset(1, "bounds") < 1e-3


def costs(points, auvs, gains, objective, range_noise, gain_range):
    """By matrix algebra, for [points, 2]."""
    offsets = auvs[:, :2] - points[:, None]
    slants = np.sqrt(np.sum(offsets**2, axis=-1) + auvs[:, 2] ** 2)[..., None, None]
    outer = offsets[..., None] * offsets[..., None, :] / slants**2
    slopes = gains[:, None, None] * (np.eye(2) - outer) / slants
    slopes *= gain_range / slants if gain_range else 1
    each = slopes @ slopes + outer / (range_noise or np.inf) ** 2
    if objective == "logdet":
        return np.linalg.det(each.sum(axis=1)) ** -0.5
    return np.trace(np.linalg.inv(each), axis1=2, axis2=3).sum(axis=1)


@pytest.mark.parametrize("objective", ["bounds", "logdet"])
@pytest.mark.parametrize(("range_noise", "gain_range"), [(None, None), (1.0, None), (None, 100.0)])
@pytest.mark.parametrize("seed", range(4))
def test_planner_against_brute_force(seed, objective, range_noise, gain_range):
    usv, auvs, gains = scene(seed, count=seed + 2)
    options = (objective, range_noise, gain_range)
    grid = np.mgrid[-1:1:61j, -1:1:61j].reshape(2, -1).T
    disk = grid / np.maximum(np.linalg.norm(grid, axis=1, keepdims=True), 1)

    def beats(point, rivals):
        found, *others = costs(np.vstack([point[:2], rivals]), auvs, gains, *options)
        return found <= min(others) * (1 + 1e-6)

    assert beats(best_point(auvs, gains, *options), 100 + 110 * grid)
    for reach in (0, 4, 60):
        point = best_reachable_point(usv, auvs, gains, reach, *options)
        assert np.linalg.norm(point - usv) <= reach + 1e-9
        assert beats(point, usv[:2] + reach * disk)


@pytest.mark.parametrize("objective", ["bounds", "logdet"])
@pytest.mark.parametrize("range_noise", [None, 1.0])
def test_planned_usv_against_brute_force(fly, objective, range_noise):
    grid = np.mgrid[-1:1:21j, -1:1:21j].reshape(2, -1).T
    disk = 4 * grid / np.maximum(np.linalg.norm(grid, axis=1, keepdims=True), 1)
    settings = {"usv_control": "planned", "auvs": 3, "usbl": {"range_noise": range_noise}}
    before = None
    for env, _ in fly([0], 120, objective=objective, **settings):
        usv, tracks = env.world.fleets[0, 0], env.world.tracks[0, 0, 1:]
        place = np.array([usv["x"], usv["y"]])
        if before:
            start, *known = before
            assert np.linalg.norm(place - start) <= 4 + 1e-9
            found, *others = costs(
                np.vstack([place, start + disk]), *known, objective, range_noise, 1
            )
            assert found <= min(others) * 1.002
        auvs = np.column_stack([tracks["x"], tracks["y"], np.full(3, 100 - usv["depth"])])
        before = place, auvs, np.sqrt(tracks["strength"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fisher_information(ORIGIN, [(1, 1, -5)], 1), "deeper"),
        (lambda: fisher_information((0, 0), [(1, 1, 5)], 1), r"usv must be \(x, y, depth\)"),
        (lambda: fisher_information(ORIGIN, [], 1), "auvs must be"),
        (lambda: fisher_information(ORIGIN, [(1, 1, 5), (1, 1)], 1), "array of numbers"),
        (lambda: fisher_information(ORIGIN, [(1, np.nan, 5)], 1), "finite"),
        (lambda: fisher_information(ORIGIN, [(1, 1, 5)], [1, 2]), "one for each"),
        (lambda: fisher_information(ORIGIN, [(1, 1, 5)], 0), "gain must be positive"),
        (lambda: error_bounds(ORIGIN, [(1, 1, 5)], 1, 0), "range_noise must be positive"),
        (lambda: best_point([(1, 1, 5)], 1, "log_det"), "Did you mean logdet"),
        (lambda: best_reachable_point(ORIGIN, [(1, 1, 5)], 1, -1), "reach"),
        (lambda: best_point(np.ones((1001, 3)), 1), "at most 1000"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_fast_usv_goes_straight_to_the_best_point():
    env = UsvAuvEnv(1, usv_control="planned", usv={"max_speed": 5000, "launch": [(0, 0)]})
    env.reset([0])
    tracks, z = env.world.tracks[0, 0, 1:].copy(), 100 - env.world.fleets["depth"][0, 0]
    env.step({"auv": np.zeros((1, 2, 2))})
    auvs = np.column_stack([tracks["x"], tracks["y"], [z, z]])
    best = best_point(auvs, np.sqrt(tracks["strength"]), gain_range=1)
    assert env.world.fleets[["x", "y"]][0, 0].tolist() == approx(best[:2], abs=0.5)
