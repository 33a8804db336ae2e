import math
from dataclasses import replace
from itertools import combinations, groupby

import networkx as nx
import numpy as np
import pytest
from gymnasium import spaces

from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.from_pettingzoo import FromPettingZoo
from bridgezone.envs.protocol import Role, View
from bridgezone.envs.zones import Zoned, ZoneFormer, team_indices
from bridgezone.errors import InputError
from tests.toy_envs import ComeAndGo, Fleet

COPIES, AGENTS = 60, 11
ROLES = tuple(
    Role(
        name, tuple(f"{name}_{i}" for i in range(n)), spaces.Box(0, 9, (2,)), spaces.Discrete(2), t
    )
    for name, n, t in [("boat", 2, "blue"), ("diver", 6, "blue"), ("shark", 3, "red")]
)
KINDS = np.repeat([0, 1, 2], [2, 6, 3])


def make_view(contents, alive, **parts):
    observations = dict(zip(["boat", "diver", "shark"], np.split(contents, [2, 8], 1), strict=True))
    return View(observations, alive, alive, **parts)


def contents_of(view):
    return np.concatenate(list(view.observations.values()), axis=1)


@pytest.fixture(params=["scattered", "grid", "estimated"])
def view(request):
    random = np.random.default_rng(0)
    shape = (COPIES, AGENTS)
    parts = {"positions": random.random((*shape, 2)) * 3}
    if request.param != "scattered":
        parts["positions"] = random.integers(2, size=(*shape, 3)) * [2.0, 1, 1]
    if request.param == "estimated":
        links = random.random((*shape, AGENTS)) < 0.4
        parts |= {"estimates": random.random((*shape, 2)), "links": links | links.swapaxes(1, 2)}
    contents = random.random((*shape, 2), np.float32)
    return make_view(contents, random.random(shape) < 0.9, **parts)


@pytest.fixture(params=[(None, 8), (None, 3), (1.0, 2), (1.5, 4)])
def former(request):
    return ZoneFormer(ROLES, ZoneConfig(radius=request.param[0], max_size=request.param[1]))


def plain_zones(view, env, radius, cap, kinds=KINDS):
    """Each agent's members and offset, read from the definition."""
    true = view.positions[env]
    known = true[:, :2] if view.estimates is None else view.estimates[env]
    links = []
    for a, b in combinations(np.flatnonzero(view.alive[env]).tolist(), 2):
        length = math.sqrt(sum((true[a] - true[b]) ** 2))
        live = view.links is None or view.links[env, a, b]
        if live and length <= radius and ROLES[kinds[a]].team == ROLES[kinds[b]].team:
            links.append(((length, sorted((kinds[end], *true[end]) for end in (a, b))), a, b))
    graph = nx.empty_graph(len(kinds))
    for _, tied in groupby(sorted(links), key=lambda link: link[0]):
        new = [(a, b) for _, a, b in tied if not nx.has_path(graph, a, b)]
        trial = nx.Graph([*graph.edges, *new])
        graph.add_edges_from(e for e in new if len(nx.node_connected_component(trial, e[0])) <= cap)
    members, offsets = np.full((len(kinds), cap), -1), np.zeros((len(kinds), 2))
    contents = contents_of(view)[env]
    for zone in nx.connected_components(graph):
        order = sorted(zone, key=lambda a: (kinds[a], *known[a], *contents[a]))
        members[order, : len(order)] = order
        longest = max((math.dist(known[a], known[b]) for a, b in graph.edges(zone)), default=0)
        if unit := (longest if radius == math.inf else radius):
            offsets[order] = (known[order] - known[order].mean(axis=0)) / unit
    return members, offsets


def test_zones_follow_their_definition(view, former):
    zones = former(view)
    assert (zones.members.dtype, zones.offsets.dtype) == (np.int16, np.float32)
    assert (zones.members[..., -1] >= 0).any()
    for env in range(COPIES):
        members, offsets = plain_zones(view, env, former.radius, former.size)
        np.testing.assert_array_equal(zones.members[env], members)
        np.testing.assert_allclose(zones.offsets[env], offsets, atol=1e-6)


@pytest.mark.parametrize("grid", [None, 4, 8])
@pytest.mark.parametrize("cap", [2, 8, 40])
def test_a_crowd_follows_the_definition(grid, cap):
    """Enough links that they are sorted a few at a time. On a grid, many of them tie."""
    random, shape = np.random.default_rng(0), (4, 64)
    role = replace(ROLES[0], agents=tuple(map(str, range(shape[1]))))
    positions = random.integers(grid, size=(*shape, 2)) if grid else random.random((*shape, 2))
    alive, contents = np.ones(shape, bool), random.random((*shape, 2), np.float32)
    view = View({role.name: contents}, alive, alive, positions=positions.astype(float))
    zones = ZoneFormer([role], ZoneConfig(max_size=cap))(view)
    for env in range(shape[0]):
        members, offsets = plain_zones(view, env, math.inf, cap, np.zeros(shape[1], int))
        np.testing.assert_array_equal(zones.members[env], members)
        np.testing.assert_allclose(zones.offsets[env], offsets, atol=1e-6)


