import numpy as np
import pytest
from numpy.testing import assert_equal
from pytest import approx
from safetensors.numpy import load, save

from bridgezone.envs.usv_auv import ScriptedPilot, UsvAuvEnv, acoustic_gain, error_bounds
from bridgezone.errors import InputError

ROUGH = {
    "usvs": 2,
    "auvs": 4,
    "max_cycles": 40,
    "usbl": {"range_noise": 1},
    "links": {"usv_auv": 0.6, "auv_auv": 0.5, "usv_usv": 0.8, "max_degree": 3},
    "dropout": {"usv": 0.02, "auv": 0.04},
}
CONTROLS = ["learned", "planned", "fixed"]


def arrays(step, copy=slice(None)):
    found = list(step.outcome[:4])
    for view in (step.last, step.view):
        found += [*view.observations.values(), view.alive, view.acting, view.state]
        found += [view.positions, view.estimates, view.links]
    return [array[copy] for array in found]


def test_roles_and_spaces_do_not_depend_on_the_fleet():
    small, large = UsvAuvEnv(1), UsvAuvEnv(1, usvs=3, auvs=6)
    assert small.agents == ("usv_0", "auv_0", "auv_1")
    assert UsvAuvEnv(1, usv_control="planned").agents == ("auv_0", "auv_1")
    for one, other in zip(small.roles, large.roles, strict=True):
        assert one.observation_space == other.observation_space
        assert one.action_space == other.action_space


@pytest.mark.parametrize("control", CONTROLS)
def test_an_episode_depends_on_its_seed_alone(fly, control):
    runs = [fly(seeds, 100, usv_control=control, **ROUGH) for seeds in ([7], [1, 7, 3])]
    for (_, alone), (_, among) in zip(*runs, strict=True):
        assert_equal(arrays(alone, 0), arrays(among, 1))
    assert not np.array_equal(among.view.positions[0], among.view.positions[1])


@pytest.mark.parametrize("control", CONTROLS)
def test_snapshot_goes_on_exactly(fly, control):
    run = fly([1, 2], 130, usv_control=control, **ROUGH)
    for _ in range(30):
        env, step = next(run)
    twin = UsvAuvEnv(2, usv_control=control, **ROUGH)
    twin.restore(load(save(env.snapshot())))
    pilot, view = ScriptedPilot(env.config, 1.7), twin.observe()
    for _, step in run:
        copied = twin.step(pilot.act(view.observations))
        view = copied.view
        assert_equal(arrays(copied), arrays(step))
        assert_equal(copied.outcome.metrics, step.outcome.metrics)
    with pytest.raises(InputError, match="snapshot"):
        UsvAuvEnv(3).restore(env.snapshot())


def test_arrays_handed_out_never_change(fly):
    kept = [(step, [a.copy() for a in arrays(step)]) for _, step in fly([0, 1], 50, **ROUGH)]
    for step, copies in kept:
        assert_equal(arrays(step), copies)


@pytest.mark.parametrize("objective", ["bounds", "logdet"])
@pytest.mark.parametrize("control", CONTROLS)
@pytest.mark.parametrize("settings", [ROUGH, {"auvs": 1}, {"auvs": 3, "nodes": {"count": 3}}])
def test_random_actions_keep_the_protocol(settings, control, objective):
    env = UsvAuvEnv(8, **{"max_cycles": 40} | settings, usv_control=control, objective=objective)
    rng, view = np.random.default_rng(0), env.reset(range(8))
    returns, ends = np.zeros(8), np.zeros(view.alive.shape, int)
    for _ in range(120):
        acting = view.acting
        actions = {role.name: rng.normal(size=(8, len(role.agents), 2)) for role in env.roles}
        outcome, last, view = env.step(actions)
        ended, done = outcome.terminated | outcome.truncated, outcome.done
        assert_equal(last.alive, acting)
        assert_equal(last.acting, acting & ~ended)
        assert not (outcome.terminated & outcome.truncated).any()
        assert np.isfinite(outcome.rewards).all()
        assert not outcome.rewards[~acting].any()
        assert np.abs(last.state).max() <= 1
        for name, slots in env.slots.items():
            assert np.abs(last.observations[name]).max() <= 1
            assert not last.observations[name][~last.alive[:, slots]].any()
        returns += outcome.rewards.mean(axis=1)
        ends += ended
        if done.any():
            assert len(outcome.metrics) == 12
            assert np.isfinite(list(outcome.metrics.values())).all()
            terms = sum(x for key, x in outcome.metrics.items() if key.startswith("reward_"))
            assert terms[done] == approx(returns[done])
            assert (ends[done] == 1).all()
            returns[done], ends[done] = 0, 0


def test_observations_hold_no_true_position(fly):
    *_, (env, step) = fly([0, 1], 5, usvs=2, auvs=3)
    snapshot = env.snapshot()
    snapshot["fleets.x"][:, 2:] += 11
    snapshot["fleets.y"][:, 2:] -= 7
    env.restore(snapshot)
    assert_equal(env.observe().observations, step.view.observations)
    assert not np.array_equal(env.observe().state, step.view.state)
    assert (step.view.estimates != step.view.positions)[:, 2:].all()


