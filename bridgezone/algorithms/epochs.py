"""One epoch over a rollout, as minibatches, each in pieces that one pass can take."""

from collections.abc import Iterator
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from bridgezone.algorithms.minibatch import Share
from bridgezone.algorithms.rollout import Rollout
from bridgezone.algorithms.sequences import successors_in, windows_of
from bridgezone.models.features import Frames, take
from bridgezone.models.inputs import Inputs
from bridgezone.models.team import Team

# A larger pass leaves the cache, and its memory would grow with the round.
ROWS_AT_ONCE, ROWS_AT_ONCE_ON_A_GPU = 2**14, 2**20


class Piece(NamedTuple):
    inputs: Inputs
    rows: slice
    """Of the epoch's `steps`."""


class Minibatch(NamedTuple):
    rows: slice
    """Of the epoch's `steps`, over all the learners."""
    share: Share
    pieces: list[Piece]
    """Of this learner's share."""


def steps_at_once(frames: Frames, team: Team) -> int:
    """A step has a row for each agent, each message and each node."""
    rows = sum(frames[key][0].size for key in ("alive", "members", "neighbours") if key in frames)
    return max(1, (ROWS_AT_ONCE if team.device.type == "cpu" else ROWS_AT_ONCE_ON_A_GPU) // rows)


class Epoch:
    def __init__(
        self, rollout: Rollout, team: Team, gru_steps: int | None, generator: np.random.Generator
    ) -> None:
        """With `gru_steps`, it is sequences of up to that length that are shuffled."""
        self._rollout, self._team, self._sequences = rollout, team, gru_steps is not None
        windows = windows_of(rollout, gru_steps or 1)
        self._windows = windows.take(generator.permutation(len(windows)), 0)
        self._real = self._windows >= 0
        self.steps = self._windows[self._real]
        """The rollout's steps, in this epoch's order."""
        self._frames = rollout.origin[self.steps]
        most = windows.size if team.mixes_rows else steps_at_once(rollout.frames, team)
        self._at_once = max(1, most // windows.shape[1])

    def minibatches(self, count: int, learners: int) -> Iterator[Minibatch]:
        for first, end in _even_cuts(0, len(self._windows), count):
            share, whole = Share.of(end - first, learners), self._rows(first, end)
            start, stop = first + share.rows.start, first + share.rows.stop
            cuts = _even_cuts(start, stop, -((start - stop) // self._at_once))
            own = self._rows(start, stop, less=whole.start)
            yield Minibatch(whole, share._replace(rows=own), [*starmap(self._piece, cuts)])

    def _rows(self, first: int, end: int, less: int = 0) -> slice:
        """Of these windows."""
        return slice(*(np.count_nonzero(self._real[:bound]) - less for bound in (first, end)))

    def _piece(self, first: int, end: int) -> Piece:
        rows = self._rows(first, end)
        inputs = self._team.inputs(take(self._rollout.frames, self._frames[rows]))
        if self._sequences:
            inputs.successors = successors_in(self._rollout, self._windows[first:end])
        return Piece(inputs, rows)


def _even_cuts(first: int, end: int, count: int) -> Iterator[tuple[int, int]]:
    """The bounds of so many parts, less any that would be empty."""
    return pairwise(sorted({first + (end - first) * index // count for index in range(count + 1)}))
