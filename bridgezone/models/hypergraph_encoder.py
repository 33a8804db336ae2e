"""GATv2 over the hypergraph's 2-section.

"Bridging Heterogeneous Agents", section 4.6, with the layers of "How Attentive are Graph Attention
Networks?". Messages follow the edges only, so nothing crosses between unbridged agents.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bridgezone.models.config import GraphEncoderConfig
from bridgezone.models.dense import Dense
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.gatv2 import Edges, FusedGATv2
from bridgezone.models.inputs import Inputs

EDGE_FEATURES = 2


class HypergraphEncoder(nn.Module):
    def __init__(self, config: GraphEncoderConfig, autoencoder: FrozenAutoencoder) -> None:
        super().__init__()
        self.config = config
        self.nodes = dict(autoencoder.nodes)
        self.codes = {role: 2 * autoencoder.codes(role) - 1 for role in self.nodes}
        self._team_codes: dict[tuple[Any, ...], Tensor] = {}
        bits = next(iter(self.codes.values())).shape[1]
        width = autoencoder.config.latent + (bits if config.codes else 0)
        self.layers, self.skips = nn.ModuleList(), nn.ModuleList()
        for depth, head_width in enumerate(config.widths, 1):
            heads = 1 if depth == len(config.widths) else config.heads
            output = heads * head_width
            self.layers.append(FusedGATv2(width, head_width, heads, edge_dim=EDGE_FEATURES))
            if config.residual:
                self.skips.append(nn.Identity() if width == output else nn.Linear(width, output))
            width = output
        self.width = width
        self._skips = [Dense.of(x) if isinstance(x, nn.Linear) else x for x in self.skips]
        # In a plain mean, the few nodes that matter are lost among the rest, and learning crawls.
        self.node_weights = nn.ParameterList(
            torch.randn(nodes, width) / math.sqrt(nodes)
            for nodes in (self.nodes.values() if config.pooling == "agent" else ())
        )

    def forward(self, inputs: Inputs) -> Tensor:
        """[steps, agents, width]: the sum of each agent's nodes, weighted by channel or plain."""
        x = self.node_features(inputs)
        edges = inputs.edges(self.nodes)
        for depth in range(len(self.layers)):
            x = self._layer(depth, x, edges)

        counts = inputs.counts
        by_role = x.view(inputs.steps, -1, self.width).split(
            [count * self.nodes[role] for role, count in counts.items()], dim=1
        )
        pooled = []
        for index, (role, count) in enumerate(counts.items()):
            nodes = by_role[index].view(inputs.steps, count, self.nodes[role], self.width)
            pooled.append((nodes * self.node_weights[index] if self.node_weights else nodes).sum(2))
        return torch.cat(pooled, 1)

    @torch.no_grad()
    def attention(self, inputs: Inputs) -> np.ndarray:
        """[layers, edges] of `inputs.edges`: the mean over heads. Those into a node sum to 1."""
        x = self.node_features(inputs)
        edges, weights = inputs.edges(self.nodes), []
        layers: list[Any] = list(self.layers)
        for depth, layer in enumerate(layers):
            weights.append(layer.attention(x, edges).mean(1))
            x = self._layer(depth, x, edges)
        return torch.stack(weights).numpy(force=True)

    def _layer(self, depth: int, x: Tensor, edges: Edges) -> Tensor:
        update = self.layers[depth](x, edges)
        if self.config.residual:
            update += self._skips[depth](x)
        return update.relu_()

    def node_features(self, inputs: Inputs) -> Tensor:
        features = inputs.stored("latents")
        if self.config.codes:
            team = (inputs.device, *inputs.counts.items())
            if team not in self._team_codes:
                codes = [np.tile(self.codes[role], (n, 1)) for role, n in inputs.counts.items()]
                self._team_codes[team] = inputs.tensor(np.concatenate(codes))
            features = torch.cat([features, self._team_codes[team].expand(inputs.steps, -1, -1)], 2)
        return features.flatten(0, 1)
