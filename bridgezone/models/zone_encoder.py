"""What an agent knows, as one vector: its own observation, and what its zone shares."""

from typing import Any

import torch
from torch import Tensor, nn

from bridgezone.envs.protocol import Role
from bridgezone.models.blueprint import Blueprint
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.hypergraph_encoder import HypergraphEncoder
from bridgezone.models.inputs import Inputs
from bridgezone.models.observation_encoder import ObservationEncoder


class RolePool(nn.Module):
    """For each role, the mean of what its members in the zone send, given where they are.

    A mean ignores order and number: relabelling changes nothing, and the team may grow.
    """

    def __init__(self, role: str, message: int, roles: int, *, bridged: bool) -> None:
        super().__init__()
        self.role, self.bridged = role, bridged
        self.offset = nn.Linear(2, message, bias=False)
        self.roles, self.width = roles, roles * message

    def forward(self, sent: Tensor, inputs: Inputs) -> Tensor:
        """[steps, agents, message] to [steps, the role's agents, roles × message]."""
        messages = inputs.messages(self.role, bridged=self.bridged)
        read = sent.flatten(0, 1).index_select(0, messages.senders) + self.offset(messages.offsets)
        receivers = inputs.counts[self.role]
        inboxes = sent.new_zeros(inputs.steps * receivers * self.roles, sent.shape[-1])
        inboxes.index_add_(0, messages.inboxes, torch.relu(read) * messages.shares)
        return inboxes.view(inputs.steps, receivers, self.width)


class RawBranch(nn.Module):
    """The other members' raw observations."""

    def __init__(self, role: str, blueprint: Blueprint) -> None:
        super().__init__()
        message = blueprint.model.message
        self.readers = nn.ModuleList(ObservationEncoder(r, blueprint) for r in blueprint.roles)
        widths: list[Any] = [reader.width for reader in self.readers]
        self.senders = nn.ModuleList(nn.Linear(width, message) for width in widths)
        self.pool = RolePool(role, message, len(blueprint.roles), bridged=False)
        self.width = self.pool.width

    def forward(self, inputs: Inputs) -> Tensor:
        pairs = zip(self.readers, self.senders, strict=True)
        sent = torch.cat([sender(reader(inputs)) for reader, sender in pairs], 1)
        return self.pool(sent, inputs)


class GraphBranch(nn.Module):
    """The agent's own nodes, kept apart from those of each role that bridges join to it."""

    def __init__(self, role: str, blueprint: Blueprint, autoencoder: FrozenAutoencoder) -> None:
        super().__init__()
        self.role = role
        self.hypergraph = HypergraphEncoder(blueprint.model.graph, autoencoder)
        self.sender = nn.Linear(self.hypergraph.width, blueprint.model.message)
        self.pool = RolePool(role, blueprint.model.message, len(blueprint.roles), bridged=True)
        self.width = self.hypergraph.width + self.pool.width

    def forward(self, inputs: Inputs) -> Tensor:
        pooled = self.hypergraph(inputs)
        own = pooled[:, inputs.slots[self.role]]
        return torch.cat([own, self.pool(self.sender(pooled), inputs)], -1)


class SummedGraphBranch(nn.Module):
    """The paper's readout: one sum over every node in the agent's part of the hypergraph."""

    def __init__(self, role: str, blueprint: Blueprint, autoencoder: FrozenAutoencoder) -> None:
        super().__init__()
        self.role = role
        self.hypergraph = HypergraphEncoder(blueprint.model.graph, autoencoder)
        self.width = self.hypergraph.width

    def forward(self, inputs: Inputs) -> Tensor:
        pooled = self.hypergraph(inputs)
        own = pooled[:, inputs.slots[self.role]]
        messages = inputs.messages(self.role, bridged=True)
        others = pooled.flatten(0, 1).index_select(0, messages.senders)
        receivers = messages.inboxes // len(inputs.counts)
        return own.flatten(0, 1).index_add(0, receivers, others).view_as(own)


class ZoneEncoder(nn.Module):
    """Concatenates the branches. The next linear layer then adds their projections."""

    def __init__(
        self, role: Role, blueprint: Blueprint, autoencoder: FrozenAutoencoder | None
    ) -> None:
        super().__init__()
        self.own = ObservationEncoder(role, blueprint)
        branches: dict[str, RawBranch | GraphBranch | SummedGraphBranch] = {}
        if blueprint.zone.shares_raw:
            branches["raw"] = RawBranch(role.name, blueprint)
        if autoencoder is not None:
            branch = SummedGraphBranch if blueprint.model.graph.pooling == "sum" else GraphBranch
            branches["graph"] = branch(role.name, blueprint, autoencoder)
        self.branches = nn.ModuleDict(branches)
        self.width = self.own.width + sum(branch.width for branch in branches.values())

    def forward(self, inputs: Inputs) -> Tensor:
        """[steps, the role's agents, width]."""
        own = self.own(inputs)
        if not self.branches:
            return own
        return torch.cat([own, *(branch(inputs) for branch in self.branches.values())], -1)
