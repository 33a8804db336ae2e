"""What an agent knows, as one vector: its own observation, and what its zone shares."""

import numpy as np
import torch
from torch import Tensor, nn

from bridgezone.envs.protocol import Role
from bridgezone.models import sharing
from bridgezone.models.blueprint import Blueprint
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.inputs import Inputs
from bridgezone.models.observation_encoder import ObservationEncoder
from bridgezone.models.own_parts import own_branch

OFFSET_BYTES = 2 * sharing.FLOAT_BYTES


class ZoneEncoder(nn.Module):
    """Concatenates the branches. The next linear layer then adds their projections."""

    def __init__(
        self, role: Role, blueprint: Blueprint, autoencoder: FrozenAutoencoder | None
    ) -> None:
        super().__init__()
        self.role = role.name
        self.own = ObservationEncoder(role, blueprint)
        branches = _branches(role.name, blueprint, autoencoder)
        self.branches = nn.ModuleDict(branches)
        self.width = self.own.width + sum(branch.width for branch in branches.values())
        self._as_observed = self.own.changes_nothing and not branches
        self._message_bytes = [
            OFFSET_BYTES + sum(branch.message_bytes[name] for branch in branches.values())
            for name in blueprint.role_names
        ]

    def forward(self, inputs: Inputs) -> Tensor:
        """[steps, the role's agents, width]."""
        if self._as_observed:
            return inputs.observations(self.role)
        own = self.own(inputs)
        if not self.branches:
            return own
        return torch.cat([own, *(branch(inputs) for branch in self.branches.values())], -1)

    def bytes_received(self, inputs: Inputs) -> float:
        """By all the role's agents together, in a mean step."""
        if not self.branches:
            return 0.0
        # A member's size counts for each other member. The last entry is for the rows' -1s.
        sizes = np.append(np.repeat(self._message_bytes, list(inputs.counts.values())), 0)
        members, own = inputs.frames["members"], inputs.slots[self.role]
        total = sum(sizes[members[:, slot]].sum() for slot in range(own.start, own.stop))
        return float((total - inputs.steps * sizes[own].sum()) / inputs.steps)


def _branches(
    role: str, blueprint: Blueprint, autoencoder: FrozenAutoencoder | None
) -> dict[str, sharing.Branch]:
    share = blueprint.zone.share
    if share == "learned":
        return {"learned": sharing.LearnedBranch(role, blueprint)}
    if ":" in share:
        return {"custom": own_branch(sharing.Branch, role, blueprint)}
    branches: dict[str, sharing.Branch] = {}
    if blueprint.zone.shares_raw:
        branches["raw"] = sharing.RawBranch(role, blueprint)
    if autoencoder is not None:
        summed = blueprint.model.graph.pooling == "sum"
        graph = sharing.SummedGraphBranch if summed else sharing.GraphBranch
        branches["graph"] = graph(role, blueprint, autoencoder)
    return branches
