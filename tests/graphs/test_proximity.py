import math
from itertools import combinations
from statistics import median

import networkx as nx
import numpy as np
import pytest
from scipy.spatial import ConvexHull, Delaunay

from bridgezone.errors import InputError
from bridgezone.graphs import knn_gabriel
from bridgezone.graphs.config import ProximityConfig
from bridgezone.graphs.large_clouds import large_cloud_edges
from bridgezone.graphs.neighbour_rule import rule_for
from bridgezone.graphs.proximity import adjacency, sorted_edges

BUILDERS = ["knn_gabriel", "gabriel", "delaunay", "knn", "complete"]
SHAPES = {
    "normal": lambda rng, n: rng.normal(size=(n, 2)),
    "clusters": lambda rng, n: rng.normal(size=(n, 2)) + 40 * rng.integers(3, size=(n, 2)),
    "grid": lambda rng, n: rng.integers(5, size=(n, 2)),
    "grids": lambda rng, n: rng.integers(3, size=(n, 2)) + 9 * rng.integers(3, size=(n, 2)),
    "line": lambda rng, n: rng.integers(30, size=(n, 1)) * [1, 2],
    "one place": lambda rng, n: np.ones((n, 2)),
}


def clouds(shape, count, most):
    """Clouds of 1 to `most` points, each with settings of its own."""
    rng = np.random.default_rng(0)
    for n in [1, 2, 3, most, *rng.integers(4, most, count)]:
        settings = {
            "k": int(rng.choice([1, 2, 3, 6, 40])),
            "alpha": float(rng.choice([0.5, 1.5, 4])),
            "beta": float(rng.choice([1, 1, 0.75, 0.5])),
            "connect": bool(rng.integers(2)),
        }
        yield SHAPES[shape](rng, n).astype(np.float32), settings


def squared(p, q):
    return (p[0] - q[0]) ** 2 + (p[1] - q[1]) ** 2


def nearest(points, u):
    others = [v for v in range(len(points)) if v != u]
    return sorted(others, key=lambda v: (squared(points[u], points[v]), v))


def adaptive_k(points, k, alpha):
    density = []
    for u, p in enumerate(points):
        lengths = [math.sqrt(squared(p, points[v])) for v in nearest(points, u)[:k]]
        density.append(1 / (sum(lengths) / len(lengths) + 1e-8))
    return [max(3, min(math.floor(k * (d / median(density)) ** alpha), 2 * k)) for d in density]


def is_gabriel(points, u, v, beta):
    middle = [(a + b) / 2 for a, b in zip(points[u], points[v], strict=True)]
    disk = beta**2 * squared(points[u], points[v]) / 4
    return all(squared(p, middle) >= disk for w, p in enumerate(points) if w not in (u, v))


def by_definition(points, builder, k, alpha, beta, connect):
    points, n = points.tolist(), len(points)
    if n < 2:
        return []
    counts = [k if builder == "knn" else n] * n
    if builder == "knn_gabriel":
        counts = adaptive_k(points, k, alpha)
    edges = {(min(u, v), max(u, v)) for u in range(n) for v in nearest(points, u)[: counts[u]]}
    if "gabriel" in builder:
        edges = {edge for edge in edges if is_gabriel(points, *edge, beta)}
    if connect:
        pieces = nx.utils.UnionFind(range(n))
        for edge in edges:
            pieces.union(*edge)
        pairs = combinations(range(n), 2)
        for u, v in sorted(pairs, key=lambda pair: squared(points[pair[0]], points[pair[1]])):
            if pieces[u] != pieces[v]:
                pieces.union(u, v)
                edges.add((u, v))
    return sorted(map(list, edges))


def built(points, **settings):
    return np.argwhere(np.triu(adjacency(points[None], ProximityConfig(**settings))[0])).tolist()


def pieces_of(n, edges):
    graph = nx.empty_graph(n)
    graph.add_edges_from(np.asarray(edges).tolist())
    return nx.number_connected_components(graph)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("builder", ["knn_gabriel", "gabriel", "knn", "complete"])
def test_builders_follow_their_definitions(builder, shape):
    for points, settings in clouds(shape, 40, 30):
        expected = by_definition(points, builder, **settings)
        assert built(points, builder=builder, **settings) == expected
        if builder == "knn_gabriel":
            assert knn_gabriel(points, **settings).tolist() == expected


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("builder", BUILDERS)
def test_a_batch_is_its_clouds_one_by_one_each_simple_and_connected(builder, shape):
    rng, config = np.random.default_rng(1), ProximityConfig(builder=builder, k=2)
    for n in (1, 2, 11, 64):
        batch = np.stack([SHAPES[shape](rng, n) for _ in range(5)]).astype(np.float32)
        graphs = adjacency(batch, config)
        assert graphs.dtype == bool
        assert graphs.shape == (5, n, n)
        for points, graph in zip(batch, graphs, strict=True):
            assert np.array_equal(graph, adjacency(points[None], config)[0])
            assert np.array_equal(graph, graph.T)
            assert not graph.diagonal().any()
            assert pieces_of(n, np.argwhere(graph)) == 1


