"""How the time and memory of training grow with each size, one size at a time. Linux only.

python -m benchmarks.wide_training [PATTERN]

It starts no Ray. PATTERN is a regular expression, and picks rows by "table, case, axis". The
vectorizers need the models that `make models` caches.

Times are milliseconds of CPU time. Memory is the rise of the process's peak, in MB. Growth is from
the middle size to the largest, beside the growth of the work that the job must do.
"""

import argparse
import ctypes
import gc
import logging
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import torch

from benchmarks import wide_jobs
from benchmarks.wide_jobs import Settings


class Axis(NamedTuple):
    key: str
    sizes: tuple[int, int, int]
    power: int = 1
    """The job's work grows as the size to this power."""

    @property
    def name(self) -> str:
        return self.key.rpartition(".")[2]


AGENTS = Axis("env.kwargs.agents", (2, 8, 64))
ENVS = Axis("rollout.envs", (1, 256, 4096))
CHANNELS = Axis("env.kwargs.channels", (3, 50, 500))
EVERY_AXIS = (AGENTS, ENVS, CHANNELS)

GRAPH = {"zone.share": "graph"}
LANGUAGE = GRAPH | {"gae.vectorizer.name": "language"}
CONTINUOUS = {"env.kwargs.continuous": True}

Row = tuple[str, Settings, Axis]


def algorithms() -> Iterator[Row]:
    names = ("dqn", "ddqn", "vdn", "qmix", "ppo", "mappo")
    cases: dict[str, Settings] = {name: {"algorithm.name": name} for name in names}
    cases["ppo, GRU"] = {"algorithm.gru": 64}
    for name in ("ddpg", "td3", "sac"):
        cases[name] = CONTINUOUS | {"algorithm.name": name}
        cases[f"{name}, central"] = cases[name] | {"algorithm.central_critic": True}
    for name, settings in cases.items():
        yield from ((name, settings, axis) for axis in EVERY_AXIS)


def sharing() -> Iterator[Row]:
    for share in ("raw", "graph", "both", "learned"):
        settings = {"zone.share": share}
        yield from ((share, settings, axis) for axis in EVERY_AXIS)
        yield f"{share}, radius 1", settings | {"zone.radius": 1}, AGENTS
    replayed = GRAPH | {"algorithm.name": "ddqn", CHANNELS.key: 32}
    yield "graph, ddqn, 32 nodes", replayed, AGENTS
    for share in ("raw", "graph"):
        crowd = {"zone.share": share, "env.kwargs.agents": 64}
        yield f"{share}, 64 agents", crowd, Axis("zone.max_size", (2, 8, 64))
        # Each role's own layers read the whole zone.
        yield f"{share}, 16 agents", crowd | {AGENTS.key: 16}, Axis("env.kwargs.roles", (1, 2, 16))


def vectorizers() -> Iterator[Row]:
    yield from (("language", LANGUAGE, axis) for axis in EVERY_AXIS)
    for kind in ("text", "image"):
        settings = GRAPH | {"env.kwargs.sees": kind}
        yield from ((kind, settings, axis) for axis in (AGENTS, ENVS._replace(sizes=(1, 32, 512))))


def replays() -> Iterator[Row]:
    buffer = Axis("algorithm.buffer", (10_000, 100_000, 1_000_000))
    yield "ddqn", {"algorithm.name": "ddqn"}, buffer
    yield "ddqn, graph", GRAPH | {"algorithm.name": "ddqn", AGENTS.key: 2}, buffer


