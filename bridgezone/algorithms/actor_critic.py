"""DDPG, TD3 and SAC, each with an optional centralised critic.

"Continuous control with deep reinforcement learning", "Addressing Function Approximation Error in
Actor-Critic Methods" and "Soft Actor-Critic Algorithms and Applications". TD3 is DDPG with twin
critics, noisy target actions and a slower actor. SAC has the twins, and adds entropy to the reward.
"""

import math
from typing import Any

import torch
from torch import Tensor

from bridgezone.algorithms.algorithm import ArrayAlgorithm
from bridgezone.algorithms.off_policy import Batch, OffPolicyLearner

# A deterministic actor that saturates its tanh stops learning, so large outputs cost a little.
SATURATION_PENALTY = 1e-3


class ActorCriticLearner(OffPolicyLearner):
    def update_on(self, batch: Batch, update: int) -> None:
        wanted = self.target_values(batch)
        delay = self.settings.actor_every if self.settings.name == "td3" else 1
        for role, network in self.networks.items():
            features = network.encoder(batch.now)
            situation = network.situation(features, batch.now, batch.actions)
            self.descend(
                self.critic_loss(batch, role, situation, wanted[role]), role, group="critic"
            )
            if update % delay == 0:
                loss = self.actor_loss(batch, role, features.detach(), situation.detach())
                self.descend(loss, role, group="actor")

    @torch.no_grad()
    def target_values(self, batch: Batch) -> dict[str, Tensor]:
        """r + γ·(min Q⁻(s′, a′) − α·log π(a′|s′)), where α is 0 unless this is SAC."""
        features = {role: target.encoder(batch.following) for role, target in self.targets.items()}
        actions, bonuses = {}, {}
        for role in self.networks:
            actions[role], bonuses[role] = self._next_action(batch, role, features[role])
        wanted = {}
        for role, target in self.targets.items():
            situation = target.situation(features[role], batch.following, actions)
            value = target.action_values(situation, actions[role]).amin(0) + bonuses[role]
            wanted[role] = torch.addcmul(batch.rewards[role], batch.discounts[role], value)
        return wanted

    def critic_loss(self, batch: Batch, role: str, situation: Tensor, wanted: Tensor) -> Tensor:
        values = self.networks[role].action_values(situation, batch.actions[role])
        loss = batch.counts[role].huber(values, wanted.expand_as(values))
        self.measure(loss, "loss/value")
        return loss

    def actor_loss(self, batch: Batch, role: str, features: Tensor, situation: Tensor) -> Tensor:
        """The agent's own action is drawn afresh. The other agents' stay as they were replayed."""
        network, counts = self.networks[role], batch.counts[role]
        if not network.stochastic:
            outputs = network.actor(features)
            value = network.action_values(situation, outputs.tanh(), critics=1, frozen=True)[0]
            loss = counts.mean(SATURATION_PENALTY * outputs.square().mean(-1) - value)
            self.measure(loss, "loss/policy")
            return loss

        actions, log_probs = network.sample(features, batch.share.noise)
        temperature = network.log_temperature.detach().exp()
        value = network.action_values(situation, actions, frozen=True).amin(0)
        loss = counts.mean(temperature * log_probs - value)
        surplus = -log_probs.detach() - self.settings.target_entropy * network.action_size
        self.measure(loss, "loss/policy")
        self.measure(temperature / max(1, self.learners), "policy/temperature")
        return loss + network.log_temperature * counts.mean(surplus)

    def _next_action(
        self, batch: Batch, role: str, features: Tensor
    ) -> tuple[Tensor, Tensor | float]:
        network = self.networks[role]
        if network.stochastic:
            actions, log_probs = network.sample(network.encoder(batch.following), batch.share.noise)
            return actions, -network.log_temperature.exp() * log_probs
        actions = self.targets[role].actor(features).tanh()
        if self.settings.name == "td3":
            noise = batch.share.noise(actions).clamp(-2.5, 2.5) * self.settings.target_noise
            actions = (actions + noise).clamp(-1, 1)
        return actions, 0.0


class ActorCritic(ArrayAlgorithm):
    learner_class = ActorCriticLearner

    def exploration(self, env_steps: int) -> float:
        """The noise's spread."""
        settings: Any = self.job.algorithm
        return math.inf if env_steps < settings.warmup_within(self.job.steps) else settings.noise
