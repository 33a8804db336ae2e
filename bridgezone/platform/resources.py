"""What a seed reserves, and how many seeds fit. Under Tune, one that cannot waits for ever."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment

Node = Mapping[str, float]
"""Ray's resources of one machine, such as `{"CPU": 8, "GPU": 1}`."""

# Each process on a GPU costs about half a gigabyte of its memory before it does anything.
MOST_SEEDS_ON_A_GPU = 8


@dataclass(frozen=True)
class Needs:
    """Of one seed."""

    cpus: float
    runners: int
    learners: int
    gpus: float
    """Of each learner."""

    @property
    def bundles(self) -> list[dict[str, float]]:
        """One for each process, in RLlib's order."""
        gpu = {"GPU": self.gpus} if self.gpus else {}
        own = {"CPU": self.cpus} | ({} if self.learners else gpu)
        return [own, *[{"CPU": 1.0}] * self.runners, *[{"CPU": 1.0} | gpu] * self.learners]

    def total(self, resource: str) -> float:
        return sum(bundle.get(resource, 0) for bundle in self.bundles)

    def at_once(self, nodes: Sequence[Node]) -> int:
        """At most so many seeds can run side by side."""
        limits = [_sum(nodes, "CPU") // self.total("CPU")]
        limits.append(sum(node.get("CPU", 0) // self.cpus for node in nodes))
        if self.gpus:
            limits.append(_sum(nodes, "GPU") * int(1 / self.gpus) // max(self.learners, 1))
        return int(min(limits))

    def describe_cpus(self) -> str:
        parts = [f"{self.cpus:g} for itself", f"{self.runners} for rollout.runners"]
        if self.learners:
            parts.append(f"{self.learners} for resources.learners")
        return f"{self.total('CPU'):g} CPUs ({' + '.join(parts)})"

    def require_fit(self, nodes: Sequence[Node], place: str) -> None:
        if self.at_once(nodes):
            return
        cpus, gpus = _sum(nodes, "CPU"), _sum(nodes, "GPU")
        if self.total("CPU") > cpus:
            need, has = self.describe_cpus(), f"{cpus:g}"
        elif self.total("GPU") > gpus:
            shares = f"{max(self.learners, 1)} to learn × {self.gpus:g} for resources.gpus"
            need, has = f"{self.total('GPU'):g} GPUs ({shares})", f"{gpus:g}"
        else:
            need, has = f"{self.cpus:g} CPUs on one node (resources.cpus)", "no such node"
        raise InputError(f"A seed needs {need}, and {place} has {has}.")


def needs_of(experiment: Experiment, nodes: Sequence[Node] = (), seeds: int = 1) -> Needs:
    """Without a setting, the seeds that can run at once are spread evenly over the nodes' GPUs."""
    resources, runners = experiment.resources, experiment.rollout.runners
    needs = Needs(resources.cpus, runners, resources.learners, resources.gpus or 0.0)
    if resources.learners > 1 and 0 < needs.gpus < 1:
        raise InputError("Several learners cannot share a GPU, so resources.gpus must be 0 or 1.")
    gpus = _sum(nodes, "GPU")
    if resources.gpus is not None or gpus < max(resources.learners, 1):
        return needs
    at_once = min(seeds, max(needs.at_once([node for node in nodes if node.get("GPU")]), 1))
    sharing = 1 if resources.learners > 1 else min(math.ceil(at_once / gpus), MOST_SEEDS_ON_A_GPU)
    # Ray counts in ten-thousandths.
    return Needs(resources.cpus, runners, resources.learners, 10_000 // sharing / 10_000)


def _sum(nodes: Sequence[Node], resource: str) -> float:
    return sum(node.get(resource, 0) for node in nodes)
