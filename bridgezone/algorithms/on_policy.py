"""PPO and MAPPO, for any action space.

"Proximal Policy Optimization Algorithms", with the advantages of "High-Dimensional Continuous
Control Using Generalized Advantage Estimation". MAPPO differs only in its network's critic.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numba import njit
from torch import Tensor

from bridgezone.algorithms.algorithm import ArrayAlgorithm
from bridgezone.algorithms.learner import ArrayLearner
from bridgezone.algorithms.minibatch import Counted, Share
from bridgezone.algorithms.rollout import NO_TRANSITION, Rollout
from bridgezone.algorithms.sequences import successors_in, windows_of
from bridgezone.models.features import take
from bridgezone.models.inputs import Inputs

VALUE_SCALE_RATE = 0.1
FRAMES_AT_ONCE = 2048


class Targets(NamedTuple):
    """One role's [steps, agents, …]."""

    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor


class PpoLearner(ArrayLearner):
    def run_updates(
        self, rollout: Rollout, round_index: int, generator: np.random.Generator
    ) -> None:
        targets = self.targets(rollout, round_index)
        made = (rollout.following != NO_TRANSITION).astype(np.float32)
        for _ in range(self.settings.epochs):
            for steps, share, successors in self._minibatches(rollout, generator):
                inputs = self.team.inputs(take(rollout.frames, rollout.origin[steps[share.rows]]))
                inputs.successors = successors
                rows, counts = inputs.tensor(steps[share.rows]), made.take(steps, axis=0)
                for role, whole in targets.items():
                    part = Targets(*(x.index_select(0, rows) for x in whole))
                    counted = share.counted(counts[:, inputs.slots[role]], inputs.device)
                    self.descend(self.loss(role, inputs, part, counted), role)

    def _minibatches(
        self, rollout: Rollout, generator: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, Share, np.ndarray | None]]:
        """Each one's steps, this learner's share of them, and that share's `Inputs.successors`."""
        length = self.settings.gru_steps if self.settings.gru else 1
        windows = windows_of(rollout, length)
        order = generator.permutation(len(windows))
        for chosen in filter(len, np.array_split(order, self.settings.minibatches)):
            share, steps = Share.of(len(chosen), self.learners), windows[chosen]
            if not self.settings.gru:
                yield steps[:, 0], share, None
                continue
            ends = np.append(0, (steps >= 0).sum(1).cumsum())
            rows = slice(ends[share.rows.start], ends[share.rows.stop])
            yield (
                steps[steps >= 0],
                share._replace(rows=rows),
                successors_in(rollout, steps[share.rows]),
            )

    def loss(self, role: str, inputs: Inputs, targets: Targets, counts: Counted) -> Tensor:
        network, settings = self.networks[role], self.settings
        features = network.features(inputs)
        distribution = network.distribution(features, inputs)
        log_probs, entropies = network.log_prob_and_entropy(distribution, targets.actions)
        ratios = (log_probs - targets.log_probs).exp()
        clipped = ratios.clamp(1 - settings.clip, 1 + settings.clip)
        gains = torch.minimum(ratios * targets.advantages, clipped * targets.advantages)
        errors = (network.values(features, inputs) - targets.returns) / network.value_scale[1]

        policy_loss = -counts.mean(gains)
        value_loss = counts.mean(errors.square())
        entropy = counts.mean(entropies)
        self.measure("loss/policy", policy_loss)
        self.measure("loss/value", value_loss)
        self.measure("policy/entropy", entropy)
        return policy_loss + settings.value_weight * value_loss - settings.entropy * entropy

    @torch.no_grad()
    def targets(self, rollout: Rollout, round_index: int) -> dict[str, Targets]:
        """For the roles that made any transition. Advantages are standardised by role."""
        values = self._values(rollout)
        advantages = estimate_advantages(
            values,
            rollout.origin,
            rollout.following,
            rollout.rewards,
            rollout.terminated,
            self.settings.gamma,
            self.settings.gae_lambda,
        )
        returns = advantages + values[rollout.origin]
        inputs, targets = self.team.inputs(rollout.frames), {}
        for role, slots in inputs.slots.items():
            counts = rollout.following[:, slots] != NO_TRANSITION
            if not counts.any():
                continue
            rate = max(VALUE_SCALE_RATE, 1 / (round_index + 1))
            self.networks[role].rescale_values(inputs.tensor(returns[:, slots][counts]), rate)
            seen = advantages[:, slots][counts]
            standardised = (advantages[:, slots] - seen.mean()) / (seen.std() + 1e-8)
            columns = (
                rollout.actions[role],
                rollout.log_probs[:, slots],
                standardised,
                returns[:, slots],
            )
            # A copy, since a remote runner's arrays arrive read-only.
            targets[role] = Targets(*(inputs.tensor(column.copy()) for column in columns))
        return targets

    def _values(self, rollout: Rollout) -> np.ndarray:
        """[frames, agents], worked out in pieces that fit the cache."""
        pieces, count = [], len(rollout.frames["alive"])
        for numbers in np.array_split(np.arange(count), -(-count // FRAMES_AT_ONCE)):
            inputs = self.team.inputs(take(rollout.frames, numbers))
            by_role = [net.values(net.features(inputs), inputs) for net in self.networks.values()]
            pieces.append(torch.cat(by_role, 1))
        return torch.cat(pieces).numpy(force=True)


@njit(cache=True)
def estimate_advantages(
    values: np.ndarray,
    origin: np.ndarray,
    following: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
    gamma: float,
    decay: float,
) -> np.ndarray:
    """Aₜ = δₜ + γλ·Aₜ₊₁, along each agent's own decisions. Shapes are those of `Rollout`.

    A frame in which the agent decides nothing has no advantage, which ends the sum at a time limit
    and at the rollout's edge. Its value is still used.
    """
    by_frame = np.zeros_like(values)
    advantages = np.zeros_like(rewards)
    for step in range(len(origin) - 1, -1, -1):
        for agent in range(rewards.shape[1]):
            frame = following[step, agent]
            if frame == NO_TRANSITION:
                continue
            advantage = rewards[step, agent] - values[origin[step], agent]
            if not terminated[step, agent]:
                advantage += gamma * (values[frame, agent] + decay * by_frame[frame, agent])
            advantages[step, agent] = by_frame[origin[step], agent] = advantage
    return advantages


class OnPolicy(ArrayAlgorithm):
    learner_class = PpoLearner

    def exploration(self, env_steps: int) -> float:
        """The policy's own randomness is all there is."""
        return 0.0
