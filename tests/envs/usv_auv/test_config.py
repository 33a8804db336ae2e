import numpy as np
import pytest
from scipy.spatial.distance import pdist

from bridgezone.envs.usv_auv import UsvAuvConfig, UsvAuvEnv
from bridgezone.errors import InputError


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"max_cycle": 3}, r"max_cycle. Did you mean max_cycles\?"),
        ({"links": {"usv_avu": 1}}, r"links.usv_avu. Did you mean usv_auv\?"),
        ({"usv_control": "planed"}, "usv_control.*'planned'"),
        ({"auv": {"depth": -100}}, "auv.depth.*greater than.*not -100"),
        ({"auv": {"depth": float("nan")}}, "auv.depth.*finite"),
        ({"auv": {"depth": 120}}, "less than nodes.depth"),
        ({"auv": {"depth": 4}}, "low tide"),
        ({"auv": {"depth": [50, 60, 70]}}, "auv.depth lists 3, but auvs is 2"),
        ({"auvs": 0}, "auvs"),
        ({"auvs": 31}, r"more AUVs \(31\) than nodes \(30\)"),
        ({"auvs": 10, "area": (60, 60)}, "do not fit.*holds 9"),
        ({"area": (15, 200)}, "margin"),
        ({"area": (1e6, 1e6)}, "No beacon can be heard"),
        ({"links": {"usv_auv": 1.1}}, "links.usv_auv.*less than or equal to 1"),
        ({"usbl": {"spacing": 0.05}}, "alias"),
        ({"auv": {"max_speed": 3.5}}, "Give auv.power"),
        ({"auv": {"power": [[1.5, 50], [3, 300]]}}, "only from 1.5 to 3"),
        ({"auv": {"power": [[3, 300], [1, 50]]}}, "must rise"),
        ({"auv": {"min_speed": 2, "max_speed": 1.5}}, "above auv.max_speed"),
        ({"auv": {"launch": [(5, 5)]}}, "auv.launch lists 1"),
        ({"usv": {"launch": [(5, 201)]}}, "usv.launch.*outside the area"),
        ({"nodes": {"positions": [(5, 5), (-1, 5)]}}, "nodes.positions.*outside the area"),
        ({"time_step": 10}, "jump over its target"),
        ({"nodes": {"arrival_rates": 1000}}, "packets a step"),
        ({"dropout": {"schedule": {"auv1": 5}}}, r"Did you mean auv_1\?"),
    ],
)
def test_impossible_settings(kwargs, message):
    with pytest.raises(InputError, match=message):
        UsvAuvEnv(1, **kwargs)


def test_unused_settings():
    assert UsvAuvConfig(usvs=2).unused() == {}
    unused = UsvAuvConfig(usv_control="fixed", nodes={"positions": [(1, 1), (2, 2)]}).unused()
    assert unused == {
        "usv.max_speed": "usv_control",
        "links.usv_usv": "usvs",
        "nodes.count": "nodes.positions",
    }


def test_settings_survive_a_round_trip():
    config = UsvAuvConfig(auv={"power": [[1, 50], [3, 300]], "depth": [50, 60]})
    assert UsvAuvConfig.model_validate_json(config.model_dump_json()) == config


@pytest.mark.parametrize("auvs", [2, 30, 100])
def test_launch_points_keep_their_distance(auvs):
    env = UsvAuvEnv(5, auvs=auvs, usv_control="fixed", nodes={"count": 100})
    for points in env.reset(range(5)).positions:
        assert pdist(points).min() >= 20 - 1e-9
        assert 10 <= points.min() <= points.max() <= 190


def test_own_coordinates_speeds_and_power():
    env = UsvAuvEnv(
        1,
        max_cycles=1,
        time_step=2,
        usv={"launch": [(1, 2)], "max_speed": 10},
        nodes={"positions": [(150, 20), (150, 180)], "initial_fill": 0},
        auv={
            "launch": [(50, 20), (50, 180)],
            "min_speed": [0, 1],
            "max_speed": [1, 5],
            "power": [[[0, 10], [1, 30]], [[1, 100], [2, 200], [5, 800]]],
        },
    )
    view = env.reset([0])
    assert view.positions[0].tolist() == [[1, 2], [50, 20], [50, 180]]
    assert view.observations["auv"][0, :, 2] == pytest.approx(1, abs=0.01)
    step = env.step({"usv": np.array([[[0, 0.5]]]), "auv": np.array([[[0.5, 0], [-0.5, 0]]])})
    assert step.last.positions[0].tolist() == [[1, 12], [51, 20], [44, 180]]
    assert step.outcome.metrics["energy"] == pytest.approx(2 * (20 + 400) / 1000)
