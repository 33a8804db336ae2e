import math
from collections import Counter
from functools import cache
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bridgezone.errors import InputError
from bridgezone.graphs import bridge, knn_gabriel
from bridgezone.graphs.bridging import CONNECTED, INFEASIBLE, UNDECIDED, bridge_zones
from bridgezone.graphs.config import BridgeConfig

RADIUS = 1.5
STAR = [[(0, 0)], [(2.9, 0)], [(-2.9, 0)], [(0, 2.9)], [(0, -2.9)]]
GREEDY_TRAP = [[(0, 0), (0, 2)], [(1, 0)], [(-2.5, 0)]]


@cache
def triangle_radius(p, q, r):
    """Half the longest side, unless the triangle is acute: then abc / 4·area."""
    a, b, c = sorted([math.dist(p, q), math.dist(q, r), math.dist(p, r)])
    if a * a + b * b <= c * c * (1 + 1e-12):
        return c / 2
    return a * b * c / math.sqrt((a + b + c) * (b + c - a) * (a + c - b) * (a + b - c))


def fits(clouds, members):
    """By Helly's theorem, points fit in a circle if every three of them do."""
    points = [tuple(map(float, clouds[cloud][vertex])) for cloud, vertex in members]
    triples = combinations([*points, points[0]], 3)
    return all(triangle_radius(*triple) <= RADIUS * (1 + 1e-9) for triple in triples)


def can_be_connected(clouds, arity, min_arity, max_load):
    """Try every set of candidates."""
    vertices = [(index, v) for index, cloud in enumerate(clouds) for v in range(len(cloud))]
    candidates = [
        members
        for size in range(min_arity, arity + 1)
        for members in combinations(vertices, size)
        if len(dict(members)) == size and fits(clouds, members)
    ]

    @cache
    def solvable(joined, used):
        return len(joined) == len(clouds) or any(
            solvable(joined | set(dict(members)), tuple(sorted(used + members)))
            for members in candidates
            if len(joined & set(dict(members))) == 1
            and all(used.count(vertex) < max_load for vertex in members)
        )

    return solvable(frozenset({0}), ())


def random_cases(count, most_clouds, most_points):
    """Half are on an integer grid, which has duplicates, ties and pairs exactly 2ρ apart."""
    rng = np.random.default_rng(0)
    for case in range(count):
        m = rng.integers(2, most_clouds + 1)
        spread = rng.uniform(0.2, 1.2) * math.sqrt(m)
        clouds = [
            rng.uniform(-spread, spread, 2) + rng.normal(0, 0.8, (size, 2))
            for size in rng.integers(1, most_points + 1, m)
        ]
        arity = int(rng.integers(2, 6))
        limits = {
            "arity": arity,
            "min_arity": min(arity, int(rng.choice([2, 2, 3, 4]))),
            "max_load": int(rng.choice([1, 1, 2, 3])),
        }
        yield [cloud.round() if case % 2 else cloud for cloud in clouds], limits


def check_properties(graph, clouds, arity=4, min_arity=2, max_load=3):
    starts = np.cumsum([0, *map(len, clouds)]).tolist()
    expected = {
        (start + u, start + v)
        for start, cloud in zip(starts, clouds, strict=False)
        for u, v in knn_gabriel(cloud).tolist()
    }
    groups = nx.utils.UnionFind(range(len(clouds)))
    for members, label in zip(graph.bridges, graph.labels, strict=True):
        assert min_arity <= len(members) <= arity, "P3"
        assert fits(clouds, members), "P4"
        assert label == {cloud for cloud, _ in members}, "P6"
        assert len({groups[cloud] for cloud in label}) == len(members), "distinct groups"
        groups.union(*label)
        expected |= set(combinations([starts[cloud] + v for cloud, v in members], 2))
    assert graph.edges.tolist() == sorted(map(list, expected)), "P1"
    assert max(Counter(sum(graph.bridges, ())).values(), default=0) <= max_load, "P5"
    section = nx.empty_graph(starts[-1])
    section.add_edges_from(expected)
    assert nx.is_connected(section) == (graph.status == "connected"), "P2"
    if graph.status == "connected":
        merges = len(clouds) - 1
        assert math.ceil(merges / (arity - 1)) <= len(graph.bridges) <= merges, "Theorem 1"


def test_properties_and_bounds_hold():
    seen = Counter()
    for clouds, limits in random_cases(500, 12, 8):
        graph = bridge(clouds, **limits)
        check_properties(graph, clouds, **limits)
        seen[graph.status] += 1
    assert min(seen["connected"], seen["infeasible"]) > 50


