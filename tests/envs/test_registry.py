import subprocess
import sys

import numpy as np
import pettingzoo
import pytest
import supersuit

from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.envs.from_pettingzoo import FromPettingZoo
from bridgezone.envs.random_actions import random_actions
from bridgezone.envs.registry import backend, known_ids, make_env, make_pettingzoo, resolve_id
from bridgezone.envs.zones import Zoned
from bridgezone.errors import InputError
from tests.toy_envs import Fleet

SPREAD = "mpe/simple_spread_v4"
ALONE = ZoneConfig(share="none")


def test_importing_is_light():
    script = "import sys, bridgezone.envs.registry; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numba", "mpe2", "pettingzoo", "torch", "ray"} & set(modules)


@pytest.mark.parametrize(
    ("id", "resolved"),
    [
        ("mpe/simple_spread", SPREAD),
        ("mpe/simple_spread-v4", SPREAD),
        ("bridgezone/usv_auv", "bridgezone/usv_auv_v0"),
        ("my.module:factory", "my.module:factory"),
    ],
)
def test_ids_resolve(id, resolved):
    assert resolve_id(id) == resolved


@pytest.mark.parametrize(
    "id",
    [
        "pettingzoo.mpe.simple_spread_v3",
        "pettingzoo.mpe.simple_spread_v3:parallel_env",
        "mpe2.simple_spread_v4",
        "mpe/simple_spread_v3",
        "mpe/simple_sprad_v4",
        "simple_spread",
    ],
)
def test_an_old_or_misspelt_id_names_the_right_one(id):
    with pytest.raises(InputError, match=f"Did you mean {SPREAD}"):
        resolve_id(id)


def test_a_missing_extra_names_the_install_command(monkeypatch):
    spec = pettingzoo.EnvSpec("atari/absent-v0", "absent_module:env")
    monkeypatch.setitem(pettingzoo.parallel_registry, spec.id, spec)
    with pytest.raises(InputError, match=r"pip install 'pettingzoo\[atari\]'"):
        resolve_id("atari/absent")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"id": SPREAD, "kwargs": {"N": 5}, "wrappers": ["mute"]}, "batched"),
        ({"id": SPREAD, "kwargs": {"terminate_on_success": True}}, "pettingzoo"),
        ({"id": SPREAD, "wrappers": ["clip_reward_v0"]}, "pettingzoo"),
        ({"id": "mpe/simple_tag"}, "pettingzoo"),
        ({"id": "bridgezone/usv_auv"}, "batched"),
        ({"id": "bridgezone/usv_auv", "wrappers": ["clip_reward_v0"]}, "pettingzoo"),
        ({"id": "tests.toy_envs:Fleet", "kwargs": {"divers": 2}}, "batched"),
        ({"id": "tests.toy_envs:Fleet", "wrappers": ["clip_reward_v0"]}, "pettingzoo"),
        ({"id": "tests.toy_envs:TurnTaking"}, "pettingzoo"),
    ],
)
def test_backend_says_what_training_uses(settings, expected):
    config = EnvConfig(**settings)
    env = make_env(config, ZoneConfig(), 2)
    assert backend(config) == expected
    assert isinstance(env, Zoned)
    assert isinstance(env.env, FromPettingZoo) == (expected == "pettingzoo")
    assert env.reset([0, 1]).zones.members.shape[:2] == (2, len(env.agents))


@pytest.mark.parametrize("id", [id for id in known_ids() if id.startswith("mpe/")])
def test_evaluation_runs_mpe2_exactly_as_its_stock_wrappers_do(id):
    config = EnvConfig(id=id, kwargs={"max_cycles": 4}, wrappers=["mute"])
    env = make_env(config, ALONE, 1, evaluation=True)
    stock = FromPettingZoo([make_pettingzoo(config)])
    assert type(env.envs[0].unwrapped).__module__.startswith("mpe2.")
    np.testing.assert_equal(vars(env.reset([3])), vars(stock.reset([3])))
    random = np.random.default_rng(0)
    for _ in range(9):
        actions = {r.name: random.integers(r.action_space.n, size=(1, 9)) for r in env.roles}
        found, expected = env.step(actions), stock.step(actions)
        np.testing.assert_equal(found.outcome, expected.outcome)
        np.testing.assert_equal(vars(found.last), vars(expected.last))


