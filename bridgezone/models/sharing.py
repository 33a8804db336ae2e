"""The ways of sharing. Each is a branch that turns what a zone sends into one vector an agent."""

import math

import torch
from torch import Tensor, nn

from bridgezone.models.blueprint import Blueprint
from bridgezone.models.every_agent import EveryAgent
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.hypergraph_encoder import HypergraphEncoder
from bridgezone.models.inputs import Inputs

FLOAT_BYTES = 4
KEY_WIDTH = 16


class Branch(nn.Module):
    """`forward(inputs)` gives [steps, the role's agents, width]."""

    width: int
    message_bytes: dict[str, int]
    """By the sender's role: what it must send to each agent that reads it, beside its offset."""

    def __init__(self, role: str, blueprint: Blueprint) -> None:
        super().__init__()
        self.role = role


class RolePool(nn.Module):
    """For each role, the mean of what its members in the zone send, given where they are.

    A mean ignores order and number: relabelling changes nothing, and the team may grow.
    """

    def __init__(self, role: str, message: int, roles: int, *, bridged: bool = False) -> None:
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


class RawBranch(Branch):
    """The other members' raw observations."""

    def __init__(self, role: str, blueprint: Blueprint) -> None:
        super().__init__(role, blueprint)
        self.everyone = EveryAgent(blueprint, blueprint.model.message)
        self.pool = RolePool(role, blueprint.model.message, len(blueprint.roles))
        self.width = self.pool.width
        self.message_bytes = {
            each.name: sum(
                part.size * (FLOAT_BYTES if part.kind == "numbers" else 1) for part, _ in each.spans
            )
            for each in blueprint.roles
        }

    def forward(self, inputs: Inputs) -> Tensor:
        return self.pool(self.everyone(inputs), inputs)


class LearnedBranch(Branch):
    """Messages learned end to end: "TarMAC: Targeted Multi-Agent Communication", with one round.

    Each other member sends a key and a value. The receiver weighs the values by its query.
    """

    def __init__(self, role: str, blueprint: Blueprint) -> None:
        super().__init__(role, blueprint)
        self.width, hidden = blueprint.model.message, blueprint.model.hidden[0]
        self.everyone = EveryAgent(blueprint, hidden)
        self.message = nn.Linear(hidden, KEY_WIDTH + self.width)
        self.offset = nn.Linear(2, KEY_WIDTH + self.width, bias=False)
        self.query = nn.Linear(hidden, KEY_WIDTH)
        size = FLOAT_BYTES * (KEY_WIDTH + self.width)
        self.message_bytes = dict.fromkeys(blueprint.role_names, size)

    def forward(self, inputs: Inputs) -> Tensor:
        seen, messages = self.everyone(inputs).relu(), inputs.messages(self.role)
        received = self.message(seen).flatten(0, 1).index_select(0, messages.senders)
        keys, values = (received + self.offset(messages.offsets)).split([KEY_WIDTH, self.width], 1)
        queries = self.query(seen[:, inputs.slots[self.role]]).flatten(0, 1)
        scores = (queries.index_select(0, messages.receivers) * keys).sum(1) / math.sqrt(KEY_WIDTH)
        weights = softmax_within(scores, messages.receivers, len(queries))
        inboxes = seen.new_zeros(len(queries), self.width)
        inboxes.index_add_(0, messages.receivers, values * weights[:, None])
        return inboxes.view(inputs.steps, inputs.counts[self.role], self.width)


def softmax_within(scores: Tensor, groups: Tensor, count: int) -> Tensor:
    """Over the scores of each of `count` groups. PyG has this, but takes seconds to import."""
    zeros = scores.new_zeros(count)
    highest = zeros.scatter_reduce(0, groups, scores.detach(), "amax", include_self=False)
    odds = (scores - highest.index_select(0, groups)).exp()
    return odds / (zeros.scatter_add(0, groups, odds) + 1e-16).index_select(0, groups)


class SummedGraphBranch(Branch):
    """The paper's readout: one sum over every node in the agent's part of the hypergraph."""

    def __init__(self, role: str, blueprint: Blueprint, autoencoder: FrozenAutoencoder) -> None:
        super().__init__(role, blueprint)
        self.hypergraph = HypergraphEncoder(blueprint.model.graph, autoencoder)
        self.width = self.hypergraph.width
        # Edges and bridges follow from the latents, so they need not be sent.
        node = FLOAT_BYTES * autoencoder.config.latent
        self.message_bytes = {name: node * nodes for name, nodes in autoencoder.nodes.items()}

    def pooled(self, inputs: Inputs) -> Tensor:
        """[steps, agents, width]."""
        if not inputs.pieces:
            return self.hypergraph(inputs)
        return torch.cat([self.hypergraph(piece) for piece in inputs.pieces])

    def forward(self, inputs: Inputs) -> Tensor:
        pooled = self.pooled(inputs)
        own = pooled[:, inputs.slots[self.role]]
        messages = inputs.messages(self.role, bridged=True)
        others = pooled.flatten(0, 1).index_select(0, messages.senders)
        return own.flatten(0, 1).index_add(0, messages.receivers, others).view_as(own)


class GraphBranch(SummedGraphBranch):
    """The agent's own nodes, kept apart from those of each role that bridges join to it."""

    def __init__(self, role: str, blueprint: Blueprint, autoencoder: FrozenAutoencoder) -> None:
        super().__init__(role, blueprint, autoencoder)
        self.sender = nn.Linear(self.hypergraph.width, blueprint.model.message)
        self.pool = RolePool(role, blueprint.model.message, len(blueprint.roles), bridged=True)
        self.width += self.pool.width

    def forward(self, inputs: Inputs) -> Tensor:
        pooled = self.pooled(inputs)
        own = pooled[:, inputs.slots[self.role]]
        return torch.cat([own, self.pool(self.sender(pooled), inputs)], -1)
