"""What a seed reserves, and how many seeds fit. Under Tune, one that cannot waits for ever."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import psutil

from bridgezone.algorithms.config import OffPolicyConfig
from bridgezone.algorithms.replay_size import replay_bytes
from bridgezone.envs.protocol import Role
from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment
from bridgezone.platform.ray_start import has_cluster, usable_cpus

Node = Mapping[str, float]
"""Ray's resources of one machine, such as `{"CPU": 8, "GPU": 1, "memory": 3e10}`."""

# Each process on a GPU costs about half a gigabyte of its memory before it does anything.
MOST_SEEDS_ON_A_GPU = 8
GB = 10**9


@dataclass(frozen=True)
class Needs:
    """Of one seed."""

    cpus: float
    runners: int
    learners: int
    gpus: float
    """Of each learner, like the next two."""
    replay_bytes: int
    round_bytes: int

    @property
    def memory(self) -> int:
        """Whole gigabytes, because Tune reuses a process only for a trial with equal needs."""
        return (self.replay_bytes + self.round_bytes) // GB * GB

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
            advice = (
                "algorithm.buffer"
                if self.replay_bytes > self.round_bytes
                else "rollout.envs or rollout.length"
            )
            return (
                f"A seed needs {self.replay_bytes / GB:,.1f} GB for its replay buffer + "
                f"{self.round_bytes / GB:,.1f} GB for a round{copies}, and {place} has "
                f"{largest / GB:,.1f} GB in one piece. Lower {advice}."
            )
        return f"A seed's processes need {self.bundles}, which no nodes of {place} can hold."


def needs_of(
    experiment: Experiment, roles: Sequence[Role] = (), nodes: Sequence[Node] = (), seeds: int = 1
) -> Needs:
    """Without a setting, the seeds that can run at once are spread evenly over the nodes' GPUs."""
    resources, rollout, algorithm = experiment.resources, experiment.rollout, experiment.algorithm
    buffer = algorithm.buffer if isinstance(algorithm, OffPolicyConfig) else 0
    needs = Needs(
        resources.cpus,
        rollout.runners,
        resources.learners,
        resources.gpus or 0.0,
        replay_bytes=replay_bytes(buffer, rollout.length, roles),
        # As collected, as joined, and as tensors.
        round_bytes=3 * replay_bytes(rollout.steps, rollout.length, roles),
    )
    gpus = _sum(nodes, "GPU")
    if resources.gpus is not None or gpus < max(resources.learners, 1):
        return needs
    at_once = min(seeds, max(needs.at_once([node for node in nodes if node.get("GPU")]), 1))
    sharing = 1 if resources.learners > 1 else min(math.ceil(at_once / gpus), MOST_SEEDS_ON_A_GPU)
    # Ray counts in ten-thousandths.
    return replace(needs, gpus=10_000 // sharing / 10_000)


def require_fit_here(experiment: Experiment, roles: Sequence[Role] = ()) -> None:
    """Before Ray starts, unless a cluster will do the work. Only Ray can count the GPUs."""
    if has_cluster() or experiment.algorithm.name == "scripted":
        return
    needs = replace(needs_of(experiment, roles), gpus=0.0)
    here = {"CPU": usable_cpus(), "memory": psutil.virtual_memory().total}
    if shortfall := needs.shortfall([here], "this machine"):
        raise InputError(shortfall)


def _places(bundle: Node, nodes: Sequence[Node]) -> int:
    """How many such processes the nodes hold. A share of a GPU lies on one GPU."""

    def on(node: Node, name: str) -> int:
        has = node.get(name, 0)
        return int(has * int(1 / bundle[name]) if name == "GPU" else has / bundle[name])

    return sum(min(on(node, name) for name in bundle) for node in nodes)


def _sum(nodes: Sequence[Node], resource: str) -> float:
    return sum(node.get(resource, 0) for node in nodes)