def test_status_matches_brute_force():
    after_a_stall = Counter()
    for clouds, limits in random_cases(1500, 5, 3):
        graph = bridge(clouds, **limits)
        truth = "connected" if can_be_connected(clouds, **limits) else "infeasible"
        assert graph.status == truth
        hurried = bridge(clouds, **limits, budget=0).status
        assert hurried in (truth, "undecided")
        if hurried == "undecided":
            check_properties(graph, clouds, **limits)
            after_a_stall[truth] += 1
    assert min(after_a_stall["connected"], after_a_stall["infeasible"]) > 20


@pytest.mark.parametrize(
    ("clouds", "limits", "status", "count"),
    [
        ([[(x, 0)] for x in (0, 2.9, 5.8, 8.7)], {}, "connected", 3),
        (STAR[:3], {}, "connected", 2),
        ([[(0, 0)], [(2.9, 0)], [(1.45, 1.45 * math.sqrt(3))]], {}, "connected", 2),
        (STAR, {}, "infeasible", 3),
        (STAR, {"max_load": 4}, "connected", 4),
        ([[(1.4 * math.cos(turn), 1.4 * math.sin(turn))] for turn in range(7)], {}, "connected", 2),
        ([[(0, 0)], [(3, 0)]], {}, "connected", 1),
        ([[(0, 0)], [(3.001, 0)]], {}, "infeasible", 0),
        ([[(0, 0)]] * 2, {"min_arity": 3}, "infeasible", 0),
        ([[(0, 0)]] * 5, {"min_arity": 3}, "connected", 2),
    ],
)
def test_reference_zones(clouds, limits, status, count):
    graph = bridge(clouds, **limits)
    assert (graph.status, len(graph.bridges)) == (status, count)
    check_properties(graph, clouds, **limits)


def test_the_search_undoes_a_greedy_choice_if_it_has_the_budget():
    graph = bridge(GREEDY_TRAP, max_load=1)
    assert graph.status == "connected"
    assert set(graph.bridges) == {((0, 1), (1, 0)), ((0, 0), (2, 0))}
    stalled = bridge(GREEDY_TRAP, max_load=1, budget=1)
    assert (stalled.status, stalled.bridges) == ("undecided", (((0, 0), (1, 0)),))


def test_clouds_within_one_disk_reach_the_lower_bound():
    rng = np.random.default_rng(1)
    for m in range(2, 30):
        for arity in (2, 3, 4, 7, 16):
            graph = bridge(rng.uniform(-1, 1, (m, 3, 2)), arity=arity)
            assert graph.status == "connected"
            assert len(graph.bridges) == math.ceil((m - 1) / (arity - 1))


def test_two_clouds_are_bridged_at_their_closest_pair():
    rng = np.random.default_rng(2)
    for n in rng.integers(1, 400, 60):
        a, b = rng.random((n, 2)), rng.random((n + 5, 2)) + rng.uniform(-1, 1, 2)
        u, v = divmod(np.linalg.norm(a[:, None] - b, axis=2).argmin(), len(b))
        assert bridge([a, b]).bridges == (((0, u), (1, v)),)


@pytest.mark.parametrize("shape", ["uniform", "line", "rings", "duplicates"])
def test_large_clouds_are_bridged_at_their_closest_pair(shape):
    rng = np.random.default_rng(3)
    a, b = rng.random((2, 1500, 2))
    a, b = {
        "uniform": (a, b),
        "line": (a * [0, 9], b * [0, 9]),
        "rings": [r * np.c_[np.cos(7 * c[:, 0]), np.sin(7 * c[:, 0])] for r, c in [(1, a), (2, b)]],
        "duplicates": (np.floor(5 * a), np.floor(5 * b) + 0.5),
    }[shape]
    [((_, u), (_, v))] = bridge([a, b]).bridges
    assert math.dist(a[u], b[v]) == pytest.approx(cdist(a, b).min(), rel=1e-12)


def test_trees_change_no_bridge(monkeypatch):
    cases = list(random_cases(150, 6, 70))
    expected = [bridge(clouds, **limits) for clouds, limits in cases]
    monkeypatch.setattr("bridgezone.graphs.box_tree.LARGE_CLOUD", 3)
    for (clouds, limits), swept in zip(cases, expected, strict=True):
        found = bridge(clouds, **limits)
        assert (found.bridges, found.status) == (swept.bridges, swept.status)