@pytest.mark.parametrize("shape", ["normal", "clusters"])
def test_delaunay_matches_scipy(shape):
    rng = np.random.default_rng(2)
    for n in range(3, 65):
        points = SHAPES[shape](rng, n).astype(np.float32)
        triangles = np.sort(Delaunay(points).simplices).tolist()
        expected = {pair for triangle in triangles for pair in combinations(triangle, 2)}
        assert built(points, builder="delaunay") == sorted(map(list, expected))


def test_delaunay_triangulates_cocircular_points():
    rng = np.random.default_rng(3)
    for _ in range(50):
        points = rng.permutation(np.unique(rng.integers(5, size=(20, 2)), axis=0))
        sides = ConvexHull(points).equations
        on_hull = ((points @ sides[:, :2].T + sides[:, 2]).max(axis=1) > -1e-9).sum()
        assert len(built(points, builder="delaunay")) == 3 * len(points) - 3 - on_hull


def test_delaunay_on_a_line_is_a_path_whose_duplicates_share_their_edges():
    points = np.array([(0, 0), (1, 1), (1, 1), (3, 3)])
    assert built(points, builder="delaunay") == [[0, 1], [0, 2], [1, 2], [1, 3], [2, 3]]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_large_cloud_path_gives_the_batched_edges(shape, monkeypatch):
    monkeypatch.setattr("bridgezone.graphs.large_clouds.ROWS_AT_ONCE", 50)
    for points, settings in clouds(shape, 40, 256):
        if (n := len(points)) > 1:
            rule = rule_for(ProximityConfig(**settings), n)
            edges = large_cloud_edges(points.astype(float), rule, settings["connect"])
            assert sorted_edges(edges, n).tolist() == built(points, **settings)


def test_a_large_cloud_of_many_pieces_gets_one_edge_for_each():
    rng = np.random.default_rng(4)
    points = rng.random((1000, 2)).repeat(20, axis=0) + rng.normal(0, 1e-5, (20_000, 2))
    apart, joined = knn_gabriel(points, connect=False), knn_gabriel(points)
    assert pieces_of(len(points), apart) >= 1000
    assert pieces_of(len(points), joined) == 1
    assert len(joined) - len(apart) == pieces_of(len(points), apart) - 1


def test_points_too_close_to_measure_count_as_duplicates():
    points = np.random.default_rng(5).random((1000, 2))
    assert np.array_equal(knn_gabriel(points * 1e-200), knn_gabriel(points * 0))


@pytest.mark.parametrize(
    ("points", "edges"),
    [
        ([(0, 0), (0, 1), (1, 0), (1, 1)], 6),
        ([(0, 0), (0, 0), (1, 0)], 3),
        ([(0, 0), (2, 0), (1, 1.2)], 3),
        ([(5, 5)], 0),
        ([], 0),
        (np.empty((0, 2), np.float32), 0),
    ],
)
def test_reference_clouds(points, edges):
    found = knn_gabriel(points, connect=False)
    assert found.shape == (edges, 2)
    assert found.dtype == np.int64


def test_two_rows_of_points_come_apart_unless_connected():
    points = [(x, 0) for x in [*range(7), *range(100, 107)]]
    assert adaptive_k(points, 6, 1.5) == [3, 6, 8, 9, 8, 6, 3] * 2
    path = [[u, u + 1] for u in range(13)]
    assert knn_gabriel(points).tolist() == path
    assert knn_gabriel(points, connect=False).tolist() == path[:6] + path[7:]


@pytest.mark.parametrize(
    ("points", "settings", "cause"),
    [
        ([(0, np.nan)], {}, "finite"),
        ([(0, np.inf)], {}, "finite"),
        ([(0, 1e200)], {}, "within"),
        ([0, 1], {}, "shape"),
        ([(0, 1, 2)], {}, "shape"),
        ([(0, 1), (2,)], {}, "rows differ"),
        ([("a", "b")], {}, "real numbers"),
        ([(0, 1)], {"k": 0}, "k=0"),
        ([(0, 1)], {"alpha": np.nan}, "alpha=nan"),
        ([(0, 1)], {"beta": 1.5}, "beta=1.5"),
        (np.zeros((10_000, 2)), {"k": 5000}, "limit"),
    ],
)
def test_bad_input_is_refused(points, settings, cause):
    with pytest.raises(InputError, match=cause):
        knn_gabriel(points, **settings)


@pytest.mark.parametrize(
    "points", [np.full((1, 3, 2), np.nan), np.zeros((3, 2)), np.zeros((1, 257, 2))]
)
def test_a_bad_batch_is_refused(points):
    with pytest.raises(InputError):
        adjacency(points, ProximityConfig())