def envs() -> Iterator[Row]:
    spread, mission = {"env.id": "mpe/simple_spread_v4"}, {"env.id": "bridgezone/usv_auv_v0"}
    # In these, every pair of agents can collide, link or see each other.
    landmarks = Axis("env.kwargs.N", AGENTS.sizes, 2)
    auvs = Axis("env.kwargs.auvs", AGENTS.sizes, 2)
    many = {ENVS.key: 256}
    yield "spread", spread | many, landmarks
    yield "spread", spread, ENVS
    roomy = mission | many | {"env.kwargs.nodes.count": 100, "env.kwargs.area": [400, 400]}
    yield "usv_auv", roomy, auvs
    yield "usv_auv, planned", roomy | {"env.kwargs.usv_control": "planned"}, auvs
    yield "usv_auv", mission, ENVS
    zones = many | {"zone.share": "raw"}
    yield "zones", zones, AGENTS._replace(power=2)
    yield "zones, radius 1", zones | {"zone.radius": 1}, AGENTS._replace(power=2)
    yield "zones", zones, ENVS
    foreign = {"env.id": "mpe/simple_tag_v4"}
    yield "simple_tag", foreign, ENVS._replace(sizes=(1, 16, 256))
    yield "simple_tag", foreign | {ENVS.key: 2}, Axis("env.kwargs.num_adversaries", AGENTS.sizes, 2)


def autoencoders() -> Iterator[Row]:
    for name, settings in (("numeric", GRAPH), ("language", LANGUAGE)):
        # The number of observations is fixed, so more agents are no more work.
        yield from ((name, settings, axis) for axis in (AGENTS._replace(power=0), CHANNELS))


TABLES = {
    "Algorithm": (algorithms, wide_jobs.training, "Sampling", "Learning"),
    "Sharing": (sharing, wide_jobs.training, "Sampling", "Learning"),
    "Vectorizer": (vectorizers, wide_jobs.training, "Sampling", "Learning"),
    "Replay": (replays, wide_jobs.replay, "Sampling", "Learning"),
    "Env": (envs, wide_jobs.stepping, "Reset", "Step"),
    "Pretraining": (autoencoders, wide_jobs.pretraining, "Collecting", "An epoch"),
}

LIBC = ctypes.CDLL(None)


def keep_freed_memory() -> None:
    """As in a trial's process. The two numbers are glibc's M_MMAP_ and M_TRIM_THRESHOLD."""
    LIBC.mallopt(-3, 2**25)
    LIBC.mallopt(-1, 2**27)


def with_peak(job: Callable[[Settings], list[float]], settings: Settings) -> list[float]:
    """The job's milliseconds, and then its megabytes."""

    def peak() -> float:
        status = Path("/proc/self/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    gc.collect()
    LIBC.malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    before = peak()
    return [*(1e3 * seconds for seconds in job(settings)), peak() - before]


def row(job: Callable[[Settings], list[float]], case: str, settings: Settings, axis: Axis) -> str:
    job(settings | {axis.key: axis.sizes[0]})  # Compiles, and loads any pretrained model.
    columns = list(
        zip(*(with_peak(job, settings | {axis.key: x}) for x in axis.sizes), strict=True)
    )
    cells = [" / ".join(f"{x:,.{0 if x >= 10 else 1}f}" for x in column) for column in columns]
    growth = " / ".join(f"{last / max(middle, 0.001):.1f}" for _, middle, last in columns)
    needed = (axis.sizes[2] / axis.sizes[1]) ** axis.power
    sizes = " / ".join(f"{size:,}" for size in axis.sizes)
    return f"| {case} | {sizes} {axis.name} | {' | '.join(cells)} | {growth} | {needed:g} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    pattern = re.compile(parser.parse_args().pattern)
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    keep_freed_memory()
    gc.freeze()  # Or each collection would go through all that was imported.
    for title, (cases, job, first, second) in TABLES.items():
        rows = [r for r in cases() if pattern.search(f"{title}, {r[0]}, {r[2].name}")]
        if rows:
            print(f"\n| {title} | Size | {first} | {second} | MB | Growth of each | Of the work |")
            print("|---" * 7 + "|")
        for each in rows:
            print(row(job, *each), flush=True)


if __name__ == "__main__":
    main()