def test_revoking_removes_one_clouds_bridges_and_nothing_else():
    graph = bridge([[(x, 0), (x, 1)] for x in (0, 2.9, 5.8, 8.7)])
    revoked = graph.revoke(1)
    assert (revoked.status, revoked.labels) == ("revoked", ({2, 3},))
    assert revoked.edges.tolist() == [[0, 1], [2, 3], [4, 5], [4, 6], [6, 7]]
    assert (graph.status, len(graph.bridges)) == ("connected", 3)
    with pytest.raises(InputError, match="no cloud 4"):
        graph.revoke(4)


def test_given_base_edges_replace_the_default_ones():
    clouds = [[(0, 0), (1, 0), (2, 0)], [(3, 0), (4, 0)], [(6, 0)]]
    graph = bridge(clouds, arity=2, base_edges=[[(2, 0)], [(0, 1)], []])
    assert graph.edges.tolist() == [[0, 2], [2, 3], [3, 4], [4, 5]]


def test_empty_clouds():
    for clouds in ([], [[]], [[(0, 0)]]):
        graph = bridge(clouds)
        assert (graph.status, graph.bridges, graph.edges.shape) == ("connected", (), (0, 2))
    graph = bridge([[], [(0, 0)], [], np.ones((1, 2), np.float32)])
    assert (graph.status, graph.bridges) == ("infeasible", (((1, 0), (3, 0)),))
    assert bridge([[], []]).status == "infeasible"


@pytest.mark.parametrize(
    ("clouds", "settings", "cause"),
    [
        ([[(0, 0)], [(np.nan, 0)]], {}, "cloud 1 must be finite"),
        ([(0, 0), (1, 1)], {}, "cloud 0 must have shape"),
        (None, {}, "must be a list"),
        ([[(0, 0)]] * 2049, {}, "at most 2,048"),
        (STAR, {"arity": 1}, "arity=1"),
        (STAR, {"radius": 0}, "radius=0"),
        (STAR, {"max_load": 0}, "max_load=0"),
        (STAR, {"min_arity": 5}, "above arity"),
        (STAR, {"base_edges": [[]]}, "1 entries for 5"),
        ([[(0, 0)]], {"base_edges": [[(0, 1)]]}, "two different vertices"),
    ],
)
def test_bad_input_is_refused(clouds, settings, cause):
    with pytest.raises(InputError, match=cause):
        bridge(clouds, **settings)


@pytest.mark.parametrize("settings", [{}, {"max_load": 1}, {"max_load": 1, "budget": 0}])
def test_each_zone_of_a_batch_is_bridged_as_if_it_stood_alone(settings):
    """Zones take their slots at random, and the points are on a grid, so that ties abound."""
    rng, envs, agents = np.random.default_rng(3), 100, 9
    starts = np.cumsum([0, *rng.integers(1, 4, agents)])
    points = rng.integers(7, size=(envs, starts[-1], 2)).astype(np.float32)
    members = np.full((envs, agents, agents), -1, np.int16)
    zones = [
        (env, zone)
        for env in range(envs)
        for zone in np.split(rng.permutation(agents), np.unique(rng.integers(1, agents, 2)))
    ]
    for env, zone in zones:
        members[env, zone, : len(zone)] = zone
    results = bridge_zones(points, starts, members, BridgeConfig(**settings))
    assert [result.dtype for result in results] == [np.int16, np.int16, np.int8]
    bridges, components, status = results

    codes = {"connected": CONNECTED, "infeasible": INFEASIBLE, "undecided": UNDECIDED}
    for env, zone in zones:
        alone = bridge([points[env, starts[a] : starts[a + 1]] for a in zone], **settings)
        assert (status[env, zone] == codes[alone.status]).all()
        expected = [{starts[zone[cloud]] + v for cloud, v in each} for each in alone.bridges]
        expected += [set()] * (len(zone) - len(expected))
        for row, nodes in zip(bridges[env, zone], expected, strict=True):
            assert set(row[: len(nodes)]) == nodes
            assert (row[len(nodes) :] == -1).all()
        groups = nx.utils.UnionFind(range(len(zone)))
        for label in alone.labels:
            groups.union(*label)
        for group in groups.to_sets():
            assert (components[env, zone[list(group)]] == zone[min(group)]).all()


@pytest.mark.parametrize(
    ("starts", "row"), [([0, 1, 2], [0, 2]), ([0, 1, 3], [0, 1]), ([0, 2], [0, 1])]
)
def test_a_bad_batch_is_refused(starts, row):
    with pytest.raises(InputError, match="members must"):
        bridge_zones(np.zeros((1, 2, 2)), np.array(starts), np.array([[row, row]]), BridgeConfig())
