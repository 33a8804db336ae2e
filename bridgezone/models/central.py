"""What critics may read in training, and no agent needs in order to act."""

from collections.abc import Mapping

import numpy as np
import torch
from gymnasium.spaces import flatdim
from torch import Tensor, nn
from torch.nn import functional

from bridgezone.models.blueprint import Blueprint
from bridgezone.models.every_agent import EveryAgent
from bridgezone.models.inputs import Inputs
from bridgezone.models.observation_encoder import ObservationEncoder
from bridgezone.models.standardiser import Standardiser

HEADS = 4
HEAD_WIDTH = 16


class StateEncoder(nn.Module):
    """One layer on the env's global state, which is in any units."""

    def __init__(self, blueprint: Blueprint, width: int) -> None:
        super().__init__()
        self.standardise = Standardiser(None, blueprint.state_size)
        self.layer = nn.Linear(blueprint.state_size, width)

    def forward(self, inputs: Inputs, agents: int) -> Tensor:
        """[steps, agents, width], the same for each agent."""
        state = self.standardise(inputs.stored("state"))
        return self.layer(state).relu()[:, None].expand(-1, agents, -1)


class OtherAgents(nn.Module):
    """Every other live agent's observation and action, and the state if there is one.

    "Multi-Agent Actor-Critic for Mixed Cooperative-Competitive Environments" concatenates them.
    A mean for each role makes the critic blind to labels and to the team's size.
    """

    def __init__(self, role: str, blueprint: Blueprint, width: int) -> None:
        super().__init__()
        self.role = role
        readers = [ObservationEncoder(each, blueprint) for each in blueprint.roles]
        self.readers = nn.ModuleList(readers)
        self.embeddings = nn.ModuleList(
            nn.Linear(reader.width + flatdim(each.action_space), width)
            for each, reader in zip(blueprint.roles, readers, strict=True)
        )
        self.state = StateEncoder(blueprint, width) if blueprint.state_size else None
        self.width = (len(readers) + bool(self.state)) * width

    def forward(self, inputs: Inputs, actions: Mapping[str, Tensor]) -> Tensor:
        agents = inputs.counts[self.role]
        parts = [self.state(inputs, agents)] if self.state else []
        for role, reader, embedding in zip(
            inputs.slots, self.readers, self.embeddings, strict=True
        ):
            present = inputs.alive[:, inputs.slots[role], None]
            each = embedding(torch.cat([reader(inputs), actions[role]], -1)).relu() * present
            total, count = each.sum(1, keepdim=True), present.sum(1, keepdim=True)
            if role == self.role:
                total, count = total - each, count - present
            parts.append((total / count.clamp_min(1)).expand(-1, agents, -1))
        return torch.cat(parts, -1)


class CoordinationAttention(nn.Module):
    """Attention over the coordination graph, and the state if there is one.

    The graph joins the members of a zone or, where no zones are formed, all live agents. After
    "Actor-Attention-Critic for Multi-Agent Reinforcement Learning".
    """

    def __init__(self, role: str, blueprint: Blueprint, features: int) -> None:
        super().__init__()
        self.role, width = role, HEADS * HEAD_WIDTH
        self.everyone = EveryAgent(blueprint, width)
        self.query, self.key_and_value = nn.Linear(features, width), nn.Linear(width, 2 * width)
        self.state = StateEncoder(blueprint, width) if blueprint.state_size else None
        self.width = (1 + bool(self.state)) * width

    def forward(self, features: Tensor, inputs: Inputs) -> Tensor:
        keys, values = self.key_and_value(self.everyone(inputs).relu()).chunk(2, -1)
        by_head = (
            x.unflatten(-1, (HEADS, HEAD_WIDTH)).transpose(1, 2)
            for x in (self.query(features), keys, values)
        )
        linked = inputs.tensor(self._graph(inputs))[:, None]
        read = functional.scaled_dot_product_attention(*by_head, attn_mask=linked)  # type: ignore[misc]
        parts = [self.state(inputs, features.shape[1])] if self.state else []
        return torch.cat([read.transpose(1, 2).flatten(2), *parts], -1)

    def _graph(self, inputs: Inputs) -> np.ndarray:
        """bool [steps, the role's agents, agents]. Each agent is linked to itself."""
        alive, own = inputs.frames["alive"], inputs.slots[self.role]
        if "members" not in inputs.frames:
            return alive[:, None] | np.eye(alive.shape[1], dtype=bool)[own]
        zones = inputs.frames["members"][..., 0]
        return zones[:, own, None] == zones[:, None]
