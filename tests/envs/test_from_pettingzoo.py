import numpy as np
import pytest
import supersuit
from gymnasium import spaces
from pettingzoo.utils import parallel_to_aec

from bridgezone.envs.config import EnvConfig
from bridgezone.envs.from_pettingzoo import FromPettingZoo
from bridgezone.envs.registry import make_pettingzoo
from bridgezone.envs.roles import infer_roles
from bridgezone.envs.to_parallel import ParallelView
from bridgezone.errors import InputError
from tests.toy_envs import ComeAndGo, Echo, Fleet, TurnTaking


def play(env, seeds, steps, policy):
    """The view before each step, and the steps."""
    view, views, results = env.reset(seeds), [], []
    for _ in range(steps):
        views.append(view)
        results.append(env.step(policy(view)))
        view = results[-1].view
    return views, results


def first_copy(results, field):
    return np.array([getattr(step.outcome, field)[0] for step in results])


def name_the_target(view):
    return {role: seen[..., :3].argmax(axis=2) for role, seen in view.observations.items()}


def call_the_coin(view):
    return {role: seen[..., 0].astype(int) for role, seen in view.observations.items()}


@pytest.mark.parametrize("mask_in_info", [False, True])
def test_turns_with_a_late_joiner(mask_in_info):
    env = FromPettingZoo([TurnTaking(mask_in_info) for _ in range(2)])
    assert env.agents == ("player_0", "player_1", "late_0")
    assert [role.channels for role in env.roles] == [4, 4]
    views, results = play(env, [0, 1], 8, name_the_target)
    movers = [0, 1, 0, 1, 2, 0, 1, 2]
    assert [np.flatnonzero(view.acting[0]).tolist() for view in views] == [[m] for m in movers]
    assert [view.alive[0, 2] for view in views] == [False] * 3 + [True] * 5
    rewards = np.eye(3)[movers]
    rewards[-1] += [10, -5, -5]
    np.testing.assert_array_equal(first_copy(results, "rewards"), rewards)
    assert np.argwhere(first_copy(results, "terminated")).tolist() == [[7, 0], [7, 1], [7, 2]]
    assert first_copy(results, "done").tolist() == [False] * 7 + [True]
    for view in views:
        masks = np.concatenate([view.action_masks["player"], view.action_masks["late"]], axis=1)
        np.testing.assert_array_equal(masks.sum(axis=2), 3 - view.acting)
    last, fresh = results[-1].last, results[-1].view
    assert last.alive.all() and not last.acting.any()
    assert (last.observations["late"][..., 3] == 8).all()
    assert not fresh.observations["late"].any()


def test_both_tic_tac_toe_players_get_their_final_reward():
    env = FromPettingZoo([make_pettingzoo(EnvConfig(id="classic/tictactoe"))])
    _, results = play(env, [0], 7, lambda view: {"player": view.action_masks["player"].argmax(2)})
    assert first_copy(results, "rewards").tolist() == [[0, 0]] * 6 + [[1, -1]]
    assert results[-1].outcome.terminated.all()


@pytest.mark.parametrize("last_observation", [True, False])
def test_deaths_joins_and_a_mixed_ending(last_observation):
    env = FromPettingZoo([ComeAndGo(last_observation)])
    views, results = play(env, [0], 7, call_the_coin)
    rewards = [[1, 1, 0], [1, 11, 0], [1, 0, 0], [1, 0, 1], [1, 0, 1], [11, 0, 11], [1, 1, 0]]
    assert first_copy(results, "rewards").tolist() == rewards
    assert np.argwhere(first_copy(results, "terminated")).tolist() == [[1, 1], [5, 0]]
    assert np.argwhere(first_copy(results, "truncated")).tolist() == [[5, 2]]
    assert np.flatnonzero(first_copy(results, "done")).tolist() == [5]
    assert [view.alive[0, 1] for view in views] == [1, 1, 1, 0, 0, 0, 1]
    assert [view.acting[0, 1] for view in views] == [1, 1, 0, 0, 0, 0, 1]
    # The env reuses its arrays, yet each view keeps its own step.
    steps = [view.observations["walker"][0, :, 1].tolist() for view in views]
    assert steps == [[0, 0], [1, 1], [2, 2], [3, 0], [4, 0], [5, 0], [0, 0]]
    assert results[5].last.observations["scout"][0, 0, 1] == (6 if last_observation else 5)


def test_dead_steps_in_the_middle_of_an_episode():
    env = FromPettingZoo([parallel_to_aec(ComeAndGo())])
    _, results = play(env, [0], 12, call_the_coin)
    assert first_copy(results, "rewards")[:11].sum(axis=0).tolist() == [16, 12, 13]
    assert np.argwhere(first_copy(results, "terminated")).tolist() == [[3, 1], [10, 0]]
    assert np.flatnonzero(first_copy(results, "done")).tolist() == [10]


