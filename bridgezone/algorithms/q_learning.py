"""DQN and Double DQN.

"Human-level control through deep reinforcement learning", and "Deep Reinforcement Learning with
Double Q-learning". Each role learns on its own, from draws of whole env steps.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from bridgezone.algorithms.algorithm import ArrayAlgorithm
from bridgezone.algorithms.learner import counted_mean
from bridgezone.algorithms.off_policy import Batch, OffPolicyLearner


class QLearner(OffPolicyLearner):
    def update_on(self, batch: Batch, update: int) -> None:
        for role in self.networks:
            self.descend(self.loss(batch, role), role)

    def loss(self, batch: Batch, role: str) -> Tensor:
        """Huber loss against r + γ·Q⁻(s′, a′). Illegal actions have no say in a′."""
        network = self.networks[role]
        with torch.no_grad():
            next_values = self.targets[role](batch.following)
            judge = network(batch.following) if self.settings.name == "ddqn" else next_values
            best = next_values.gather(-1, judge.argmax(-1, keepdim=True)).squeeze(-1)
            wanted = torch.addcmul(batch.rewards[role], batch.discounts[role], best)
        values = network(batch.now).gather(-1, batch.actions[role].unsqueeze(-1)).squeeze(-1)
        errors = functional.huber_loss(values, wanted, reduction="none")
        loss = counted_mean(errors, batch.counts[role])
        self.measure("loss/value", loss)
        return loss


class QLearning(ArrayAlgorithm):
    learner_class = QLearner

    def exploration(self, env_steps: int) -> float:
        """ε."""
        settings: Any = self.job.algorithm
        if env_steps < settings.warmup_within(self.job.steps):
            return 1.0
        fallen = env_steps / max(settings.epsilon_fraction * self.job.steps, 1)
        return max(settings.epsilon_end, 1 - fallen * (1 - settings.epsilon_end))
