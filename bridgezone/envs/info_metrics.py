"""Numbers in a PettingZoo env's infos, as metrics of an episode."""

import math
from collections.abc import Callable, Iterator, Mapping
from statistics import fmean
from typing import Any

import numpy as np

from bridgezone.errors import InputError

OVER_STEPS: dict[str, Callable[[list[float]], float]] = {
    "last": lambda values: values[-1],
    "sum": sum,
    "mean": fmean,
    "max": max,
    "min": min,
}


class InfoMetrics:
    """Reduces each agent's values over an episode's steps, and then averages over the agents.

    NaN and None are no value.

    Arguments:
        reductions: a key of `OVER_STEPS` for each name. Dots lead into nested infos.
    """

    def __init__(self, reductions: Mapping[str, str], copies: int) -> None:
        self.reductions = reductions
        self.unseen = set(reductions)
        self.offered: set[str] = set()
        """The names that the infos held, while any was unseen."""
        self._values: list[dict[str, dict[Any, list[float]]]] = [{} for _ in range(copies)]

    def restart(self, copy: int) -> None:
        self._values[copy] = {name: {} for name in self.reductions}

    def add(self, copy: int, agent: Any, info: Any) -> None:
        if not self.reductions:
            return
        found = dict(_entries(info, ""))
        if self.unseen:
            self.unseen -= found.keys()
            self.offered |= found.keys()
        for name, by_agent in self._values[copy].items():
            if found.get(name) is not None:
                value = np.asarray(found[name])
                if value.size != 1 or value.dtype.kind not in "biuf":
                    raise InputError(f"env.metrics: {name} is {found[name]!r:.80}, not one number.")
                if not math.isnan(value.item()):
                    by_agent.setdefault(agent, []).append(float(value.item()))

    def of_episodes(self, done: np.ndarray) -> dict[str, np.ndarray]:
        """[envs] each, with NaN where the episode goes on or gave no value."""
        metrics = {name: np.full(len(done), np.nan) for name in self.reductions}
        for copy in np.flatnonzero(done):
            for name, by_agent in self._values[copy].items():
                if by_agent:
                    reduce = OVER_STEPS[self.reductions[name]]
                    metrics[name][copy] = np.mean([reduce(x) for x in by_agent.values()])
        return metrics


def _entries(info: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in info.items() if isinstance(info, Mapping) else ():
        if isinstance(value, Mapping):
            yield from _entries(value, f"{prefix}{key}.")
            continue
        yield f"{prefix}{key}", value
        if isinstance(value, tuple):  # mpe2's benchmark_data is one.
            yield from _entries(dict(enumerate(value)), f"{prefix}{key}.")
