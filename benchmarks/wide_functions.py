"""The public functions' cases, for wide_tools.py."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import numpy as np

import bridgezone
from benchmarks.graphs import RADIUS, zones
from benchmarks.swarm import Swarm
from bridgezone.envs import BridgingZone, usv_auv, usv_auv_v0
from bridgezone.envs.to_parallel import ParallelView
from bridgezone.graphs import bridge, knn_gabriel
from bridgezone.graphs.config import BUILDERS, ProximityConfig
from bridgezone.graphs.proximity import adjacency
from tests.untrained_runs import untrained_run

RANDOM = np.random.default_rng(0)
SWARM = f"{Path(__file__).with_name('swarm.py')}:Swarm"
POINTS = (10, 10_000, 100_000)
AXES = {"agents": (2, 8, 64), "channels": (3, 50, 500)}


class Case(NamedTuple):
    name: str
    sizes: tuple[int, int, int]
    unit: str
    prepare: Callable
    """From a size to the call that is timed."""
    power: int = 1
    """The job's work grows as the size to this power."""


def calling(function, make):
    return lambda size: partial(function, make(size))


def ring(n, radius=1.0):
    angles = np.arange(n) * 2 * np.pi / n
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


CLOUDS = {
    "uniform": lambda n: RANDOM.random((n, 2)),
    "clusters of 20": lambda n: (
        RANDOM.random((n // 20 + 1, 2)).repeat(20, axis=0)[:n] + RANDOM.normal(0, 1e-5, (n, 2))
    ),
    "grid": lambda n: np.column_stack(np.divmod(np.arange(n), 100)),
    "one line": lambda n: RANDOM.random((n, 1)) * [1, 2],
    "100 places": lambda n: RANDOM.integers(10, size=(n, 2)),
    "two rings": lambda n: np.concatenate([ring(n // 2), ring(n // 2, 2)]),
}


def chain(clouds, points):
    return zones([points] * clouds, 1.8 * RADIUS, 1)[0].reshape(clouds, -1, 2)


PAIRS = {
    "apart": lambda n: chain(2, n // 2),
    "overlapping": lambda n: RANDOM.random((2, n // 2, 2)),
    "concentric rings": lambda n: [ring(n // 2), ring(n // 2, 2)],
    "interleaved on a line": lambda n: (
        (np.arange(n)[:, None] * [0, 1]).reshape(-1, 2, 2).swapaxes(0, 1)
    ),
}


def graphs():
    for name, make in CLOUDS.items():
        yield Case(f"`knn_gabriel`, {name}", POINTS, "points", calling(knn_gabriel, make))
    for builder in BUILDERS:
        build = partial(adjacency, config=ProximityConfig(builder=builder))
        batch = calling(build, lambda n: RANDOM.random((100, n, 2)))
        yield Case(f"`adjacency`, 100 × {builder}", (10, 25, 250), "points", batch, 2)
    for name, make in PAIRS.items():
        yield Case(f"`bridge`, 2 clouds, {name}", POINTS, "points", calling(bridge, make))
    for name, make in {
        "in a chain": partial(chain, points=1000),
        "overlapping": lambda clouds: RANDOM.random((clouds, 1000, 2)),
    }.items():
        yield Case(
            f"`bridge`, 1,000 points each, {name}", (2, 8, 64), "clouds", calling(bridge, make)
        )


def swarm(**sizes):
    return ParallelView(Swarm(1, **sizes), "swarm")


def stepping(env, steps=100, policy=None):
    """Without a policy, every step has the same actions."""
    actions = {agent: env.action_spaces[agent].sample() for agent in env.possible_agents}

    def play():
        for step in range(steps):
            if not (step and env.agents):
                seen, _ = env.reset(seed=0)
            seen, *_ = env.step(policy.act(seen) if policy else actions)

    return play


def along_each_axis(name, prepare):
    for axis, sizes in AXES.items():
        yield Case(name, sizes, axis, lambda size, axis=axis: prepare(**{axis: size}))


def envs():
    def mission(auvs):
        return stepping(usv_auv_v0.parallel_env(auvs=auvs, area=[400, 400], nodes={"count": 100}))

    def fleet(auvs):
        return RANDOM.random((auvs, 3)) * 100 + 10

    yield from along_each_axis(
        "`BridgingZone`, 100 steps", lambda **sizes: stepping(BridgingZone(swarm(**sizes)))
    )
    yield Case("`usv_auv_v0.parallel_env`, 100 steps", AXES["agents"], "AUVs", mission, 2)
    for name, call, power in (
        ("error_bounds", partial(usv_auv.error_bounds, (0, 0, 0), gain=100), 1),
        ("best_point", partial(usv_auv.best_point, gain=100), 2),
    ):
        yield Case(f"`usv_auv.{name}`", (2, 100, 1000), "AUVs", calling(call, fleet), power)


def swarm_settings(share="graph", **sizes):
    return {"env.id": SWARM, "env.kwargs": sizes, "zone.share": share}


@cache
def swarm_run(share="graph", **sizes):
    return untrained_run(mkdtemp(dir="."), "basic", swarm_settings(share, **sizes), [0])


def policies():
    def loading(**sizes):
        run, env = swarm_run(**sizes), swarm(**sizes)
        return lambda: bridgezone.load_policy(run).wrap(env)

    def acting(share, **sizes):
        policy = bridgezone.load_policy(swarm_run(share, **sizes))
        return stepping(policy.wrap(swarm(**sizes)), policy=policy)

    yield from along_each_axis("`load_policy` and `wrap`", loading)
    for share in ("none", "raw", "graph"):
        yield from along_each_axis(f"`act` and `step`, {share}, 100 steps", partial(acting, share))

    def crowded(max_size):
        settings = swarm_settings(agents=64) | {"zone.max_size": max_size}
        policy = bridgezone.load_policy(untrained_run(mkdtemp(dir="."), "basic", settings, [0]))
        return stepping(policy.wrap(swarm(agents=64)), 10, policy)

    yield Case("`act` and `step`, graph, 64 agents, 10 steps", (2, 8, 64), "in a zone", crowded)


def stock_rllib():
    def task(**sizes):
        from bridgezone.rllib import Task

        return Task("basic", swarm_settings(**sizes) | {"gae.observations": 300, "gae.epochs": 1})

    def learning(**sizes):
        """What a learner asks of the module, for one env's 25 steps."""
        from ray.rllib.algorithms.ppo import PPOConfig

        made = task(**sizes)
        [module] = made.module_spec(PPOConfig()).build().values()
        seen = [*made.make_env().reset(seed=0)[0].values()] * 25
        batch = {"obs": {key: np.stack([one[key] for one in seen]) for key in seen[0]}}
        return lambda: module.forward_train(batch)["embeddings"].sum().backward()

    yield from along_each_axis(
        "`ZoneEnv`, 10 steps", lambda **s: stepping(task(**s).make_env(), 10)
    )
    yield from along_each_axis("PPO's module, a gradient from 25 steps", learning)