def test_only_the_first_reset_is_seeded():
    env, plain = FromPettingZoo([Echo(), Echo()]), Echo()
    env.reset([8, 9])
    env.restart(np.array([False, True]))
    plain.reset(seed=9)
    expected = [Echo().reset(seed=8)[0]["echo_0"], plain.reset()[0]["echo_0"]]
    np.testing.assert_array_equal(env.observe().observations["echo"][:, 0], expected)


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(0, 255, (4, 3, 3), np.uint8),
        spaces.Box(0, 1, ()),
        spaces.Discrete(4, start=-1),
        spaces.MultiDiscrete([2, 3]),
        spaces.MultiBinary((2, 2)),
        spaces.Dict(b=spaces.Discrete(2), a=spaces.Tuple([spaces.Box(0, 1, (2, 2))] * 2)),
    ],
)
def test_observations_are_flattened_as_by_gymnasium(space):
    env = FromPettingZoo([Echo(space)])
    seen = env.reset([0]).observations["echo"][0, 0]
    np.testing.assert_array_equal(seen, spaces.flatten(space, env.envs[0].seen))
    assert seen in env.roles[0].observation_space


@pytest.mark.parametrize(
    ("space", "action", "expected"),
    [
        (spaces.Discrete(3, start=-5), 2, -3),
        (spaces.Box(-1, 1, (2, 2)), [0, 0.5, -1, 3], [[0, 0.5], [-1, 1]]),
        (spaces.Box(0, 9, (1,), np.int32), [2.7], [3]),
    ],
)
def test_actions_take_the_envs_form(space, action, expected):
    env = FromPettingZoo([Echo(action_space=space)])
    play(env, [0], 1, lambda _: {"echo": np.array([[action]])})
    np.testing.assert_array_equal(env.envs[0].action, expected)
    assert env.envs[0].action in space


@pytest.mark.parametrize(
    "arguments",
    [
        {"fault": {"observation": [0, np.nan]}},
        {"fault": {"observation": [[0, 1]]}},
        {"fault": {"observation": -1}, "observation_space": spaces.Discrete(3)},
        {"fault": {"observation": {}}, "observation_space": spaces.Dict(a=spaces.Discrete(3))},
        {"fault": {"reward": np.nan}},
        {"fault": {"reward": [1, 2]}},
        {"fault": {"reward": None}},
    ],
)
def test_a_fault_names_the_agent_and_the_step(arguments):
    with pytest.raises(InputError, match="echo_0, at step 2"):
        play(FromPettingZoo([Echo(**arguments)]), [0], 2, lambda _: {"echo": np.zeros((1, 1), int)})


@pytest.mark.parametrize(
    "env", [Echo(spaces.Sequence(spaces.Discrete(2))), Echo(action_space=spaces.Text(5))]
)
def test_other_spaces_are_refused(env):
    with pytest.raises(InputError, match=r"echo_0: .* not supported"):
        FromPettingZoo([env])


def test_a_wrapped_batched_env_passes_everything_on():
    direct = Fleet(2)
    wrapped = [supersuit.clip_reward_v0(ParallelView(Fleet(1), "fleet")) for _ in range(2)]
    adapted = FromPettingZoo(wrapped, state=True)
    assert adapted.roles == direct.roles
    actions = {"boat": np.zeros((2, 1, 2)), "diver": np.zeros((2, 4), int)}
    runs = [play(env, [1, 2], 11, lambda _: actions)[1] for env in (direct, adapted)]
    for expected, found in zip(*runs, strict=True):
        np.testing.assert_equal(vars(found.last), vars(expected.last))
        np.testing.assert_equal(found.outcome[:4], expected.outcome[:4])
        if expected.outcome.done.all():
            np.testing.assert_equal(found.outcome.metrics, expected.outcome.metrics)


@pytest.mark.parametrize(
    ("id", "teams"),
    [
        ("mpe/simple_tag", [{"adversary"}, {"agent"}]),
        ("mpe/simple_crypto", [{"eve"}, {"alice", "bob"}]),
        ("mpe/simple_world_comm", [{"leadadversary", "adversary"}, {"agent"}]),
        ("mpe/simple_speaker_listener", [{"speaker", "listener"}]),
    ],
)
def test_mpe2_teams(id, teams):
    found = {}
    for role in infer_roles(make_pettingzoo(EnvConfig(id=id))):
        found.setdefault(role.team, set()).add(role.name)
    assert list(found.values()) == teams


def test_a_role_is_split_where_spaces_differ():
    env = ComeAndGo()
    env.possible_agents = ["walker_0", "walker_1", "scout_0", "walker_2"]
    env.action_space = lambda agent: spaces.Discrete(3 if agent == "walker_1" else 2)
    assert {role.name: role.agents for role in infer_roles(env)} == {
        "walker_type0": ("walker_0", "walker_2"),
        "walker_type1": ("walker_1",),
        "scout": ("scout_0",),
    }
