"""PPO and MAPPO, for any action space.

"Proximal Policy Optimization Algorithms", with the advantages of "High-Dimensional Continuous
Control Using Generalized Advantage Estimation". MAPPO differs only in its network's critic.
"""

from collections.abc import Iterator

import numpy as np
import torch
from numba import njit
from torch import Tensor

from bridgezone.algorithms.algorithm import ArrayAlgorithm
from bridgezone.algorithms.epochs import Epoch, Piece, steps_at_once
from bridgezone.algorithms.learner import ArrayLearner
from bridgezone.algorithms.minibatch import Counted
from bridgezone.algorithms.ppo_objective import MEASURES, Objective, Targets
from bridgezone.algorithms.rollout import NO_TRANSITION, Rollout
from bridgezone.models.features import take
from bridgezone.models.inputs import Inputs

VALUE_SCALE_RATE = 0.1
FRAMES_AT_ONCE = 2048


class PpoLearner(ArrayLearner):
    def run_updates(
        self, rollout: Rollout, round_index: int, generator: np.random.Generator
    ) -> None:
        settings, targets = self.settings, self.targets(rollout, round_index)
        made = (rollout.following != NO_TRANSITION).astype(np.float32)
        device, gru_steps = self.team.device, settings.gru_steps if settings.gru else None
        for _ in range(settings.epochs):
            epoch = Epoch(rollout, self.team, gru_steps, generator)
            order, counts = torch.as_tensor(epoch.steps, device=device), made.take(epoch.steps, 0)
            shuffled = {
                role: Targets(*(x.index_select(0, order) for x in whole))
                for role, whole in targets.items()
            }
            for rows, share, pieces in epoch.minibatches(settings.minibatches, self.learners):
                for role, whole in shuffled.items():
                    counted = share.counted(counts[rows, pieces[0].inputs.slots[role]], device)
                    self.descend(self._losses(role, pieces, whole, counted), role)

    def _losses(
        self, role: str, pieces: list[Piece], whole: Targets, counted: Counted
    ) -> Iterator[Tensor]:
        """They add up to the minibatch's loss."""
        masks = counted.mask.split_with_sizes([piece.inputs.steps for piece in pieces])
        for (inputs, rows), mask in zip(pieces, masks, strict=True):
            part = Targets(*(x[rows] for x in whole))
            yield self.loss(role, inputs, part, counted._replace(mask=mask), len(pieces))

    def loss(
        self, role: str, inputs: Inputs, targets: Targets, counts: Counted, pieces: int = 1
    ) -> Tensor:
        network = self.networks[role]
        features = network.features(inputs)
        distribution = network.distribution(features, inputs)
        log_probs, entropies = network.log_prob_and_entropy(distribution, targets.actions)
        values = network.scaled_values(features, inputs)
        loss, terms = Objective.apply(log_probs, entropies, values, targets, counts, self.settings)
        self.measure(terms if pieces == 1 else terms * pieces, *MEASURES)
        return loss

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
            mean, spread = self.networks[role].value_scale.tolist()
            seen = advantages[:, slots][counts]
            standardised = (advantages[:, slots] - seen.mean()) / (seen.std() + 1e-8)
            columns = (
                rollout.actions[role],
                rollout.log_probs[:, slots],
                standardised,
                (returns[:, slots] - mean) / spread,
            )
            # A copy, since a remote runner's arrays arrive read-only.
            targets[role] = Targets(*(inputs.tensor(column.copy()) for column in columns))
        return targets

    def _values(self, rollout: Rollout) -> np.ndarray:
        """[frames, agents], worked out in pieces that fit the cache."""
        pieces, count = [], len(rollout.frames["alive"])
        at_once = min(FRAMES_AT_ONCE, steps_at_once(rollout.frames, self.team))
        for numbers in np.array_split(np.arange(count), -(-count // at_once)):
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
