"""Action values, explored ε-greedily."""

import numpy as np
from torch import Tensor

from bridgezone.envs.protocol import Role
from bridgezone.models.blueprint import Blueprint
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.inputs import Inputs
from bridgezone.models.mlp import Mlp
from bridgezone.models.networks import Choice, Network


class QNetwork(Network):
    def __init__(
        self, role: Role, blueprint: Blueprint, autoencoder: FrozenAutoencoder | None
    ) -> None:
        super().__init__(role, blueprint, autoencoder)
        self.head = Mlp(self.encoder.width, self.action_size, blueprint.model, role.name)

    def forward(self, inputs: Inputs) -> Tensor:
        return self.mask_illegal(self.head(self.encoder(inputs)), inputs)

    def explore(self, inputs: Inputs, amount: float, generator: np.random.Generator) -> Choice:
        """`amount` is ε, the chance of a random legal action."""
        draws = generator.random(
            (inputs.steps, inputs.counts[self.role.name], self.action_size + 1)
        )
        legal = inputs.legal(self.role.name)
        random = (draws[..., 1:] if legal is None else draws[..., 1:] + legal).argmax(-1)
        explores = draws[..., 0] < amount
        return Choice(random if explores.all() else np.where(explores, random, self.greedy(inputs)))
