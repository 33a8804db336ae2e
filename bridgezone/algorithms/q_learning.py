"""DQN, Double DQN, VDN and QMIX.

"Human-level control through deep reinforcement learning", and "Deep Reinforcement Learning with
Double Q-learning". Each role learns on its own from draws of whole env steps, unless a mixer joins
its team's values into one.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from bridgezone.algorithms.algorithm import ArrayAlgorithm
from bridgezone.algorithms.minibatch import Counted
from bridgezone.algorithms.off_policy import Batch, OffPolicyLearner


class QLearner(OffPolicyLearner):
    def update_on(self, batch: Batch, update: int) -> None:
        for role, network in self.networks.items():
            if not self.settings.mixes:
                self.descend(self.loss(batch, role), role)
            elif network.mixer is not None:
                self.descend(self.team_loss(batch, role), *network.mixer.roles)

    def loss(self, batch: Batch, role: str) -> Tensor:
        """Against r + γ·Q⁻(s′, a′)."""
        best = self._next_values(batch, role)
        wanted = torch.addcmul(batch.rewards[role], batch.discounts[role], best)
        return self._huber(self._values(batch, role), wanted, batch.counts[role])

    def team_loss(self, batch: Batch, keeper: str) -> Tensor:
        """The same for the mixed values, and the team's mean reward. `keeper` holds the mixer."""
        mixer, now, following = self.networks[keeper].mixer, batch.now, batch.following
        slots = [now.slots[role] for role in mixer.roles]
        acted, rewards, discounts, values, best = (
            torch.cat([column(role) for role in mixer.roles], 1)
            for column in (
                lambda role: batch.counts[role].mask,
                batch.rewards.__getitem__,
                batch.discounts.__getitem__,
                lambda role: self._values(batch, role),
                lambda role: self._next_values(batch, role),
            )
        )
        with torch.no_grad():
            joined = torch.cat([following.alive[:, x] > now.alive[:, x] for x in slots], 1)
            going_on = torch.maximum(acted * (discounts > 0), joined)
            future = self.targets[keeper].mixer(best, going_on, following) * going_on.amax(1)
            wanted = (rewards * acted).mean(1) + self.settings.gamma * future
        counted = batch.share.counted(
            np.hstack([batch.made[:, x] for x in slots]).max(1), now.device
        )
        return self._huber(mixer(values, acted, now), wanted, counted)

    def _values(self, batch: Batch, role: str) -> Tensor:
        network = self.networks[role]
        return network.value_of(network.forward(batch.now), batch.actions[role])

    @torch.no_grad()
    def _next_values(self, batch: Batch, role: str) -> Tensor:
        """Q⁻(s′, a′). Illegal actions have no say in a′."""
        network, scores = self.networks[role], self.targets[role].forward(batch.following)
        if self.settings.name == "dqn":
            return network.best_value(scores)
        return network.value_of(scores, network.by_entry(network(batch.following)).argmax(-1))

    def _huber(self, values: Tensor, wanted: Tensor, counted: Counted) -> Tensor:
        loss = counted.huber(values, wanted)
        self.measure(loss, "loss/value")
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
