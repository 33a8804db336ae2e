"""A bounded continuous actor and its action-value critics, for off-policy learning."""

import math
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bridgezone.envs.protocol import Role
from bridgezone.models.blueprint import Blueprint
from bridgezone.models.central import OtherAgents
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.inputs import Inputs
from bridgezone.models.mlp import Mlp
from bridgezone.models.networks import Choice, Network
from bridgezone.models.policy_value_network import HALF_LOG_TWO_PI

LOG_SPREAD_RANGE = (-5.0, 2.0)


class ActorCriticNetwork(Network):
    """The critics' loss trains the zone's encoder. The actor only reads it."""

    def __init__(
        self,
        role: Role,
        blueprint: Blueprint,
        autoencoder: FrozenAutoencoder | None,
        *,
        critics: int,
        central: bool,
        temperature: float | None,
    ) -> None:
        """With a `temperature` the actor is a squashed Gaussian. Without, it is deterministic."""
        super().__init__(role, blueprint, autoencoder)
        model, width = blueprint.model, self.encoder.width
        self.stochastic = temperature is not None
        outputs = self.action_size * (2 if self.stochastic else 1)
        self.actor = Mlp(width, outputs, model, role.name, gain=0.1)
        self.others = OtherAgents(role.name, blueprint, model.hidden[0] // 2) if central else None
        critic_inputs = width + self.action_size + (self.others.width if self.others else 0)
        self.critics = nn.ModuleList(
            Mlp(critic_inputs, 1, model, role.name) for _ in range(critics)
        )
        if temperature is not None:
            self.log_temperature = nn.Parameter(torch.tensor(math.log(temperature)))

    def forward(self, inputs: Inputs) -> Tensor:
        """Before squashing."""
        return self.actor(self.encoder(inputs))

    def greedy(self, inputs: Inputs) -> np.ndarray:
        return np.tanh(super().greedy(inputs))

    def explore(self, inputs: Inputs, amount: float, generator: np.random.Generator) -> Choice:
        """`amount` is the spread of a deterministic actor's noise. If infinite, act at random."""
        shape = (inputs.steps, inputs.counts[self.role.name], self.action_size)
        if math.isinf(amount):
            return Choice(2 * generator.random(shape, np.float32) - 1)
        noise = generator.standard_normal(shape, np.float32)
        if not self.stochastic:
            return Choice(np.clip(self.greedy(inputs) + amount * noise, -1, 1))
        mean, log_spread = self.gaussian(self(inputs))
        return Choice(torch.tanh(mean + log_spread.exp() * inputs.tensor(noise)).numpy(force=True))

    def gaussian(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_spread = outputs.chunk(2, -1)
        return mean, log_spread.clamp(*LOG_SPREAD_RANGE)

    def sample(self, features: Tensor, draw: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        """Reparameterised actions and their log densities. `draw` is as `torch.randn_like`."""
        mean, log_spread = self.gaussian(self.actor(features))
        noise = draw(mean)
        raw = torch.addcmul(mean, log_spread.exp(), noise)
        # log(1 - tanh²), in a form that stays finite where tanh saturates.
        log_slope = 2 * (math.log(2) - raw - functional.softplus(-2 * raw))
        log_density = -0.5 * noise.square() - HALF_LOG_TWO_PI - log_spread - log_slope
        return torch.tanh(raw), log_density.sum(-1)

    def situation(self, features: Tensor, inputs: Inputs, actions: Mapping[str, Tensor]) -> Tensor:
        """All that the critics see but the agent's own action."""
        if self.others is None:
            return features
        return torch.cat([features, self.others(inputs, actions)], -1)

    def action_values(
        self, situation: Tensor, actions: Tensor, critics: int = 2, *, frozen: bool = False
    ) -> Tensor:
        """[critics, steps, the role's agents], from the first so many critics."""
        x = torch.cat([situation, actions], -1)
        return torch.stack(
            [critic(x, frozen=frozen) for critic in list(self.critics)[:critics]]
        ).squeeze(-1)

    def parameter_groups(self) -> dict[str, list[nn.Parameter]]:
        groups: dict[str, list[nn.Parameter]] = {"actor": [], "critic": []}
        for name, parameter in self.named_parameters():
            acts = name.startswith(("actor.", "log_temperature"))
            groups["actor" if acts else "critic"].append(parameter)
        return groups