@pytest.mark.parametrize(("usvs", "range_noise"), [(1, None), (1, 0.5), (3, None)])
def test_fixes_meet_the_bound(usvs, range_noise):
    above = np.array([(60, 40, 0), (190, 150, 0), (20, 160, 0)])[:usvs]
    below = np.array([(130, 70, 100), (70, 120, 60)])
    env = UsvAuvEnv(
        2000,
        usvs=usvs,
        usv_control="fixed",
        usv={"launch": above[:, :2].tolist()},
        auv={"launch": below[:, :2].tolist(), "depth": [100, 60]},
        sea={"tide_amplitude": 0},
        usbl={"range_noise": range_noise},
    )
    view = env.reset(range(2000))
    errors = np.sqrt(np.sum((view.estimates - view.positions) ** 2, axis=2).mean(axis=0))
    gains = acoustic_gain(np.linalg.norm(below - above[:, None], axis=2), [15e3, 18e3])
    assert errors == approx(error_bounds(above, below, gains, range_noise), rel=0.05)


def test_actions_set_heading_and_speed():
    env = UsvAuvEnv(4, auvs=1, auv={"launch": [(100, 100)]}, nodes={"positions": [(5, 5)]})
    env.reset(range(4))
    actions = np.array([[[0, 0]], [[0, -0.5]], [[0.6, 0.8]], [[-3e300, 4e300]]])
    moves = env.step({"usv": actions, "auv": actions}).view.positions - 100
    assert moves[:, 0] == approx(np.array([[0, 0], [0, -2], [2.4, 3.2], [-2.4, 3.2]]))
    assert moves[:, 1] == approx(np.array([[1.2, 0], [0, -1.7], [1.32, 1.76], [-1.32, 1.76]]))


def test_a_visit_empties_the_buffer_then_hovers():
    nodes = {"positions": [(57, 50), (150, 50)], "arrival_rates": 0, "initial_fill": 0}
    env = UsvAuvEnv(
        1, auvs=1, max_cycles=7, usv_control="fixed", auv={"launch": [(50, 50)]}, nodes=nodes
    )
    env.reset([0])
    env.world.nodes["packets"][0, 0] = 2500  # 1 Mbit, at 0.234 Mbit/s.
    steps = [env.step({"auv": np.array([[[0.8, 0]]])}) for _ in range(7)]
    assert [step.last.positions[0, 0, 0] for step in steps] == approx([52] * 6 + [54])
    assert [step.last.observations["auv"][0, 0, 5] for step in steps] == [1] * 5 + [0] * 2
    metrics = steps[-1].outcome.metrics
    assert (metrics["visits"], metrics["data_mbit"]) == (1, approx(1, abs=1e-12))
    assert metrics["sdr"] == approx(0.2348, abs=1e-4)
    assert metrics["energy"] == approx((2 * 244.2 + 5 * 105) / 1000, abs=1e-3)
    distances = 6 * 5 + 96 - 5 + 98
    assert metrics["arps"] == approx((12 - 0.6 * distances - 85 * metrics["energy"]) / 7)


def test_collisions_border_and_overflow():
    env = UsvAuvEnv(
        200,
        max_cycles=10,
        usv_control="fixed",
        auv={"launch": [(0, 50), (0, 53)]},
        nodes={"positions": [(150, 50), (150, 90)], "capacity": 1, "arrival_rates": 100},
    )
    env.reset(range(200))
    for _ in range(10):
        outcome, last, _ = env.step({"auv": np.tile([-0.65, 0], (200, 2, 1))})
    assert (last.positions == [(0, 50), (0, 53)]).all()
    assert (outcome.metrics["collisions"] == 10).all()
    assert outcome.metrics["reward_task"] == approx(10 * (-0.25 - 1 - 0.5))
    assert outcome.metrics["reward_spacing"] == approx(10 * -0.5 * (1 - 3 / 12) ** 2)
    assert outcome.metrics["overflow"].mean() == approx(2 * 999 * 400 / 1e6, rel=0.01)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_bad_actions_are_named(fly, bad):
    *_, (env, _) = fly([0, 1], 3, dropout={"schedule": {"auv_0": 1}})
    actions = {"usv": np.zeros((2, 1, 2)), "auv": np.zeros((2, 2, 2))}
    actions["auv"][:, 0] = bad  # It has dropped out, so its action is ignored.
    assert np.isfinite(env.step(actions).view.positions).all()
    actions["auv"][1, 1, 0] = bad
    with pytest.raises(InputError, match="auv_1 at step 5"):
        env.step(actions)
    with pytest.raises(InputError, match=r"role auv need shape \(2, 2, 2\)"):
        env.step(actions | {"auv": np.zeros(2)})
    with pytest.raises(InputError, match="Reset"):
        UsvAuvEnv(2).step(actions)


def test_frames_follow_the_episode(fly):
    frames = [env.render(1) for env, _ in fly([0, 1], 2, **ROUGH)]
    *_, (twin, _) = fly([1], 2, **ROUGH)
    assert (frames[0].shape, frames[0].dtype) == ((560, 512, 3), np.uint8)
    assert not np.array_equal(*frames)
    assert_equal(twin.render(), frames[1])


def test_a_dead_modem_delivers_no_data():
    env = UsvAuvEnv(1, max_cycles=300, nodes={"source_level": 0})
    pilot, view = ScriptedPilot(env.config, 1.7), env.reset([0])
    for _ in range(300):
        outcome, _, view = env.step(pilot.act(view.observations))
    assert outcome.metrics["visits"] == 2
    assert outcome.metrics["data_mbit"] < 1e-6
