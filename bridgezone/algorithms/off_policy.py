"""What the off-policy Learners share: replay beside the learner, and target networks."""

import copy
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from bridgezone.algorithms.learner import ArrayLearner
from bridgezone.algorithms.minibatch import Counted, Share
from bridgezone.algorithms.optimizer import flatten, trainable
from bridgezone.algorithms.replay import Replay
from bridgezone.algorithms.rollout import Rollout
from bridgezone.models.inputs import Inputs
from bridgezone.models.weights import arrays_of, tensors_of

REPLAY_SHARE_OF_GPU = 0.4
BYTES_DRAWN_AT_ONCE = 2**17


class Batch(NamedTuple):
    """Transitions as tensors. Each dict has [steps, the role's agents, …] for every role."""

    now: Inputs
    following: Inputs
    actions: dict[str, Tensor]
    rewards: dict[str, Tensor]
    discounts: dict[str, Tensor]
    """γ, or 0 after a termination."""
    counts: dict[str, Counted]
    share: Share
    made: np.ndarray
    """float32 [steps, agents]: who made a transition, over all the learners' steps."""


class OffPolicyLearner(ArrayLearner):
    def build(self) -> None:
        super().build()
        self.replay = Replay(self.settings.buffer, self.job.rollout.length, *self._replay_place())
        # Running statistics are not learned, so a target reads its network's own.
        self.targets = {
            role: copy.deepcopy(network, {id(buffer): buffer for buffer in network.buffers()})
            for role, network in self.networks.items()
        }
        self._learned = [optimizer.flat for optimizer in self.optimizers.values()]
        self._lagging = [
            flatten(trainable(self.targets[role].parameter_groups()[group]))
            for role, _, group in (name.rpartition("/") for name in self.optimizers)
        ]
        for target in self.targets.values():
            target.requires_grad_(False)

    def _replay_place(self) -> tuple[torch.device | None, float]:
        """The GPU, and the bytes of it that the buffer may take."""
        device: Any = self.device
        if device.type == "cpu":
            return None, 0
        config: Any = self.config
        whole = torch.cuda.get_device_properties(device).total_memory
        return device, REPLAY_SHARE_OF_GPU * config.num_gpus_per_learner * whole

    def run_updates(
        self, rollout: Rollout, round_index: int, generator: np.random.Generator
    ) -> None:
        self.replay.add(rollout)
        if not len(self.replay):
            return
        updates = range(self._updates_by(round_index), self._updates_by(round_index + 1))
        for update, batch in zip(updates, self._batches(len(updates), generator), strict=True):
            self.update_on(batch, update)
            if (update + 1) % self.settings.target_every == 0:
                torch._foreach_lerp_(self._lagging, self._learned, self.settings.tau)

    @abstractmethod
    def update_on(self, batch: Batch, update: int) -> None:
        """One gradient step for each role. `update` counts them from the run's start."""

    def _batches(self, count: int, generator: np.random.Generator) -> Iterator[Batch]:
        """Small ones are drawn several in a row, because each update empties the CPU's cache."""
        size = self.settings.batch_size
        at_once = max(1, BYTES_DRAWN_AT_ONCE // (2 * size * self.replay.frames.row_bytes))
        for first in range(0, count, at_once):
            drawn = deque(self.draw(size, generator) for _ in range(min(at_once, count - first)))
            while drawn:
                yield drawn.popleft()

    def draw(self, steps: int, generator: np.random.Generator) -> Batch:
        share = Share.of(steps, self.learners)
        transitions = self.replay.sample(steps, generator, share.rows)
        now = self.team.inputs(transitions.now)

        def by_role(array: np.ndarray) -> dict[str, Tensor]:
            return {role: now.tensor(array[:, slots]) for role, slots in now.slots.items()}

        return Batch(
            now=now,
            following=self.team.inputs(transitions.following),
            actions={role: now.tensor(actions) for role, actions in transitions.actions.items()},
            rewards=by_role(transitions.rewards),
            discounts=by_role(transitions.continues * self.settings.gamma),
            counts={
                role: share.counted(transitions.counts[:, slots], now.device)
                for role, slots in now.slots.items()
            },
            share=share,
            made=transitions.counts,
        )

    def warm_start(self, arrays: dict[str, dict[str, np.ndarray]]) -> None:
        super().warm_start(arrays)
        for role, target in self.targets.items():
            target.load_state_dict(self.networks[role].state_dict())

    def get_arrays(self) -> dict[str, Any]:
        targets = {role: arrays_of(target.state_dict()) for role, target in self.targets.items()}
        return super().get_arrays() | {"targets": targets, "replay": self.replay.get_state()}

    def set_arrays(self, arrays: dict[str, Any]) -> None:
        super().set_arrays(arrays)
        for role, target in self.targets.items():
            target.load_state_dict(tensors_of(arrays["targets"][role]))
        self.replay.set_state(arrays["replay"])

    def _updates_by(self, rounds: int) -> int:
        learning_steps = rounds * self.job.rollout.steps - self.settings.warmup_within(
            self.job.steps
        )
        return max(0, int(learning_steps / self.settings.update_every))