def test_zones_partition_the_living_within_teams(view, former):
    members = former(view).members
    for env, agent in np.ndindex(COPIES, AGENTS):
        zone = members[env, agent][members[env, agent] >= 0]
        assert agent in zone and len(set(zone)) == len(zone)
        assert (members[env, zone] == members[env, agent]).all()
        assert len({ROLES[kind].team for kind in KINDS[zone]}) == 1
        assert len(zone) == 1 or view.alive[env, zone].all()


def test_relabelling_only_permutes(view, former):
    old = np.array([1, 0, 5, 7, 2, 6, 3, 4, 10, 8, 9])
    parts = {
        name: values[:, old][..., old] if name == "links" else values[:, old]
        for name in ("positions", "estimates", "links")
        if (values := getattr(view, name)) is not None
    }
    before = former(view)
    after = former(make_view(contents_of(view)[:, old], view.alive[:, old], **parts))
    np.testing.assert_array_equal(np.append(old, -1)[after.members], before.members[:, old])
    np.testing.assert_array_equal(after.offsets, before.offsets[:, old])


def test_translation_changes_nothing(view, former):
    estimates = None if view.estimates is None else view.estimates - 7
    before = former(view)
    after = former(replace(view, positions=view.positions + 64, estimates=estimates))
    np.testing.assert_array_equal(after.members, before.members)
    np.testing.assert_allclose(after.offsets, before.offsets, atol=1e-6)


def test_observations_and_estimates_outside_a_zone_do_not_reach_it(view, former):
    before = former(view)
    inside = (before.members[:, 3, :, None] == np.arange(AGENTS)).any(axis=1)
    noise = np.random.default_rng(1).random((COPIES, AGENTS, 2), np.float32) * ~inside[..., None]
    changed = make_view(contents_of(view) + noise, view.alive, positions=view.positions)
    changed.links = view.links
    changed.estimates = None if view.estimates is None else view.estimates + noise
    after = former(changed)
    np.testing.assert_array_equal(after.members[inside], before.members[inside])
    np.testing.assert_array_equal(after.offsets[inside], before.offsets[inside])


def test_the_true_scale_does_not_reach_the_offsets(view):
    view.estimates = np.random.default_rng(1).random((COPIES, AGENTS, 2))
    former = ZoneFormer(ROLES, ZoneConfig())
    np.testing.assert_equal(former(replace(view, positions=4 * view.positions)), former(view))


def test_coincident_agents_have_zero_offsets_and_merge_all_or_none():
    contents, alive = np.zeros((1, AGENTS, 2), np.float32), np.ones((1, AGENTS), bool)
    view = make_view(contents, alive, positions=np.full((1, AGENTS, 2), 0.1))
    zones = ZoneFormer(ROLES, ZoneConfig(max_size=4))(view)
    assert (zones.members[0] >= 0).sum(axis=1).tolist() == [2] * 2 + [1] * 6 + [3] * 3
    assert not zones.offsets.any()


def test_without_positions_agents_group_by_slot():
    view = make_view(np.zeros((1, AGENTS, 2), np.float32), np.ones((1, AGENTS), bool))
    zones = ZoneFormer(ROLES, ZoneConfig(max_size=3))(view)
    groups = [[0, 1, 2], [3, 4, 5], [6, 7, -1], [8, 9, 10]]
    assert np.unique(zones.members[0], axis=0).tolist() == groups
    assert not zones.offsets.any()
    with pytest.raises(InputError, match=r"zone\.positions"):
        Zoned(FromPettingZoo([ComeAndGo()]), ZoneConfig(radius=1))


def test_listed_teams_replace_the_envs():
    teams = team_indices(ROLES, [["boat", "shark_1"], ["diver_0", "diver_2"]])
    assert [np.flatnonzero(teams == team).tolist() for team in (0, 1)] == [[0, 1, 9], [2, 4]]
    assert len(set(teams)) == 2 + 6
    with pytest.raises(InputError, match="Did you mean diver"):
        team_indices(ROLES, [["divers"]])
    with pytest.raises(InputError, match="boat_1 in two teams"):
        team_indices(ROLES, [["boat"], ["boat_1"]])


def test_both_views_of_a_step_have_their_own_zones():
    env = Zoned(Fleet(3), ZoneConfig())
    env.reset([0, 1, 2])
    for _ in range(6):
        outcome, last, view = env.step({})
        assert (last is view) != outcome.done.any()
        for each in (last, view):
            np.testing.assert_equal(each.zones, env.form(each))
