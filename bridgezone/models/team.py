"""Every role's network, acting together on a batched env."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import torch

from bridgezone.envs.protocol import ByRole, View
from bridgezone.models.features import Frames, FrozenFeatures
from bridgezone.models.inputs import Inputs
from bridgezone.models.networks import Choice, Network


class Team:
    def __init__(self, networks: Mapping[str, Network], features: FrozenFeatures) -> None:
        self.networks = networks
        self.features = features
        self._device = next(next(iter(networks.values())).parameters()).device

    def inputs(self, frames: Frames) -> Inputs:
        return Inputs(frames, list(self.networks), self._device)

    @torch.no_grad()
    def greedy(
        self, view: View, roles: Sequence[str] | None = None, memory: ByRole | None = None
    ) -> ByRole:
        """Actions in the env's units, for these roles or else for all that the view has.

        Networks with a GRU replace their entries in `memory`, which is empty as an episode starts.
        """
        # A role that this env lacks has no agents.
        absent = {
            role: np.zeros((len(view.alive), 0, network.role.channels), np.float32)
            for role, network in self.networks.items()
        }
        inputs = self.inputs(self.features(replace(view, observations=absent | view.observations)))
        networks = {role: self.networks[role] for role in roles or view.observations}
        return {role: net.for_env(net.greedy(inputs)) for role, net in networks.items()}

    @torch.no_grad()
    def explore(
        self, frames: Frames, amount: float, generator: np.random.Generator
    ) -> dict[str, Choice]:
        inputs = self.inputs(frames)
        return {role: net.explore(inputs, amount, generator) for role, net in self.networks.items()}


class GreedyTeam:
    """Plays one episode in each copy of a batched env."""

    def __init__(self, team: Team) -> None:
        self.team = team
        self.memory: ByRole = {}

    def reset(self) -> None:
        self.memory = {}

    def act_batched(self, view: View) -> ByRole:
        return self.team.greedy(view, memory=self.memory)
