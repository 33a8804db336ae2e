"""What every role's network can do, and the conversions of actions that they share."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.nn import functional

from bridgezone.envs.protocol import Role
from bridgezone.models.blueprint import Blueprint
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.inputs import Inputs
from bridgezone.models.zone_encoder import ZoneEncoder

# Finite, so that it stays harmless when multiplied by a probability of zero.
ILLEGAL = -1e9


class Choice(NamedTuple):
    actions: np.ndarray
    """[steps, the role's agents], with a last axis unless Discrete. A Box's bounds map to ±1."""
    log_probs: np.ndarray | float = 0.0
    """Only on-policy learning needs these."""


class Network(nn.Module, ABC):
    """One role's policy, and whatever its algorithm learns beside it."""

    _places: Tensor

    def __init__(
        self, role: Role, blueprint: Blueprint, autoencoder: FrozenAutoencoder | None
    ) -> None:
        super().__init__()
        self.role = role
        self.encoder = ZoneEncoder(role, blueprint, autoencoder)
        space = role.action_space
        self.discrete = not isinstance(space, spaces.Box)
        self.multi_discrete = isinstance(space, spaces.MultiDiscrete)
        self.memory_width = 0
        if isinstance(space, spaces.MultiDiscrete):
            counts, options = space.nvec[:, None], np.arange(space.nvec.max())
            # An entry with fewer options is padded from one place past the last score.
            places = np.where(options < counts, counts.cumsum(0) - counts + options, -1)
            self.register_buffer("_places", torch.from_numpy(places), persistent=False)
        self.action_size = spaces.flatdim(space)
        if isinstance(space, spaces.Box):
            bounded = np.isfinite(space.low) & np.isfinite(space.high)
            low, high = np.where(bounded, space.low, -1), np.where(bounded, space.high, 1)
            self._middle, self._reach = (high + low) / 2, (high - low) / 2
            self._bounds = space.low, space.high

    @abstractmethod
    def forward(self, inputs: Inputs) -> Tensor:
        """[steps, the role's agents, …]: each action's score, or a mean and log spread."""

    @abstractmethod
    def explore(self, inputs: Inputs, amount: float, generator: np.random.Generator) -> Choice:
        """Actions to learn from. What `amount` means is up to the family."""

    def greedy(self, inputs: Inputs) -> np.ndarray:
        outputs = self.by_entry(self(inputs)).numpy(force=True)
        return outputs.argmax(-1) if self.discrete else outputs[..., : self.action_size]

    def parameter_groups(self) -> dict[str, list[nn.Parameter]]:
        """The parameters of each optimiser."""
        return {"all": list(self.parameters())}

    def for_env(self, actions: np.ndarray) -> np.ndarray:
        if self.discrete:
            return actions
        return np.clip(self._middle + self._reach * actions, *self._bounds).astype(np.float32)

    def by_entry(self, scores: Tensor) -> Tensor:
        """A MultiDiscrete's scores as […, entries, options]. Any others stay as they are."""
        if not self.multi_discrete:
            return scores
        return functional.pad(scores, (0, 1), value=ILLEGAL)[..., self._places]

    def mask_illegal(self, scores: Tensor, inputs: Inputs) -> Tensor:
        key = f"masks/{self.role.name}"
        return scores.where(inputs.stored(key), ILLEGAL) if key in inputs.frames else scores
