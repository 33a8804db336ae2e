"""A stochastic policy and a state value, for on-policy learning."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from bridgezone.envs.protocol import Role
from bridgezone.models import categorical
from bridgezone.models.blueprint import Blueprint
from bridgezone.models.central import CoordinationAttention
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.inputs import Inputs
from bridgezone.models.memory import Memory
from bridgezone.models.mlp import Mlp
from bridgezone.models.networks import Choice, Network

HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


class PolicyValueNetwork(Network):
    """Categorical or Gaussian. The actor and the critic share the zone's encoder and the GRU."""

    value_scale: Tensor

    def __init__(
        self,
        role: Role,
        blueprint: Blueprint,
        autoencoder: FrozenAutoencoder | None,
        *,
        central: bool = False,
        gru: int | None = None,
    ) -> None:
        super().__init__(role, blueprint, autoencoder)
        self.memory = Memory(role.name, self.encoder.width, gru) if gru else None
        self.memory_width = gru or 0
        width = self.encoder.width + self.memory_width
        self.actor = Mlp(width, self.action_size, blueprint.model, role.name, gain=0.01)
        self.central = CoordinationAttention(role.name, blueprint, width) if central else None
        width += self.central.width if self.central else 0
        self.critic = Mlp(width, 1, blueprint.model, role.name)
        if not self.discrete:
            self.log_spread = nn.Parameter(torch.full((self.action_size,), -0.5))
        # The returns' mean and spread. The critic works in these units, whatever the reward's.
        self.register_buffer("value_scale", torch.tensor([0.0, 1.0]))

    def forward(self, inputs: Inputs) -> Tensor:
        return self.distribution(self.features(inputs), inputs)

    def features(self, inputs: Inputs) -> Tensor:
        seen = self.encoder(inputs)
        return torch.cat([seen, self.memory(seen, inputs)], -1) if self.memory else seen

    def distribution(self, features: Tensor, inputs: Inputs) -> Tensor:
        outputs = self.actor(features)
        if self.discrete:
            return self.mask_illegal(outputs, inputs)
        return torch.cat([outputs, self.log_spread.expand_as(outputs)], -1)

    def values(self, features: Tensor, inputs: Inputs) -> Tensor:
        mean, spread = self.value_scale
        return self.scaled_values(features, inputs) * spread + mean

    def scaled_values(self, features: Tensor, inputs: Inputs) -> Tensor:
        """In the critic's own units."""
        if self.central:
            features = torch.cat([features, self.central(features, inputs)], -1)
        return self.critic(features).squeeze(-1)

    def log_prob_and_entropy(self, distribution: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        if self.discrete:
            taken, entropy = categorical.log_prob_and_entropy(self.by_entry(distribution), actions)
            return (taken.sum(-1), entropy.sum(-1)) if self.multi_discrete else (taken, entropy)
        mean, log_spread = distribution.chunk(2, -1)
        base = (log_spread + HALF_LOG_TWO_PI).sum(-1)
        squares = ((actions - mean) / log_spread.exp()).square().sum(-1)
        return -base - 0.5 * squares, base + 0.5 * self.action_size

    def explore(self, inputs: Inputs, amount: float, generator: np.random.Generator) -> Choice:
        """Samples the policy. `amount` is not used."""
        distribution = self(inputs)
        outputs = self.by_entry(distribution).numpy(force=True)
        if self.discrete:
            actions, taken = categorical.sample(outputs, generator)
            return Choice(actions, taken.sum(-1) if self.multi_discrete else taken)
        mean, log_spread = np.split(outputs, 2, -1)
        actions = mean + np.exp(log_spread) * generator.standard_normal(mean.shape, np.float32)
        log_probs, _ = self.log_prob_and_entropy(distribution, inputs.tensor(actions))
        return Choice(actions, log_probs.numpy(force=True))

    @torch.no_grad()
    def rescale_values(self, returns: Tensor, rate: float) -> None:
        """Move the critic's units toward these returns, keeping its predictions as they are.

        "Learning values across many orders of magnitude" (Pop-Art).
        """
        old_mean, old_spread = self.value_scale.clone()
        seen = torch.stack([returns.mean(), returns.std(correction=0).clamp_min(1e-2)])
        mean, spread = self.value_scale.lerp_(seen, rate)
        last = self.critic.output
        last.weight *= old_spread / spread
        last.bias.copy_((last.bias * old_spread + old_mean - mean) / spread)
