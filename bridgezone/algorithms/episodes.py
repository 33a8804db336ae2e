"""Returns and metrics of whole episodes, and evaluation on fixed reset seeds."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, Protocol

import numpy as np
from numba import njit

from bridgezone.algorithms.config import EvaluationConfig
from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.envs.protocol import BatchedEnv, ByRole, Step, View
from bridgezone.envs.registry import make_env, most_copies
from bridgezone.errors import InputError

Episodes = dict[str, np.ndarray]
"""`return`, `role/ROLE` and `metric/NAME`, each with a value for every episode, or NaN."""


class Player(Protocol):
    def reset(self) -> None:
        """Every copy begins an episode."""

    def act_batched(self, view: View) -> ByRole: ...


class Tally:
    """Adds up each agent's rewards in the episodes under way, and refuses NaN from any env."""

    def __init__(self, env: BatchedEnv, view: View) -> None:
        self.agents, self.slots = env.agents, env.slots
        self.steps = np.zeros(env.copies, np.int64)
        self.returns = np.zeros((env.copies, len(env.agents)))
        self.took_part = np.zeros(self.returns.shape, bool)
        self._check_view(view)

    def add(self, before: View, step: Step) -> Episodes | None:
        """The episodes that this step ended, in the order of their copies."""
        self.steps += 1
        self._check(step.outcome.rewards, self.agents, "a reward")
        self._check_view(step.last)
        self.returns += step.outcome.rewards
        self.took_part |= before.alive
        self.took_part |= step.last.alive
        done = step.outcome.done
        if not np.count_nonzero(done):
            return None
        returns, took_part = self.returns[done], self.took_part[done]
        self.returns[done], self.took_part[done], self.steps[done] = 0, False, 0
        self._check_view(step.view)
        groups = {"return": slice(None)} | {f"role/{r}": slots for r, slots in self.slots.items()}
        with np.errstate(invalid="ignore"):  # A role that never appeared has no return.
            episodes = {
                name: returns[:, slots].sum(1) / took_part[:, slots].sum(1)
                for name, slots in groups.items()
            }
        return episodes | {f"metric/{name}": x[done] for name, x in step.outcome.metrics.items()}

    def _check_view(self, view: View) -> None:
        for role, observations in view.observations.items():
            self._check(observations, self.agents[self.slots[role]], "an observation")

    def _check(self, values: np.ndarray, agents: Sequence[str], what: str) -> None:
        if not _is_finite(values):
            copy, row = np.argwhere(~np.isfinite(values))[0, :2]
            raise InputError(
                f"The env gave {agents[row]} {what} that is NaN or infinite, at step "
                f"{self.steps[copy]} of an episode."
            )


@njit(cache=True)
def _is_finite(values: np.ndarray) -> bool:
    finite = True
    for value in values.flat:
        finite &= np.isfinite(value)
    return finite


def summarise(batches: Sequence[Episodes]) -> dict[str, Any]:
    """Means over episodes: `return`, `return_by_role` and the env's own metrics.

    NaN marks an episode that has no such value. An infinite mean is given as None, for JSON's sake.
    """
    summary: dict[str, Any] = {"return_by_role": {}}
    for key in dict.fromkeys(key for batch in batches for key in batch):
        values = np.concatenate([batch[key] for batch in batches if key in batch])
        values = values[~np.isnan(values)]
        if len(values):
            kind, _, name = key.partition("/")
            section = summary["return_by_role"] if kind == "role" else summary
            section.setdefault(
                name or kind, float(values.mean()) if np.isfinite(values).all() else None
            )
    return summary


def play(
    env_config: EnvConfig,
    zone: ZoneConfig,
    player: Player,
    seeds: range,
    config: EvaluationConfig,
) -> dict[str, Any]:
    """The summary of one episode for each reset seed. An mpe2 id plays on mpe2 itself."""
    copies = min(len(seeds), most_copies(env_config))
    batches: list[Episodes] = []
    with closing(make_env(env_config, zone, copies, evaluation=True)) as env:
        for first in range(0, len(seeds), copies):
            batches += _first_episodes(env, player, seeds[first : first + copies], config.max_steps)
    return {"episodes": len(seeds), **summarise(batches)}


def _first_episodes(
    env: BatchedEnv, player: Player, seeds: range, max_steps: int
) -> Iterator[Episodes]:
    """Each copy's first episode only. Counting later ones would favour the short."""
    awaited = np.arange(env.copies) < len(seeds)
    view = env.reset(range(seeds.start, seeds.start + env.copies))
    tally = Tally(env, view)
    player.reset()
    for _ in range(max_steps):
        step = env.step(player.act_batched(view))
        if episodes := tally.add(view, step):
            yield {key: values[awaited[step.outcome.done]] for key, values in episodes.items()}
            awaited &= ~step.outcome.done
            if not awaited.any():
                return
        view = step.view
    raise InputError(
        f"An evaluation episode had not ended after {max_steps:,} steps. "
        "Give the env a time limit, or raise evaluation.max_steps."
    )
