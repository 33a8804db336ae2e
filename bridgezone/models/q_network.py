"""Action values, explored ε-greedily."""

import numpy as np
import torch
from torch import Tensor

from bridgezone.envs.protocol import Role
from bridgezone.models.blueprint import Blueprint
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.inputs import Inputs
from bridgezone.models.mixers import MonotonicMixer, SumMixer
from bridgezone.models.mlp import Mlp
from bridgezone.models.networks import Choice, Network


class QNetwork(Network):
    """A MultiDiscrete action's value is the mean of its entries' values, so each is chosen alone.

    That is "Action Branching Architectures for Deep Reinforcement Learning".
    """

    def __init__(
        self,
        role: Role,
        blueprint: Blueprint,
        autoencoder: FrozenAutoencoder | None,
        *,
        mixer: str | None = None,
        mixer_width: int = 0,
    ) -> None:
        """A team's mixer, "vdn" or "qmix", is kept by its first role."""
        super().__init__(role, blueprint, autoencoder)
        self.head = Mlp(self.encoder.width, self.action_size, blueprint.model, role.name)
        self.mixer: SumMixer | None = None
        if mixer and (mates := blueprint.teammates(role.name))[0] == role.name:
            monotonic = mixer == "qmix"
            self.mixer = (
                MonotonicMixer(mates, blueprint, mixer_width) if monotonic else SumMixer(mates)
            )

    def forward(self, inputs: Inputs) -> Tensor:
        return self.mask_illegal(self.head.forward(self.encoder.forward(inputs)), inputs)

    def value_of(self, scores: Tensor, actions: Tensor) -> Tensor:
        """[steps, the role's agents], from `forward`'s scores."""
        return self._joined(self.by_entry(scores).gather(-1, actions.unsqueeze(-1)).squeeze(-1))

    def best_value(self, scores: Tensor) -> Tensor:
        return self._joined(self.by_entry(scores).amax(-1))

    def _joined(self, values: Tensor) -> Tensor:
        return values.mean(-1) if self.multi_discrete else values

    def explore(self, inputs: Inputs, amount: float, generator: np.random.Generator) -> Choice:
        """`amount` is ε, the chance of a random legal action."""
        draws = generator.random(
            (inputs.steps, inputs.counts[self.role.name], self.action_size + 1)
        )
        legal = inputs.legal(self.role.name)
        explores = draws[..., 0] < amount
        explorers = np.count_nonzero(explores)
        if not explorers:
            return Choice(self.greedy(inputs))
        ranks = draws[..., 1:] if legal is None else draws[..., 1:] + legal
        if self.multi_discrete:
            ranks, explores = self.by_entry(torch.from_numpy(ranks)).numpy(), explores[..., None]
        random = ranks.argmax(-1)
        if explorers == explores.size:
            return Choice(random)
        return Choice(np.where(explores, random, self.greedy(inputs)))
