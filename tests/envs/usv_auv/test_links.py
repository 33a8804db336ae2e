import numpy as np
from numpy.testing import assert_equal
from pytest import approx
from scipy.sparse.csgraph import connected_components

from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.usv_auv import ScriptedPilot, UsvAuvEnv
from bridgezone.envs.zones import Zoned


def test_links_are_up_by_role_pair(fly):
    links = {"usv_usv": 0.9, "usv_auv": 0.6, "auv_auv": 0.2}
    drawn = np.concatenate([s.view.links for _, s in fly(range(50), 100, usvs=2, links=links)])
    assert_equal(drawn, drawn.transpose(0, 2, 1))
    chances = [[0, 0.9, 0.6, 0.6], [0.9, 0, 0.6, 0.6], [0.6, 0.6, 0, 0.2], [0.6, 0.6, 0.2, 0]]
    assert drawn.mean(axis=0) == approx(np.array(chances), abs=0.025)


def test_the_degree_cap_favours_no_vehicle(fly):
    run = fly(range(50), 100, auvs=4, links={"max_degree": 2})
    degrees = np.concatenate([step.view.links.sum(axis=2) for _, step in run])
    assert degrees.max() == 2
    assert degrees.mean(axis=0) == approx(degrees.mean(), abs=0.03)


def test_without_a_link_an_auv_dead_reckons(fly):
    settings = {"auvs": 1, "auv": {"launch": [(100, 100)]}, "links": {"usv_auv": 0}}
    views = [step.view for _, step in fly(range(1000), 24, **settings)]
    for index in (2, 7, 23):
        misses = (views[index].estimates - views[index].positions)[:, 1]
        error = np.sqrt(np.mean(np.sum(misses**2, axis=1)))
        assert error == approx(0.5 * np.sqrt(2 * (index + 2)), rel=0.05)
    assert (np.diff([view.observations["auv"][0, 0, 6] for view in views]) > 0).all()
    assert_equal(views[-1].observations["usv"][0, 0, 2:], [0, 0, 0, 0, 1, 0, 0])


def test_neighbours_are_seen_only_through_a_usv(fly):
    for _, step in fly(range(20), 20, links={"usv_auv": 0.6}):
        relayed = step.view.links[:, 0, 1:].all(axis=1)
        neighbour = step.view.observations["auv"][:, 0, 7:]
        assert_equal(neighbour.any(axis=1), relayed)
        offset = (step.view.estimates[:, 2] - step.view.estimates[:, 1])[relayed]
        distance = np.linalg.norm(offset, axis=1, keepdims=True)
        assert neighbour[relayed] == approx(offset / distance / (1 + (distance / 12) ** 2), 1e-4)


def test_scheduled_dropouts(fly):
    schedule = {"auv_0": 2, "usv_0": 4, "auv_1": 6}
    for number, (env, step) in enumerate(fly([0], 6, dropout={"schedule": schedule}), 1):
        ends = np.array([schedule[agent] for agent in env.agents])
        assert_equal(step.outcome.terminated[0], ends == number)
        assert_equal(step.last.alive[0], ends >= number)
        assert not step.last.links[0][ends <= number].any()
        assert not step.outcome.truncated.any()
        assert step.outcome.done[0] == (number == 6)
        if number < 6:
            assert env.world.nodes["claimed"].sum() == (ends[1:] > number).sum()
    assert step.view.acting.all()


def test_the_last_auv_ends_the_episode(fly):
    *_, (_, step) = fly([0], 3, auvs=1, dropout={"schedule": {"auv_0": 3}})
    assert step.outcome.done.all()
    assert step.outcome.terminated.all()


def test_dropouts_by_chance(fly):
    *_, (_, step) = fly(range(500), 10, auvs=6, dropout={"usv": 0.1, "auv": 0.02})
    assert step.view.acting[:, 0].mean() == approx(0.9**10, abs=0.06)
    assert step.view.acting[:, 1:].mean() == approx(0.98**10, abs=0.02)


def test_zones_use_only_live_links():
    links = {"usv_auv": 0.3, "auv_auv": 0.15}
    env = UsvAuvEnv(8, auvs=4, links=links, dropout={"schedule": {"auv_2": 5}})
    zoned, pilot = Zoned(env, ZoneConfig()), ScriptedPilot(env.config, 1.7)
    view, sizes = zoned.reset(range(8)), set()
    for _ in range(20):
        view = zoned.step(pilot.act(view.observations)).view
        for live, zones in zip(view.links, view.zones.members, strict=True):
            pieces = connected_components(live)[1]
            for piece, members in zip(pieces, zones, strict=True):
                assert_equal(np.sort(members[members >= 0]), np.flatnonzero(pieces == piece))
                sizes.add(np.sum(members >= 0))
    assert sizes == {1, 2, 3, 4, 5}
