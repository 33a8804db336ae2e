"""Awkward PettingZoo envs, all the way from the adapter to the learned policy.

tests/algorithms/test_collector.py has the transitions of time limits, deaths, joins and turns.
"""

import numpy as np
import pytest
from gymnasium import spaces

import bridgezone
from bridgezone.algorithms.collector import Collector
from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.from_pettingzoo import FromPettingZoo
from bridgezone.errors import InputError
from tests.teams import untrained_team
from tests.toy_envs import ComeAndGo, Dials, Echo
from tests.toy_tasks import train_to_the_end

pytestmark = pytest.mark.xdist_group("algorithms")

DARK, LIGHT = np.zeros((3, 16, 16), np.uint8), np.full((3, 16, 16), 200, np.uint8)
COINS = {
    "discrete": (spaces.Discrete(2, start=5), [5, 6]),
    "grid": (spaces.Box(0, 1, (2, 2)), [np.eye(2), 1 - np.eye(2)]),
    "image": (spaces.Box(0, 255, DARK.shape, np.uint8), [DARK, LIGHT]),
    "text": (spaces.Text(5), ["heads", "tails"]),
    "dict": (
        spaces.Dict(a=spaces.MultiBinary(1), b=spaces.Tuple([spaces.MultiDiscrete([2, 2])])),
        [{"a": [1], "b": ([0, side],)} for side in (0, 1)],
    ),
}


def dials(coin, mask_in_info):
    return Dials(mask_in_info, COINS[coin])


def faulty(fault):
    return Echo(fault={"observation": [0, np.nan] if fault == "nan" else [0, 0, 0]})


class LateNan(Echo):
    episodes = 0

    def reset(self, seed=None, options=None):
        self.episodes += 1
        self.fault = {"reward": np.nan} if self.episodes > 15 else {}
        return super().reset(seed)


def basic(factory, steps, **kwargs):
    return {
        "extends": "basic",
        "steps": steps,
        "evaluate_every": steps,
        "env": {"id": factory, "kwargs": kwargs},
        "model": {"hidden": [32]},
        "algorithm": {"lr": 1e-2, "gamma": 0.5},
        "rollout": {"length": 16},
    }


@pytest.mark.parametrize("coin", COINS)
def test_any_observation_is_learned_from_with_no_settings(build_algorithm, coin):
    """The env raises on an illegal action, so the masks hold too."""
    config = basic(f"{__name__}:dials", 1_500, coin=coin, mask_in_info=coin in ("grid", "text"))
    assert train_to_the_end(build_algorithm(config)).play(0, 20)["return"] == 4


def test_an_agent_that_joins_at_step_3_is_trained(build_algorithm):
    config = basic("tests.toy_envs:ComeAndGo", 4_000)
    returns = train_to_the_end(build_algorithm(config)).play(0, 20)["return_by_role"]
    assert returns["scout"] == 3 + 10


@pytest.mark.parametrize(("fault", "problem"), [("nan", "NaN"), ("shape", r"shape \(3,\)")])
def test_a_bad_observation_stops_training_and_spoils_no_weight(build_algorithm, fault, problem):
    algorithm = build_algorithm(basic(f"{__name__}:faulty", 1_000, fault=fault))
    with pytest.raises(InputError, match=f"echo_0, at step 2.*{problem}"):
        algorithm.train()
    assert all(np.isfinite(x).all() for x in algorithm.weights()["echo"].values())


def test_a_nan_that_comes_after_some_learning_leaves_finite_checkpoints(local_ray, tmp_path):
    config = basic(f"{__name__}:LateNan", 1_000) | {"checkpoint_every": 128}
    with pytest.raises(bridgezone.SeedsFailed, match="echo_0, at step 2") as failure:
        bridgezone.train(config, out=tmp_path / "run", quiet=True)
    folder = failure.value.run.seed(0)
    networks = folder.checkpoints.latest()["learner"]["networks"]["echo"]
    assert all(np.isfinite(x).all() for x in networks.values()) and not folder.policy.exists()


@pytest.mark.parametrize(("method", "kept"), [("reset", 0), ("step", slice(4))])
def test_an_env_of_an_older_api_is_refused_by_name(method, kept):
    env = Echo()
    given = getattr(env, method)
    setattr(env, method, lambda *args, **kwargs: given(*args, **kwargs)[kept])
    with pytest.raises(InputError, match=rf"{method}\(\) must return"):
        batched = FromPettingZoo([env])
        batched.reset([0])
        batched.step({"echo": np.zeros((1, 1), int)})


def test_a_truncated_agent_with_no_last_observation_is_bootstrapped_from_its_previous():
    env = FromPettingZoo([ComeAndGo(last_observation=False)])
    collector = Collector(env, untrained_team(env.roles, ZoneConfig(share="none")))
    collector.start([0])
    rollout, _ = collector.collect(6, 1.0, np.random.default_rng(0))
    seen = rollout.frames["observations/scout"]
    assert not rollout.terminated[5, 2] and rollout.rewards[5, 2] >= 10
    np.testing.assert_array_equal(seen[rollout.following[5, 2]], seen[rollout.origin[5]])
