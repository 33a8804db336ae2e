"""The multilayer perceptron behind every head."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from bridgezone.models.config import ModelConfig
from bridgezone.user_code import load


class Mlp(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, config: ModelConfig, role: str, *, gain: float = 1.0
    ) -> None:
        """`gain` scales the last layer's first weights. Small starts a policy near uniform."""
        super().__init__()
        widths = [inputs, *config.hidden_by_role.get(role, config.hidden), outputs]
        self.body = None
        if config.body != "mlp":
            self.body = load(config.body, "model.body")(inputs, widths[1:-1])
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

    def forward(self, features: Tensor) -> Tensor:
        x = features.flatten(0, -2)
        if self.body is not None:
            # So that its dropout, like ours, is on only while learning.
            x = self.body.train(self.training and torch.is_grad_enabled())(x)
        for layer in self.hidden:
            x = layer(x).relu_()
            # Acting and targets run without gradients, and must never see dropout.
            if self.dropout and self.training and torch.is_grad_enabled():
                x = functional.dropout(x, self.dropout)
        return self.output(x).unflatten(0, features.shape[:-1])
