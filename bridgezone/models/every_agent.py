"""Every agent's observation, whatever its role, as vectors of one width."""

import torch
from torch import Tensor, nn

from bridgezone.models.blueprint import Blueprint
from bridgezone.models.inputs import Inputs
from bridgezone.models.observation_encoder import ObservationEncoder


class EveryAgent(nn.Module):
    def __init__(self, blueprint: Blueprint, width: int) -> None:
        super().__init__()
        readers = [ObservationEncoder(role, blueprint) for role in blueprint.roles]
        self.readers = nn.ModuleList(readers)
        self.layers = nn.ModuleList(nn.Linear(reader.width, width) for reader in readers)

    def forward(self, inputs: Inputs) -> Tensor:
        """[steps, agents, width]: one linear layer for each role."""
        pairs = zip(self.readers, self.layers, strict=True)
        return torch.cat([layer(reader(inputs)) for reader, layer in pairs], 1)
