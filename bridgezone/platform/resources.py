"""What a seed reserves, and how many seeds fit. Under Tune, one that cannot waits for ever."""

import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import psutil

from bridgezone.envs.protocol import Role
from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment
from bridgezone.platform.footprint import Footprint, env_bytes
from bridgezone.platform.ray_start import has_cluster, started_here, usable_cpus

Node = Mapping[str, float]
"""Ray's resources of one machine, such as `{"CPU": 8, "GPU": 1, "memory": 3e10}`."""

# Each process on a GPU costs about half a gigabyte of its memory before it does anything.
MOST_SEEDS_ON_A_GPU = 8
GB = 10**9
# What takes memory, and the settings that lower it.
REPLAY, ROUND, ACTING = "its replay buffer", "a round", "acting"
UPDATE, WEIGHTS, ENVS = "an update", "its networks", "its envs"
SETTINGS = {
    REPLAY: "algorithm.buffer",
    ROUND: "rollout.envs or rollout.length",
    ACTING: "rollout.envs",
    UPDATE: "algorithm.batch_size",
    WEIGHTS: "model.hidden",
    ENVS: "rollout.envs",
}


@dataclass(frozen=True)
class Needs:
    """Of one seed."""

    cpus: float
    runners: int
    learners: int
    gpus: float
    """Of each learner, like the next."""
    uses: Mapping[str, int]
    """Bytes, by the keys of `SETTINGS`."""
    most_memory: float = math.inf

    @property
    def replay_bytes(self) -> int:
        return self.uses[REPLAY]

    @property
    def memory(self) -> int:
        """Whole gigabytes, because Tune reuses a process only for a trial with equal needs."""
        return int(min(sum(self.uses.values()), self.most_memory)) // GB * GB

    @property
    def bundles(self) -> list[dict[str, float]]:
        """One for each process, in RLlib's order."""
        learning = {name: x for name, x in (("GPU", self.gpus), ("memory", self.memory)) if x}
        own = {"CPU": self.cpus} | ({} if self.learners else learning)
        return [own, *[{"CPU": 1.0}] * self.runners, *[{"CPU": 1.0} | learning] * self.learners]

    def total(self, resource: str) -> float:
        return sum(bundle.get(resource, 0) for bundle in self.bundles)

    def at_once(self, nodes: Sequence[Node]) -> int:
        """At most so many seeds can run side by side."""
        bundles, learners = self.bundles, max(self.learners, 1)
        return min(
            int(_sum(nodes, "CPU") / self.total("CPU")),
            _places(bundles[0], nodes),
            _places(bundles[-1], nodes) // learners,
        )

    def describe_cpus(self) -> str:
        parts = [f"{self.cpus:g} for itself", f"{self.runners} for rollout.runners"]
        if self.learners:
            parts.append(f"{self.learners} for resources.learners")
        return f"{self.total('CPU'):g} CPUs ({' + '.join(parts)})"

    def shortfall(self, nodes: Sequence[Node], place: str) -> str | None:
        """Why not even one seed fits, with the sum."""
        if self.at_once(nodes):
            return None
        learners, largest = max(self.learners, 1), max(node.get("memory", 0) for node in nodes)
        if self.total("CPU") > (cpus := _sum(nodes, "CPU")):
            return f"A seed needs {self.describe_cpus()}, and {place} has {cpus:g}."
        if self.total("GPU") > (gpus := _sum(nodes, "GPU")):
            return (
                f"A seed needs {self.total('GPU'):g} GPUs ({learners} to learn × {self.gpus:g} for "
                f"resources.gpus), and {place} has {gpus:g}."
            )
        if self.memory > largest or self.total("memory") > _sum(nodes, "memory"):
            copies = f", in each of {learners} learners" if learners > 1 else ""
            uses = sorted(self.uses.items(), key=lambda use: -use[1])
            sums = [f"{size / GB:,.1f} GB for {use}" for use, size in uses if size >= GB / 10]
            return (
                f"A seed needs {' + '.join(sums)}{copies}, and {place} has "
                f"{largest / GB:,.1f} GB in one piece. Lower {SETTINGS[uses[0][0]]}."
            )
        return f"A seed's processes need {self.bundles}, which no nodes of {place} can hold."


def needs_of(
    experiment: Experiment,
    roles: Sequence[Role] = (),
    nodes: Sequence[Node] = (),
    seeds: int = 1,
    state_size: int = 0,
) -> Needs:
    """Without a setting, the seeds that can run at once are spread evenly over the nodes' GPUs."""
    resources, rollout = experiment.resources, experiment.rollout
    footprint = Footprint(experiment, roles, state_size)
    uses = {REPLAY: footprint.replay, ROUND: footprint.round, WEIGHTS: footprint.weights}
    # The two passes take turns, and an update on a GPU takes the GPU's memory.
    gpus = _sum(nodes, "GPU")
    on_gpu = resources.gpus or (resources.gpus is None and gpus)
    passes = {ACTING: footprint.acting, UPDATE: 0 if on_gpu else footprint.update}
    uses |= [max(passes.items(), key=lambda use: use[1])]
    needs = Needs(resources.cpus, rollout.runners, resources.learners, resources.gpus or 0.0, uses)
    # Ray holds back part of each machine for its store, which a seed hardly uses.
    if nodes and started_here():
        needs = replace(needs, most_memory=_sum(nodes, "memory") / max(resources.learners, 1))
    elif roomy := [node for node in nodes if _whole_memory(node) >= needs.memory]:
        needs = replace(needs, most_memory=max(node.get("memory", 0) for node in roomy))
    if resources.gpus is not None or gpus < max(resources.learners, 1):
        return needs
    at_once = min(seeds, max(needs.at_once([node for node in nodes if node.get("GPU")]), 1))
    sharing = 1 if resources.learners > 1 else min(math.ceil(at_once / gpus), MOST_SEEDS_ON_A_GPU)
    # Ray counts in ten-thousandths.
    return replace(needs, gpus=10_000 // sharing / 10_000)


def require_fit_here(experiment: Experiment, roles: Sequence[Role], state_size: int = 0) -> None:
    """Before Ray starts, unless a cluster will do the work. Only Ray can count the GPUs."""
    if experiment.algorithm.name == "scripted":
        return
    gpus = [{"GPU": 1.0}] if shutil.which("nvidia-smi") else []
    # This also refuses a graph that is too large anywhere.
    needs = needs_of(experiment, roles, gpus, state_size=state_size)
    needs = replace(needs, gpus=0.0, most_memory=math.inf)
    if has_cluster():
        return
    here = [{"CPU": usable_cpus(), "memory": psutil.virtual_memory().total}]
    if needs.at_once(here):  # Only then is it safe to make a few envs.
        # `Needs` counts each use once for each learner.
        envs = env_bytes(experiment) // max(needs.learners, 1)
        needs = replace(needs, uses={**needs.uses, ENVS: envs})
    if shortfall := needs.shortfall(here, "this machine"):
        raise InputError(shortfall)


def _places(bundle: Node, nodes: Sequence[Node]) -> int:
    """How many such processes the nodes hold. A share of a GPU lies on one GPU."""

    def on(node: Node, name: str) -> int:
        has = node.get(name, 0)
        return int(has * int(1 / bundle[name]) if name == "GPU" else has / bundle[name])

    return sum(min(on(node, name) for name in bundle) for node in nodes)


def _whole_memory(node: Node) -> float:
    return node.get("memory", 0) + node.get("object_store_memory", 0)


def _sum(nodes: Sequence[Node], resource: str) -> float:
    return sum(node.get(resource, 0) for node in nodes)
