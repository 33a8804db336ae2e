"""The multilayer perceptron behind every head."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from bridgezone.models.config import ModelConfig
from bridgezone.models.dense import Dense
from bridgezone.models.own_parts import own_body


class Mlp(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, config: ModelConfig, role: str, *, gain: float = 1.0
    ) -> None:
        """`gain` scales the last layer's first weights. Small starts a policy near uniform."""
        super().__init__()
        widths = [inputs, *config.hidden_by_role.get(role, config.hidden), outputs]
        self.body = None
        if config.body != "mlp":
            self.body = own_body(config.body, inputs, widths[1:-1])
            widths = widths[-2:]
        layers = [nn.Linear(*pair) for pair in pairwise(widths)]
        if config.orthogonal:
            for layer in layers:
                nn.init.orthogonal_(layer.weight, math.sqrt(2))
                nn.init.zeros_(layer.bias)
        with torch.no_grad():
            layers[-1].weight.mul_(gain)
            layers[-1].bias.mul_(gain)
        self.hidden, self.output = nn.ModuleList(layers[:-1]), layers[-1]
        self.dropout = config.dropout
        self._whole, self._each = Dense.of(*layers), [Dense.of(layer) for layer in layers]

    def forward(self, x: Tensor, *, frozen: bool = False) -> Tensor:
        """With `frozen`, only the input's gradient is wanted."""
        # Acting and targets run without gradients, and must never see dropout.
        learning = self.training and torch.is_grad_enabled()
        if self.body is not None:
            x = self.body.train(learning)(x.flatten(0, -2)).unflatten(0, x.shape[:-1])
        elif self.dropout and learning:
            for layer in self._each[:-1]:
                x = functional.dropout(layer(x, frozen=frozen).relu(), self.dropout)
            return self._each[-1](x, frozen=frozen)
        return self._whole(x, frozen=frozen)
