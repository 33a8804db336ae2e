"""env.roles, env.metrics and the global state."""

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo.utils import parallel_to_aec

from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.envs.from_pettingzoo import FromPettingZoo
from bridgezone.envs.random_actions import random_actions
from bridgezone.envs.registry import check_metrics, make_env
from bridgezone.errors import InputError
from bridgezone.platform.loading import load_experiment
from tests.toy_envs import ComeAndGo, Echo

ALONE = ZoneConfig(share="none")


def roles(id, chosen):
    return make_env(EnvConfig(id=id, roles=chosen), ALONE, 1).roles


def test_roles_can_be_set_and_the_rest_are_inferred():
    found = roles("mpe/simple_spread", {"lead": ["agent_1"]})
    assert {role.name: role.agents for role in found} == {
        "agent": ("agent_0", "agent_2"),
        "lead": ("agent_1",),
    }
    [joined] = roles("tests.toy_envs:ComeAndGo", {"all": ["walker_*", "scout_0"]})
    assert joined.agents == ("walker_0", "walker_1", "scout_0")


def test_set_roles_keep_each_agents_own_observation_and_reward():
    configs = [EnvConfig(id="mpe/simple_tag", roles=x) for x in ({}, {"odd": ["adversary_1"]})]
    plain, split = envs = [make_env(config, ALONE, 1) for config in configs]
    steps = []
    for env in envs:
        env.reset([0])
        moves = {r.name: np.array([[int(a[-1]) + 1 for a in r.agents]]) for r in env.roles}
        steps.append(env.step(moves))
    assert split.agents == ("adversary_0", "adversary_2", "adversary_1", "agent_0") != plain.agents
    expected = steps[0].view.observations["adversary"][0, 1]
    np.testing.assert_array_equal(steps[1].view.observations["odd"][0, 0], expected)


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"a": ["agent0"]}, "Did you mean agent_0"),
        ({"a": ["*"]}, "adversary_0 and agent_0 have different spaces"),
        ({"a": ["agent_0"], "b": ["agent_*"]}, "both a and b"),
    ],
)
def test_bad_roles_are_refused(chosen, message):
    with pytest.raises(InputError, match=message):
        roles("mpe/simple_tag", chosen)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ([], "env.id is required"),
        (["env.id=a:b", "env.roles={a/b: [x]}"], "only letters"),
        (["env.id=a:b", "env.metrics=[return]"], "every evaluation has"),
        (["env.id=a:b", "env.metrics.success=summ"], "Did you mean sum"),
    ],
)
def test_bad_settings_are_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        load_experiment("basic", overrides)


class Informative(ComeAndGo):
    """Infos hold the step: 1 to 6 for walker_0, 1 to 2 for walker_1 and 3 to 6 for the scout."""

    def step(self, actions):
        *results, infos = super().step(actions)
        for agent, info in infos.items():
            info |= {"step": self.steps, "text": "hi", "deep": {"won": agent == "walker_0"}}
            info["seldom"] = 7 if agent == "walker_1" else np.nan
        return *results, infos | {"common": {"score": 10 * self.steps}}


def two_episodes(env):
    view, generator, found = env.reset([0]), np.random.default_rng(0), []
    while len(found) < 2:
        outcome, _, view = env.step(random_actions(env.roles, view, generator))
        if outcome.done[0]:
            found.append({name: values[0] for name, values in outcome.metrics.items()})
    assert found[0] == found[1]
    return found[0]


@pytest.mark.parametrize("form", [lambda env: env, parallel_to_aec])
@pytest.mark.parametrize(
    ("reduction", "by_agent"),
    [
        ("last", [6, 2, 6]),
        ("sum", [21, 3, 18]),
        ("mean", [3.5, 1.5, 4.5]),
        ("max", [6, 2, 6]),
        ("min", [1, 1, 3]),
    ],
)
def test_metrics_reduce_over_steps_and_then_average_over_agents(form, reduction, by_agent):
    if form is parallel_to_aec:  # Its first info follows no move of its own.
        by_agent = [*by_agent[:2], {"sum": 15, "mean": 5, "min": 4}.get(reduction, 6)]
    env = FromPettingZoo([form(Informative())], metrics={"step": reduction})
    assert two_episodes(env) == {"step": pytest.approx(np.mean(by_agent))}


def test_metrics_may_be_nested_common_or_missing_for_some():
    config = EnvConfig(id=f"{__name__}:Informative", metrics=["deep.won", "common.score", "seldom"])
    check_metrics(config)
    expected = {"deep.won": 1 / 3, "common.score": 60, "seldom": 7}
    assert two_episodes(make_env(config, ALONE, 1)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "message"),
    [("stepp", "no info held stepp.*Did you mean step"), ("text", "one number")],
)
def test_a_metric_that_is_never_seen_or_no_number_is_an_error(name, message):
    with pytest.raises(InputError, match=message):
        check_metrics(EnvConfig(id=f"{__name__}:Informative", metrics=[name]))


def state_of(value, space=None):
    env = Echo()
    env.state, env.state_space = lambda: value, space
    return FromPettingZoo([env], state=True).reset([0]).state


@pytest.mark.parametrize("id", ["mpe/simple_tag", "sisl/pursuit", "sisl/multiwalker"])
def test_views_hold_the_envs_own_state(id):
    env = make_env(EnvConfig(id=id), ALONE, 1, state=True)
    before = env.reset([0])
    after = env.step(random_actions(env.roles, before, np.random.default_rng(0))).view
    np.testing.assert_array_equal(after.state[0], np.ravel(env.envs[0].state()))
    assert (after.state != before.state).any()


def test_states_of_other_kinds():
    assert FromPettingZoo([Echo()], state=True).reset([0]).state is None
    assert state_of(None) is None
    assert state_of(np.zeros(100_000)) is None
    assert state_of(np.zeros((2, 3)), spaces.Sequence(spaces.Box(0, 1, (3,)), stack=True)) is None
    assert state_of(np.ones(3), spaces.Box(0, 1, (9,))).tolist() == [[1, 1, 1]]
    assert state_of({"a": 1}, spaces.Dict(a=spaces.Discrete(2))).tolist() == [[0, 1]]
    thumbnail = state_of(np.full((320, 640, 3), 51, np.uint8))
    np.testing.assert_allclose(thumbnail, np.full((1, 16 * 32 * 3), 0.2), rtol=1e-6)
    with pytest.raises(InputError, match=r"state\(\), at step 0.*NaN"):
        state_of(np.array([np.nan]))