@pytest.mark.parametrize(
    "id", ["sisl/pursuit", "sisl/multiwalker", "butterfly/knights_archers_zombies"]
)
def test_stock_envs_step_as_they_do_unaided(id):
    config = EnvConfig(id=id, kwargs={"max_cycles": 4})
    env, stock = make_env(config, ALONE, 1), FromPettingZoo([make_pettingzoo(config)])
    view, random = env.reset([3]), np.random.default_rng(0)
    np.testing.assert_equal(vars(view), vars(stock.reset([3])))
    for _ in range(6):
        actions = random_actions(env.roles, view, random)
        found, expected = env.step(actions), stock.step(actions)
        np.testing.assert_equal(found.outcome, expected.outcome)
        np.testing.assert_equal(vars(found.last), vars(expected.last))


def test_evaluation_leaves_rewards_unclipped():
    config = EnvConfig(id="tests.toy_envs:ComeAndGo", wrappers=["clip_reward_v0"])
    actions = {"walker": np.zeros((1, 2), int), "scout": np.zeros((1, 1), int)}
    for evaluation, expected in [(False, [1]), (True, [10, 11])]:
        env = make_env(config, ALONE, 1, evaluation=evaluation)
        env.reset([0])
        env.step(actions)
        assert env.step(actions).outcome.rewards[0, 1] in expected


def test_a_batched_class_is_used_as_it_is():
    env = make_env(EnvConfig(id="tests.toy_envs:Fleet"), ALONE, 3, evaluation=True)
    assert type(env) is Fleet and env.copies == 3


@pytest.mark.parametrize("name", ["speaker_listener", "reference", "crypto", "world_comm"])
def test_mute_blanks_exactly_the_messages(name):
    id = f"mpe/simple_{name}"
    plain, muted = (make_pettingzoo(EnvConfig(id=id, wrappers=w)) for w in ([], ["mute"]))
    actions = dict.fromkeys(plain.possible_agents, 1)
    plain.reset(seed=0)
    muted.reset(seed=0)
    heard, found = plain.step(actions)[0], muted.step(actions)[0]
    for agent in plain.unwrapped.world.agents:
        agent.state.c[:] = 0
    np.testing.assert_equal(found, {agent: plain.unwrapped.observe(agent) for agent in found})
    assert any((heard[agent] != found[agent]).any() for agent in found)


def stack_frames(env, stack_size):
    return supersuit.frame_stack_v1(env, stack_size)


@pytest.mark.parametrize(
    ("entry", "channels"),
    [
        ({"frame_stack_v1": {"stack_size": 3}}, 54),
        ({"FrameStackV3": {"stack_size": 2}}, 36),
        ("AgentIndicatorV1", 21),
        ("AgentIndicatorParallelV1", 21),
        ({f"{__name__}:stack_frames": {"stack_size": 2}}, 36),
    ],
)
def test_wrappers_by_name(entry, channels):
    env = make_env(EnvConfig(id=SPREAD, wrappers=["mute", entry]), ZoneConfig(), 1)
    env.reset([0])
    view = env.step({"agent": np.ones((1, 3), int)}).view
    assert view.observations["agent"].shape == (1, 3, channels)
    assert view.zones.offsets.all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kwargs": {"max_cycle": 5}}, "Did you mean max_cycles"),
        ({"kwargs": {"N": 0}}, "N=0"),
        ({"kwargs": {"continuous_actions": "no"}}, "continuous_actions"),
        ({"kwargs": {"local_ratio": 2, "curriculum": True}}, "local_ratio"),
        ({"wrappers": ["frame_stack_v0"]}, "Did you mean frame_stack_v"),
        ({"wrappers": [{"frame_stack_v1": {"stack": 2}}]}, "Did you mean stack_"),
        ({"wrappers": ["frame_stack_v1", "mute"]}, "Put mute before"),
        ({"wrappers": [{"mute": {}, "flatten_v0": {}}]}, "Each entry"),
        ({"wrappers": ["builtins:str"]}, "not a PettingZoo env"),
        ({"id": "sisl/pursuit", "kwargs": {"n_evader": 2}}, "Did you mean n_evaders"),
        ({"id": "tests.toy_envs:Fleet", "kwargs": {"diver": 2}}, "Did you mean divers"),
        ({"id": "tests.toy_envs:Echo", "wrappers": ["mute"]}, "only on mpe2"),
        ({"id": "tests.toy_envs:Absent"}, "cannot load"),
        ({"id": "builtins:dict"}, "not a PettingZoo env"),
        ({"image_size": 32}, "image_size has no effect"),
        ({"id": "zzz"}, "bridgezone list"),
    ],
)
def test_bad_configs_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        make_env(EnvConfig(**{"id": SPREAD, **settings}), ALONE, 1)
