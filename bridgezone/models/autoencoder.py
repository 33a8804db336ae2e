"""The graph autoencoder (GAE), in the form that is trained.

"Bridging Heterogeneous Agents: A Neuro-Symbolic Knowledge Transfer Approach", section 4.3.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bridgezone.envs.protocol import ByRole
from bridgezone.graphs.proximity import graph_builder
from bridgezone.models.autoencoder_config import AutoencoderConfig
from bridgezone.models.gatv2 import Edges, FusedGATv2
from bridgezone.models.layout import Layout
from bridgezone.models.node_batches import Nodes, batches
from bridgezone.models.vectorizers import Scaling, Vectorizer

DECODER_WIDTH = 32
MEASURED_AT_ONCE = 1024


class Terms(NamedTuple):
    """The unweighted terms of Eq. 10, and the error in the data's own units."""

    kl: Tensor
    """From softmax(Gray code) to the predicted label, summed over a graph's nodes."""
    value: Tensor
    """Mean absolute error of the standardised values."""
    edge_length: Tensor
    """A graph's total over its undirected edges."""
    mae: Tensor


class Branch(nn.Module):
    """GATv2 over the graph, with skips from a node's own latent, and a head."""

    def __init__(self, latent: int, outputs: int) -> None:
        super().__init__()
        self.attend = FusedGATv2(latent, DECODER_WIDTH)
        self.skip = nn.Linear(latent, DECODER_WIDTH)
        self.hidden = nn.Linear(DECODER_WIDTH, DECODER_WIDTH)
        self.head = nn.Linear(DECODER_WIDTH + latent, outputs)

    def forward(self, latents: Tensor, edges: Edges) -> Tensor:
        mixed = (self.attend(latents, edges) + self.skip(latents)).relu()
        return self.head(torch.cat([self.hidden(mixed).relu(), latents], 1))


