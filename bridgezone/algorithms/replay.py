"""Replay of whole env steps, from two rings of arrays: one of frames, one of what joins them."""

import math
from typing import Any, NamedTuple

import numpy as np
import psutil
import torch

from bridgezone.algorithms.replay_size import frames_kept
from bridgezone.algorithms.rollout import NO_TRANSITION, Rollout
from bridgezone.envs.protocol import ByRole
from bridgezone.errors import InputError
from bridgezone.models.features import Frames, take

# The rest say who is linked to whom, which compiled loops read on the CPU.
READ_BY_TORCH = ("observations", "image", "text", "state", "actions", "rewards", "continues")


class Transitions(NamedTuple):
    now: Frames
    following: Frames
    actions: ByRole
    rewards: np.ndarray
    """float32 [steps, agents], like the next two."""
    continues: np.ndarray
    """0 where the agent terminated."""
    counts: np.ndarray
    """1 where the agent made a transition between these two frames. It has every row drawn."""


class Ring:
    """Keeps the last `size` rows. Rows are numbered from the first ever added.

    Given a `device`, the arrays that only torch reads are kept there, if they fit its `room`.
    """

    def __init__(self, size: int, device: torch.device | None, room: float) -> None:
        self.size, self.added, self.device, self.room = size, 0, device, room
        self.arrays: dict[str, Any] = {}

    def add(self, rows: dict[str, np.ndarray]) -> None:
        if not self.arrays:
            self._allocate(rows)
        count = len(next(iter(rows.values())))
        kept = min(count, self.size)
        self.added += count
        places = np.arange(self.added - kept, self.added) % self.size
        for key, array in self.arrays.items():
            new = rows[key][count - kept :]
            array[places] = torch.tensor(new, device=self.device) if self._on_device(key) else new

    def take(self, numbers: np.ndarray) -> dict[str, np.ndarray]:
        places = numbers % self.size
        if self.device is None:
            return take(self.arrays, places)
        there = torch.as_tensor(places, device=self.device)
        return {k: x[there if self._on_device(k) else places] for k, x in self.arrays.items()}

    def get_state(self) -> dict[str, Any]:
        filled = {key: array[: self.added] for key, array in self.arrays.items()}
        filled |= {key: x.numpy(force=True) for key, x in filled.items() if self._on_device(key)}
        return {"added": np.array(self.added), "arrays": filled}

    def set_state(self, state: dict[str, Any]) -> None:
        self.added = 0
        if arrays := state.get("arrays"):
            self.add(arrays)
        self.added = int(state["added"])

    def _on_device(self, key: str) -> bool:
        return self.device is not None and key.startswith(READ_BY_TORCH)

    def _allocate(self, rows: dict[str, np.ndarray]) -> None:
        self.row_bytes = sum(x.itemsize * math.prod(x.shape[1:]) for x in rows.values())
        needed = self.size * self.row_bytes
        free = psutil.virtual_memory().available
        if needed > free:
            raise InputError(
                f"The replay buffer needs {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are "
                "free. Lower algorithm.buffer."
            )
        if needed > self.room:
            self.device = None
        for key, x in rows.items():
            zeros = np.zeros((self.size, *x.shape[1:]), x.dtype)
            self.arrays[key] = (
                torch.as_tensor(zeros, device=self.device) if self._on_device(key) else zeros
            )


class Replay:
    def __init__(
        self,
        capacity: int,
        rollout_length: int,
        device: torch.device | None = None,
        room: float = math.inf,
    ) -> None:
        self.steps = Ring(capacity, device, room)
        self.frames = Ring(frames_kept(capacity, rollout_length), device, room)
        self.oldest = 0

    def __len__(self) -> int:
        return self.steps.added - self.oldest

    def add(self, rollout: Rollout) -> None:
        steps, following, counts = _by_following_frame(rollout.following)
        first = self.frames.added
        self.frames.add(rollout.frames)
        self.steps.add(
            {
                "now": first + rollout.origin[steps],
                "following": first + following,
                "rewards": rollout.rewards[steps],
                "continues": (~rollout.terminated[steps]).astype(np.float32),
                "counts": counts.astype(np.float32),
                **{f"actions/{role}": actions[steps] for role, actions in rollout.actions.items()},
            }
        )
        self._forget_overwritten()

    def sample(
        self, count: int, generator: np.random.Generator, share: slice = slice(None)
    ) -> Transitions:
        """Draws `count` steps, and gathers those in `share`."""
        numbers = generator.integers(self.oldest, self.steps.added, count)
        rows = self.steps.take(numbers[share])
        counts = rows.pop("counts")
        if len(counts) < count:
            counts = self.steps.arrays["counts"][numbers % self.steps.size]
        return Transitions(
            now=self.frames.take(rows.pop("now")),
            following=self.frames.take(rows.pop("following")),
            rewards=rows.pop("rewards"),
            continues=rows.pop("continues"),
            counts=counts,
            actions={key.removeprefix("actions/"): actions for key, actions in rows.items()},
        )

    def get_state(self) -> dict[str, Any]:
        return {"steps": self.steps.get_state(), "frames": self.frames.get_state()}

    def set_state(self, state: dict[str, Any]) -> None:
        self.steps.set_state(state["steps"])
        self.frames.set_state(state["frames"])
        self.oldest = 0
        self._forget_overwritten()

    def _forget_overwritten(self) -> None:
        self.oldest = max(self.oldest, self.steps.added - self.steps.size)
        first_frame = self.frames.added - self.frames.size
        # Steps are stored in the order of their first frames, and their last frames come later.
        while len(self) and self.steps.arrays["now"][self.oldest % self.steps.size] < first_frame:
            self.oldest += 1


def _by_following_frame(following: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One row for each step and each frame in which some of its transitions end.

    When agents move together, that is one row a step. Returns the rows' steps, those frames, and
    which agents each row is for.
    """
    ordered = np.sort(following, axis=1)
    distinct = np.diff(ordered, axis=1, prepend=NO_TRANSITION) != 0
    steps, frames = distinct.nonzero()[0], ordered[distinct]
    return steps, frames, following[steps] == frames[:, None]
