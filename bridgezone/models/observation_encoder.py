"""One role's observations as vectors that a network can read."""

from torch import Tensor, nn

from bridgezone.envs.protocol import Role
from bridgezone.models.blueprint import Blueprint
from bridgezone.models.inputs import Inputs
from bridgezone.models.standardiser import Standardiser


class ObservationEncoder(nn.Module):
    def __init__(self, role: Role, blueprint: Blueprint) -> None:
        super().__init__()
        self.role, self.width = role.name, role.channels
        self.standardise = (
            Standardiser(role.name, role.channels) if blueprint.model.standardise else nn.Identity()
        )

    def forward(self, inputs: Inputs) -> Tensor:
        """[steps, the role's agents, width]."""
        return self.standardise(inputs.observations(self.role))
