"""The autoencoder's training set: observations from many episodes of random play."""

from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

import numpy as np

from bridgezone.envs.protocol import BatchedEnv, ByRole
from bridgezone.envs.random_actions import random_actions
from bridgezone.errors import InputError
from bridgezone.models.formats import NUMBERS, ObservationReader, Stored

COPIES = 16
EPISODES = 64
# Steps spent waiting for those episodes to end. An env that takes no snapshots steps its copies
# one by one, so it gets fewer, and one that draws images fewer still.
PATIENCE = {"batched": 4000, "foreign": 250, "drawing": 100}
MAX_BYTES = 2**30
HELD_OUT = 0.1


class Samples(NamedTuple):
    observations: ByRole
    """[M] records, with a field for each key of `Stored`."""
    episodes: ByRole
    """int64 [M]: the episode that each came from."""

    def stored(self) -> dict[str, Stored]:
        return {
            role: {key: np.ascontiguousarray(records[key]) for key in records.dtype.names or ()}
            for role, records in self.observations.items()
        }

    def where(self, chosen: ByRole) -> "Samples":
        return Samples(*({role: part[role][chosen[role]] for role in part} for part in self))

    def split(self, generator: np.random.Generator) -> tuple["Samples", "Samples"]:
        """A training set and a held-out set, with no episode in both."""
        episodes = np.unique(np.concatenate(list(self.episodes.values())))
        if len(episodes) < 2:
            raise InputError("Pretraining needs observations of two episodes, and found fewer.")
        apart = generator.permutation(episodes)[: max(1, round(HELD_OUT * len(episodes)))]
        training, held_out = (
            self.where(
                {role: np.isin(ids, apart, invert=flip) for role, ids in self.episodes.items()}
            )
            for flip in (True, False)
        )
        return training, held_out


def collect(
    make_env: Callable[[int], BatchedEnv],
    count: int,
    generator: np.random.Generator,
    read: ObservationReader,
) -> Samples:
    """A uniform sample of `count` of the live agents' observations. Fewer if hardly any live."""
    with closing(make_env(COPIES)) as env:
        _check_size(env, count, read)
        # Evaluation's seeds are below 2**31.
        view = env.reset(generator.integers(2**31, 2**32, env.copies).tolist())
        draws = any(part.kind == "image" for role in env.roles for part in role.parts)
        speed = "drawing" if draws else "foreign" if env.snapshot() is None else "batched"
        patience = PATIENCE[speed]
        pool = _Pool(env, count, generator)
        episodes, finished = np.arange(env.copies), 0
        for step in range(patience + count // env.copies):
            for role, slots in zip(env.roles, env.slots.values(), strict=True):
                copies, agents = np.nonzero(view.alive[:, slots])
                values = view.observations[role.name][copies, agents]
                if not np.isfinite(values).all():
                    agent = env.agents[slots][agents[np.isfinite(values).all(1).argmin()]]
                    raise InputError(
                        f"The observation of {agent} holds NaN or infinity at step {step} of the "
                        "random play that pretrains the autoencoder."
                    )
                pool.add(role.name, _records(read(role, values)), episodes[copies])
            if pool.seen >= count and (finished >= EPISODES or step >= patience):
                break
            outcome, _, view = env.step(random_actions(env.roles, view, generator))
            episodes = episodes + env.copies * outcome.done
            finished += int(outcome.done.sum())
        return pool.thin()


def _records(stored: Stored) -> np.ndarray:
    fields = [(key, part.dtype, part.shape[1:]) for key, part in stored.items()]
    records = np.empty(len(stored[NUMBERS]), fields)
    for key, part in stored.items():
        records[key] = part
    return records


def _check_size(env: BatchedEnv, count: int, read: ObservationReader) -> None:
    for role in env.roles:
        size = _records(read(role, np.zeros((0, role.channels), np.float32))).itemsize
        if count * size > MAX_BYTES:
            raise InputError(
                f"{count:,} observations of {role.name}'s {role.channels:,} channels are too many "
                f"to pretrain on. Set gae.observations to {MAX_BYTES // size:,} or less."
            )


class _Pool:
    """Gives each observation a random ticket and keeps the lowest, so that memory stays bounded."""

    def __init__(self, env: BatchedEnv, count: int, generator: np.random.Generator) -> None:
        self._count, self._generator = count, generator
        self._parts: dict[str, list[tuple[np.ndarray, ...]]] = {role: [] for role in env.slots}
        self.seen = self._held = 0

    def add(self, role: str, values: np.ndarray, episodes: np.ndarray) -> None:
        self._parts[role].append((values, episodes, self._generator.random(len(values))))
        self.seen += len(values)
        self._held += len(values)
        if self._held > 2 * self._count and all(self._parts.values()):
            self.thin()

    def thin(self) -> Samples:
        values, episodes, tickets = (
            {
                role: np.concatenate([part[i] for part in parts])
                for role, parts in self._parts.items()
            }
            for i in range(3)
        )
        lowest = np.sort(np.concatenate(list(tickets.values())))[: self._count]
        chosen = {role: drawn <= lowest.max(initial=0) for role, drawn in tickets.items()}
        kept = Samples(values, episodes).where(chosen)
        for role in chosen:
            part = kept.observations[role], kept.episodes[role], tickets[role][chosen[role]]
            self._parts[role] = [part]
        self._held = len(lowest)
        return kept
