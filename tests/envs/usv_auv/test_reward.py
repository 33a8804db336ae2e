import numpy as np
import pytest
from pytest import approx

from bridgezone.envs.usv_auv import (
    ScriptedPilot,
    UsvAuvConfig,
    UsvAuvEnv,
    acoustic_gain,
    best_point,
    log_det,
    sum_of_bounds,
)
from bridgezone.errors import InputError


@pytest.fixture(scope="module")
def by_speed(mean_metrics):
    speeds = [1.2, 1.7, 1.8, 1.85, 1.9, 2.2]
    return {speed: mean_metrics(48, speed, usv_control="planned") for speed in speeds}


@pytest.mark.parametrize(
    ("speed", "reference"),
    [
        (1.2, (9.6, 41, -55.6)),
        (1.7, (14.2, 61, -63.7)),
        (1.9, (16.2, 69, -70.0)),
        (2.2, (19.3, 82, -85.8)),
    ],
)
def test_pilot_matches_the_reference(by_speed, speed, reference):
    assert [by_speed[speed][key] for key in ("sdr", "visits", "arps")] == approx(reference, rel=0.1)


def test_the_best_paid_speed_beats_the_paper(by_speed):
    best = max(by_speed, key=lambda speed: by_speed[speed]["return"])
    assert best == 1.85
    assert by_speed[best]["sdr"] > 13.3 * 1.1
    assert by_speed[best]["arps"] > -80.7 * 0.9


@pytest.mark.parametrize(
    ("settings", "bound"),
    [
        ({"usv_control": "fixed", "usv": {"launch": [(0, 0)]}}, 8.4),
        ({"usv_control": "planned", "objective": "logdet"}, 2.0),
        ({"usv_control": "fixed"}, 1.3),
        ({"usv_control": "learned"}, 0.94),
        ({"usv_control": "planned"}, 0.92),
    ],
)
def test_localization_by_placement(mean_metrics, settings, bound):
    assert mean_metrics(48, **settings)["localization_rmse"] == approx(bound, rel=0.1)


def test_a_second_planned_usv_helps_more_than_a_twin_would(mean_metrics):
    one, two = (mean_metrics(8, usv_control="planned", usvs=count) for count in (1, 2))
    assert two["localization_rmse"] < one["localization_rmse"] / np.sqrt(2)


@pytest.mark.parametrize("discount", [0.5, 0.9, 1.0])
def test_loitering_earns_less_than_collecting(discount):
    def earnings(loiter):
        """From just outside the target, in each of many seas."""
        nodes = {"positions": [(107.5, 100), (10, 10), (190, 10)], "initial_fill": 1}
        settings = {"auvs": 1, "usv_control": "planned", "auv": {"launch": [(100, 100)]}}
        env = UsvAuvEnv(64, max_cycles=60, nodes=nodes | {"travel_cost": 10}, **settings)
        pilot, view, total = ScriptedPilot(env.config, 1.85), env.reset(range(64)), 0
        for step in range(60):
            to_and_fro = {"auv": np.tile([0, 1e-3 * (-1) ** step], (64, 1, 1))}
            outcome, _, view = env.step(to_and_fro if loiter else pilot.act(view.observations))
            total += discount**step * outcome.rewards[:, 0]
        assert ((outcome.metrics["visits"] == 0) == loiter).all()
        return total

    assert earnings(loiter=True).max() < earnings(loiter=False).min()


def test_hovering_and_new_targets_pay_as_well_as_cruising(fly):
    rewards, hovering = [], []
    for _, step in fly(range(8), 500, 1.85, auvs=1, usv_control="planned"):
        rewards.append(step.outcome.rewards[:, 0])
        hovering.append(step.view.observations["auv"][:, 0, 5] > 0)
    rewards, hovering = np.array(rewards), np.array(hovering)
    cruising = rewards[1:][~hovering[:-1] & ~hovering[1:]]
    assert rewards[1:][hovering[:-1]].min() > cruising.mean()
    assert rewards[2:][hovering[:-2] & ~hovering[1:-1]].mean() >= 0.98 * cruising.mean()


@pytest.mark.parametrize("objective", ["bounds", "logdet"])
@pytest.mark.parametrize("place", [(0, 0), (60, 150), (100, 100), (110, 85)])
def test_usv_earns_its_share_of_the_best_placement(objective, place):
    env = UsvAuvEnv(
        1,
        objective=objective,
        usv={"launch": [place]},
        auv={"launch": [(60, 70), (150, 110)]},
        sea={"tide_amplitude": 0},
    )
    env.reset([0])
    outcome, view, _ = env.step({"usv": np.zeros((1, 1, 2)), "auv": np.zeros((1, 2, 2))})
    usv, auvs = (*place, 0), np.column_stack([view.positions[0, 1:], [100, 100]])

    # While it looks for the best point, the env holds absorption at its present value.
    slants = np.linalg.norm(auvs - usv, axis=1)
    at_one_metre = acoustic_gain(slants, [15e3, 18e3]) * slants

    def cost(point):
        gains = at_one_metre / np.linalg.norm(auvs - point, axis=1)
        if objective == "bounds":
            return sum_of_bounds(point, auvs, gains)
        return np.exp(-log_det(point, auvs, gains) / 2)

    best = best_point(auvs, at_one_metre, objective, gain_range=1)
    assert outcome.rewards[0, 0] == approx(cost(best) / cost(usv), rel=0.002)


def test_pilot_holds_its_speed_within_each_vehicles_limits(fly):
    settings = {"auvs": 3, "auv": {"min_speed": [1.2, 1.2, 2], "max_speed": [1.5, 2.2, 2.2]}}
    before, after = (step.view.positions[0, 1:] for _, step in fly([0], 2, 1.8, **settings))
    assert np.linalg.norm(after - before, axis=1) == approx([1.5, 1.8, 2], abs=1e-5)
    with pytest.raises(InputError, match="speed"):
        ScriptedPilot(UsvAuvConfig(), float("nan"))
