import numpy as np
import pytest
from scipy.stats import ks_2samp

from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.envs.mpe.particles import ParticleEnv
from bridgezone.envs.registry import make_env, make_pettingzoo
from bridgezone.envs.to_parallel import ParallelView
from bridgezone.errors import InputError

TWINS = ["mpe/simple_speaker_listener_v4", "mpe/simple_reference_v3", "mpe/simple_spread_v4"]
SPEAKER_LISTENER, REFERENCE, SPREAD = TWINS


def twin(id, copies=1, wrappers=(), **kwargs):
    config = EnvConfig(id=id, kwargs=kwargs, wrappers=wrappers)
    env = make_env(config, ZoneConfig(share="none"), copies)
    assert isinstance(env, ParticleEnv)
    return env


def random_actions(env, random):
    return {
        role.name: random.random((env.copies, len(role.agents), *role.action_space.shape))
        if role.action_space.shape
        else random.integers(role.action_space.n, size=(env.copies, len(role.agents)))
        for role in env.roles
    }


def copy_world(world, env):
    env.positions[0] = [agent.state.p_pos for agent in world.agents]
    env.landmarks[0] = [landmark.state.p_pos for landmark in world.landmarks]
    for slot, agent in enumerate(world.agents):
        if goal := getattr(agent, "_goal_b", None):
            env.goals[0, slot] = world.landmarks.index(goal)


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize(
    ("id", "kwargs", "wrappers"),
    [
        *((id, {}, wrappers) for id in TWINS for wrappers in ([], ["mute"])),
        (REFERENCE, {"local_ratio": 0.2, "max_cycles": 7}, []),
        (SPREAD, {"N": 7, "local_ratio": 0.9}, []),
        (SPREAD, {"N": 1, "local_ratio": 0}, []),
    ],
)
def test_twin_matches_mpe2_step_for_step(id, kwargs, wrappers, continuous):
    kwargs = {**kwargs, "continuous_actions": continuous}
    real = make_pettingzoo(EnvConfig(id=id, kwargs=kwargs, wrappers=wrappers))
    ours = ParallelView(twin(id, 1, wrappers, **kwargs), id)
    assert ours.possible_agents == real.possible_agents
    assert ours.state_space == real.state_space
    for slot, agent in enumerate(real.possible_agents):
        assert ours.observation_space(agent) == real.observation_space(agent)
        assert ours.action_space(agent) == real.action_space(agent)
        real.action_space(agent).seed(slot)
    for seed in range(4):
        real.reset(seed=seed)
        ours.reset(seed=seed)
        world = real.unwrapped.world
        copy_world(world, ours.batched)
        while real.agents:
            actions = {agent: real.action_space(agent).sample() for agent in real.agents}
            expected, found = real.step(actions), ours.step(actions)
            for agent in real.possible_agents:
                np.testing.assert_allclose(found[0][agent], expected[0][agent], atol=1e-6)
                assert found[1][agent] == pytest.approx(expected[1][agent], abs=1e-6)
            assert found[2:4] == expected[2:4]
            assert ours.agents == real.agents
            np.testing.assert_allclose(ours.state(), real.state(), atol=1e-6)
            positions = [agent.state.p_pos for agent in world.agents]
            np.testing.assert_allclose(ours.view.positions[0], positions, atol=1e-6)


@pytest.mark.parametrize("id", TWINS)
def test_episodes_start_as_in_mpe2(id):
    real = make_pettingzoo(EnvConfig(id=id))
    expected = []
    for seed in range(1500):
        real.reset(seed=seed)
        expected.append(real.state())
    expected, found = np.array(expected), twin(id, 1500).reset(range(1500)).state
    assert ks_2samp(expected, found).pvalue.min() > 1e-4
    np.testing.assert_allclose(np.cov(found.T), np.cov(expected.T), atol=0.12)


@pytest.mark.parametrize("id", TWINS)
def test_a_copy_depends_only_on_its_own_seed_and_actions(id):
    many, one = twin(id, 5, max_cycles=4), twin(id, 1, max_cycles=4)
    many.reset([3, 4, 5, 6, 7])
    one.reset([6])
    random = np.random.default_rng(0)
    for step in range(1, 10):
        actions = random_actions(many, random)
        all_steps = many.step(actions)
        own = one.step({role: values[3:4] for role, values in actions.items()})
        np.testing.assert_array_equal(all_steps.view.state[3], own.view.state[0])
        np.testing.assert_array_equal(all_steps.outcome.rewards[3], own.outcome.rewards[0])
        assert own.outcome.done[0] == (step % 4 == 0) == (own.view is not own.last)


@pytest.mark.parametrize("id", TWINS)
def test_a_restored_snapshot_goes_on_exactly(id):
    env, restored = twin(id, 3, max_cycles=4), twin(id, 3, max_cycles=4)
    env.reset([1, 2, 3])
    random = np.random.default_rng(0)
    first = env.step(random_actions(env, random)).view
    snapshot, kept = env.snapshot(), (first.state.copy(), first.positions.copy())
    plan = [random_actions(env, random) for _ in range(9)]
    expected = [env.step(actions) for actions in plan]
    restored.restore(snapshot)
    np.testing.assert_equal((first.state, first.positions), kept)
    np.testing.assert_array_equal(restored.observe().state, first.state)
    for actions, step in zip(plan, expected, strict=True):
        found = restored.step(actions)
        np.testing.assert_equal(found.outcome[:4], step.outcome[:4])
        np.testing.assert_array_equal(found.view.state, step.view.state)


@pytest.mark.parametrize(
    ("continuous", "value"), [(False, -1), (False, 5), (True, np.nan), (True, 1.1), (True, -0.1)]
)
def test_a_bad_action_is_refused_and_changes_nothing(continuous, value):
    env = twin(SPREAD, 2, continuous_actions=continuous)
    env.reset([0, 1])
    before, actions = env.snapshot(), random_actions(env, np.random.default_rng(0))
    actions["agent"][1, 2] = value
    with pytest.raises(InputError, match="agent_2"):
        env.step(actions)
    np.testing.assert_equal(env.snapshot(), before)


@pytest.mark.parametrize("actions", [np.zeros((2, 2), int), np.full((2, 3), np.nan)])
def test_actions_of_a_wrong_shape_or_type_are_refused(actions):
    env = twin(SPREAD, 2)
    env.reset([0, 1])
    with pytest.raises(InputError, match=r"int64 of shape \(2, 3\)"):
        env.step({"agent": actions})


def test_copies_that_share_a_screen_draw_their_own_worlds():
    config = EnvConfig(id="mpe/simple_tag_v4", kwargs={"render_mode": "rgb_array"})
    both, *alone = (make_env(config, ZoneConfig(share="none"), copies) for copies in (2, 1, 1))
    assert len({id(env.unwrapped.screen) for env in both.envs}) == 1
    both.reset([0, 1])
    pictures = [both.render(copy) for copy in range(2)]
    assert not np.array_equal(*pictures)
    for seed, env in enumerate(alone):
        env.reset([seed])
        assert np.array_equal(env.render(), pictures[seed])
