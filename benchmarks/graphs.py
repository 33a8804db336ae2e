"""CPU time of the graphs and bridges at training's sizes: python benchmarks/graphs.py

wide_tools.py has the large inputs.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from bridgezone.graphs.bridging import CONNECTED, bridge, bridge_zones
from bridgezone.graphs.config import BridgeConfig, ProximityConfig
from bridgezone.graphs.proximity import adjacency, knn_gabriel

BATCH = 2048
RADIUS = BridgeConfig().radius
rng = np.random.default_rng(0)


def seconds(call: Callable[[], object], repeats: int = 5, calls: int = 1) -> float:
    """The median for one call, after a first that may compile."""
    call()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        for _ in range(calls):
            call()
        times.append((time.process_time() - start) / calls)
    return float(np.median(times))


def zones(sizes: list[int], step: float, envs: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One zone an env. A cloud is within ρ/3 of its centre, which is `step` from the one before."""
    agents = len(sizes)
    centres = np.cumsum(step * np.exp(2j * np.pi * rng.random((envs, agents))), axis=1)
    clouds = []
    for agent, size in enumerate(sizes):
        cloud = rng.normal(size=(envs, size)) + 1j * rng.normal(size=(envs, size))
        cloud -= cloud.mean(axis=1, keepdims=True)
        cloud *= RADIUS / 3 / np.abs(cloud).max(axis=1, keepdims=True)
        clouds.append(cloud + centres[:, agent, None])
    points = np.concatenate(clouds, axis=1).astype(np.complex64).view(np.float32)
    members = np.tile(np.arange(agents, dtype=np.int16), (envs, agents, 1))
    return points.reshape(envs, -1, 2), np.cumsum([0, *sizes]), members


def time_clouds() -> None:
    sizes = (3, 11, 20, 64)
    print(f"{'µs a cloud, by its points':<36}" + "".join(f"{n:>9}" for n in sizes))
    for builder in ("knn_gabriel", "gabriel", "delaunay", "knn", "complete"):
        config = ProximityConfig(builder=builder)
        batches = [rng.normal(size=(BATCH, n, 2)).astype(np.float32) for n in sizes]
        times = [seconds(partial(adjacency, points, config)) / BATCH for points in batches]
        print(f"  {builder:<34}" + "".join(f"{each * 1e6:9.2f}" for each in times))


def time_zones() -> None:
    print(f"\n{'µs a zone':<36}{'time':>9}{'connected':>11}")
    for sizes in ([3, 11], [12] * 5, [20] * 8):
        for layout, step in (("overlapping", 0.2 * RADIUS), ("1.8ρ apart", 1.8 * RADIUS)):
            call = partial(bridge_zones, *zones(sizes, step, BATCH), BridgeConfig())
            name = f"{len(sizes)} clouds, {sum(sizes)} points, {layout}"
            share = np.mean(call()[2] == CONNECTED)
            print(f"  {name:<34}{seconds(call) / BATCH * 1e6:9.2f}{share:11.1%}")


def time_single_calls() -> None:
    print("\nµs a call, for one cloud of 11 or one zone of 3 and 11")
    points, starts, members = zones([3, 11], RADIUS, 1)
    for name, call in {
        "adjacency": partial(adjacency, points[:, 3:], ProximityConfig()),
        "bridge_zones": partial(bridge_zones, points, starts, members, BridgeConfig()),
        "knn_gabriel": partial(knn_gabriel, points[0, 3:]),
        "bridge": partial(bridge, [points[0, :3], points[0, 3:]]),
    }.items():
        print(f"  {name:<34}{seconds(call, calls=200) * 1e6:9.1f}")


if __name__ == "__main__":
    time_clouds()
    time_zones()
    time_single_calls()
