"""A team's action value from its agents' own.

"Value-Decomposition Networks For Cooperative Multi-Agent Learning", and "QMIX: Monotonic Value
Function Factorisation for Deep Multi-Agent Reinforcement Learning". Both divide by the team's size,
so that values keep the scale of one agent's return.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bridgezone.models.blueprint import Blueprint
from bridgezone.models.central import StateEncoder
from bridgezone.models.every_agent import EveryAgent
from bridgezone.models.inputs import Inputs

HYPERNETWORK_WIDTH = 64


class SumMixer(nn.Module):
    """VDN."""

    def __init__(self, roles: list[str]) -> None:
        super().__init__()
        self.roles = roles

    def forward(self, values: Tensor, present: Tensor, inputs: Inputs) -> Tensor:
        """[steps], from [steps, the team's agents]. `present` is 1 for those that count."""
        return (values * present).mean(1)


class MonotonicMixer(SumMixer):
    """QMIX. An agent's weights come from its observation, not its slot, so labels don't matter."""

    def __init__(self, roles: list[str], blueprint: Blueprint, width: int) -> None:
        super().__init__(roles)
        hidden = HYPERNETWORK_WIDTH
        self.everyone = EveryAgent(blueprint, hidden)
        self.state = StateEncoder(blueprint, hidden) if blueprint.state_size else None
        self.first_weights = nn.Linear(2 * hidden, width)
        self.rest = nn.Linear(hidden, 2 * width + 1)

    def forward(self, values: Tensor, present: Tensor, inputs: Inputs) -> Tensor:
        seen = self.everyone(inputs).relu() * inputs.alive[..., None]
        context = self.state(inputs, 1) if self.state else seen.mean(1, keepdim=True)
        own = torch.cat([seen[:, inputs.slots[role]] for role in self.roles], 1)
        first = self.first_weights(torch.cat([own, context.expand_as(own)], -1)).abs()
        bias, second, base = self.rest(context[:, 0]).split(first.shape[-1], -1)
        hidden = functional.elu((first * (values * present)[..., None]).mean(1) + bias)
        return (hidden * second.abs()).sum(-1) + base[:, 0]