class GraphAutoencoder(nn.Module):
    """A three-layer MLP maps each node's vectors and code to a latent, whose first two values are a
    position. Algorithm 1 joins an observation's positions, and two branches read that graph: one
    for the nodes' labels and one for their values.
    """

    def __init__(
        self,
        config: AutoencoderConfig,
        scalings: Mapping[str, Scaling],
        vectorizer: Vectorizer,
        summaries: Mapping[str, int] = {},
    ) -> None:
        super().__init__()
        self.config, self.scalings, self.vectorizer = config, scalings, vectorizer
        self.adjacency = graph_builder(config.graph)
        channels = {role: len(mean) for role, (mean, _) in scalings.items()}
        self.layout = Layout(config, channels, summaries)
        slots, bits = self.layout.slots, self.layout.gray.shape[1]
        size = vectorizer.table.shape[1]
        # The first layer is split by input: a node's code, and the vector in each of its slots.
        self.from_code = nn.Linear(bits, config.hidden)
        self.from_vectors = nn.Parameter(torch.empty(size, slots * config.hidden))
        nn.init.normal_(self.from_vectors, std=(3 * slots * (bits + 1)) ** -0.5)
        # Adam moves every weight alike, so a long vector would shake the layer without this gain.
        self.gain = size**-0.5
        self.middle = nn.Linear(config.hidden, config.hidden)
        self.to_latent = nn.Linear(config.hidden, config.latent)
        self.label_branch = Branch(config.latent, bits)
        self.value_branch = Branch(config.latent, slots)

    def prepare(self, observations: ByRole) -> dict[str, Nodes]:
        prepared = {}
        for role, values in observations.items():
            scaling = self.scalings[role]
            rows, scales = self.vectorizer.look_up(values, scaling, self.layout.summaries[role])
            spreads = np.broadcast_to(scaling.spread, values.shape)
            by_channel = rows, scales, scaling.standardised(values), spreads
            prepared[role] = Nodes(*(self.layout.grouped(role, array) for array in by_channel))
        return prepared

    def encode(self, nodes: Nodes, numbers: np.ndarray) -> Tensor:
        """[nodes, latent], from a batch's nodes and each one's number in the layout."""
        slots = self.layout.slots
        used, places = np.unique(nodes.rows, return_inverse=True)
        projected = self._tensor(self.vectorizer.table[used] * self.gain) @ self.from_vectors
        first = functional.embedding_bag(
            self._tensor(places * slots + np.arange(slots)),
            projected.view(-1, self.config.hidden),
            per_sample_weights=self._tensor(nodes.scales),
            mode="sum",
        )
        first = first + self.from_code(self._tensor(self.layout.labels[numbers]))
        return self.to_latent(self.middle(first.relu()).relu())

    def forward(self, batch: Mapping[str, Nodes]) -> Terms:
        """Means over the batch, in which each observation is one graph."""
        nodes, numbers, latents, edges = self._graphs(batch)
        graphs, layout = sum(len(part.rows) for part in batch.values()), self.layout
        positions, ends = latents[:, :2], self._tensor(edges.edge_index())
        spans = positions.index_select(0, ends[0]) - positions.index_select(0, ends[1])
        # Bits run down the first axis, because softmax over a short last axis is slow.
        predicted = self.label_branch(latents, edges).T.contiguous().log_softmax(0)
        labels = self._tensor(layout.gray[numbers].T.copy()).log_softmax(0)
        errors = (self.value_branch(latents, edges) - self._tensor(nodes.targets)).abs()
        spreads, values = self._tensor(nodes.spreads), np.count_nonzero(nodes.spreads)
        return Terms(
            kl=functional.kl_div(predicted, labels, reduction="sum", log_target=True) / graphs,
            value=(errors * (spreads > 0)).sum() / values,
            edge_length=torch.linalg.vector_norm(spans, dim=1).sum() / (2 * graphs),
            mae=(errors.detach() * spreads).sum() / values,
        )

    @torch.no_grad()
    def measure(self, prepared: Mapping[str, Nodes]) -> Terms:
        """As `forward`, in pieces that each hold the roles in nearly the same proportions."""
        pieces = [torch.stack(self(batch)) for batch in batches(prepared, MEASURED_AT_ONCE)]
        return Terms(*torch.stack(pieces).mean(0))

    @torch.no_grad()
    def decode(self, role: str, values: np.ndarray) -> np.ndarray:
        """[M, channels] as the value branch reads them back, in their own units."""
        _, _, latents, edges = self._graphs(self.prepare({role: values}))
        filled, (mean, spread) = self.layout.filled[role], self.scalings[role]
        by_node = self.value_branch(latents, edges).numpy(force=True).reshape(-1, *filled.shape)
        return mean + spread * by_node[:, filled]

    def _graphs(self, batch: Mapping[str, Nodes]) -> tuple[Nodes, np.ndarray, Tensor, Edges]:
        """The batch's nodes in one list, with their numbers in the layout, latents and edges."""
        counts = {role: len(part.rows) for role, part in batch.items() if len(part.rows)}
        layout = self.layout
        nodes = Nodes(
            *(
                np.concatenate([array.reshape(-1, layout.slots) for array in arrays])
                for arrays in zip(*(batch[role] for role in counts), strict=True)
            )
        )
        numbers = np.concatenate(
            [np.tile(np.r_[layout.numbers[role]], count) for role, count in counts.items()]
        )
        latents = self.encode(nodes, numbers)
        # Diverged weights show in the loss. They must not pass for a fault in the graph's input.
        positions = latents[:, :2].detach().nan_to_num().numpy(force=True)
        return nodes, numbers, latents, self._join(positions, counts)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.from_vectors.device)

    def _join(self, positions: np.ndarray, counts: Mapping[str, int]) -> Edges:
        sources, degrees, first = [], [], 0
        for role, count in counts.items():
            size = self.layout.nodes[role]
            clouds = positions[first : first + count * size].reshape(count, size, 2)
            linked = self.adjacency(clouds) | np.eye(size, dtype=bool)
            destinations, places = np.divmod(np.flatnonzero(linked), size)
            sources.append(first + destinations // size * size + places)
            degrees.append(np.bincount(destinations))
            first += count * size
        starts = np.concatenate([[0], *degrees]).cumsum(dtype=np.int32)
        return Edges(starts, np.concatenate(sources, dtype=np.int32))
