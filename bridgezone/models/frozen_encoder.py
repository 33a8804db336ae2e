"""The autoencoder's encoder, compiled for use on every env step.

A library's matrix product rounds a row according to the batch around it. These loops don't, so a
node's latent is the same, bit for bit, whatever is encoded with it or before it.
"""

import numpy as np
from numba import njit
from numpy import ndarray
from torch import Tensor

from bridgezone.models.autoencoder import GraphAutoencoder
from bridgezone.models.lanes import (
    LANES,
    load,
    load_like,
    quadruple_zeros,
    slopes,
    store,
    total,
    widest_dividing,
    zeros,
)
from bridgezone.models.memo import GrowingTable

BLOCK = 4 * LANES
WHOLE_BLOCK = widest_dividing(BLOCK)


class FrozenEncoder:
    """A copy of the weights, with the hidden width padded by zeros to whole blocks."""

    def __init__(self, model: GraphAutoencoder) -> None:
        self._layout, self._scalings, self._vectorizer = (
            model.layout,
            model.scalings,
            model.vectorizer,
        )
        hidden, slots = model.config.hidden, model.layout.slots

        def padded(weights: Tensor) -> ndarray:
            return np.pad(weights.detach().numpy(), [(0, 0), (0, -hidden % BLOCK)]).copy("C")

        self._by_node = _product(model.layout.labels.copy(), padded(model.from_code.weight.T))
        self._by_node += padded(model.from_code.bias[None])
        from_vectors = padded(model.gain * model.from_vectors.view(-1, hidden))
        self._from_vectors = from_vectors.reshape(-1, slots * from_vectors.shape[1])
        self._by_row = GrowingTable(self._from_vectors.shape[1])
        """The first layer's response to each row of the vectorizer's table, in each slot."""
        self._layers = (
            padded(model.middle.weight.T),
            padded(model.middle.bias[None]),
            padded(model.to_latent.weight),
            model.to_latent.bias.detach().numpy().copy(),
        )

    def __call__(self, role: str, observations: ndarray) -> ndarray:
        """[M, channels] to float32 [M, nodes, latent]."""
        layout, observations = self._layout, np.ascontiguousarray(observations, np.float32)
        if observations.shape[1:] != (layout.channels[role],):
            raise ValueError(
                f"{role} has {layout.channels[role]} channels: got {observations.shape}"
            )
        vectorizer, by_row = self._vectorizer, self._by_row
        rows, scales = vectorizer.look_up(
            observations, self._scalings[role], layout.summaries[role]
        )
        if len(vectorizer.table) > by_row.count:
            by_row.add(_product(vectorizer.table[by_row.count :], self._from_vectors))
        by_node = self._by_node[layout.numbers[role]]
        size = len(self._layers[-1])
        latents = np.empty((len(rows) * len(by_node), size), np.float32)
        hidden = np.zeros((4, by_node.shape[1]), np.float32)
        _encode(
            rows, scales, layout.bounds[role], by_node, by_row.rows, *self._layers, hidden, latents
        )
        vectorizer.trim()
        by_row.count = len(vectorizer.table)
        return latents.reshape(len(rows), len(by_node), size)


def _product(left: ndarray, right: ndarray) -> ndarray:
    """`left @ right`, always summed in the same order."""
    return np.einsum("ik,kj->ij", left, right, order="C")


@njit(cache=True)
def _encode(
    rows: ndarray,
    scales: ndarray,
    bounds: ndarray,
    by_node: ndarray,
    by_row: ndarray,
    middle: ndarray,
    middle_bias: ndarray,
    to_latent: ndarray,
    latent_bias: ndarray,
    hidden: ndarray,
    latents: ndarray,
) -> None:
    """`hidden` is scratch: [2, width] for each layer. Nodes go two at a time, to share weights."""
    width, nodes = by_node.shape[1], len(by_node)
    count = len(rows) * nodes
    for pair in range(0, count, 2):
        for side in range(min(2, count - pair)):
            sample, node = divmod(pair + side, nodes)
            for column in range(0, width, LANES):
                first = load(by_node, node, column)
                for channel in range(bounds[node], bounds[node + 1]):
                    place = (channel - bounds[node]) * width + column
                    first = (
                        first + load(by_row, rows[sample, channel], place) * scales[sample, channel]
                    )
                store(hidden, side, column, first * slopes(first, 0.0))
        for column in range(0, width, BLOCK):
            left = right = quadruple_zeros()
            for unit in range(len(middle)):
                weights = load_like(WHOLE_BLOCK, middle, unit, column)
                left, right = left + weights * hidden[0, unit], right + weights * hidden[1, unit]
            store(hidden, 2, column, left)
            store(hidden, 3, column, right)
        for side in range(min(2, count - pair)):
            for output in range(len(to_latent)):
                latent = zeros()
                for column in range(0, width, LANES):
                    second = load(hidden, 2 + side, column) + load(middle_bias, 0, column)
                    latent = latent + second * slopes(second, 0.0) * load(to_latent, output, column)
                latents[pair + side, output] = total(latent) + latent_bias[output]
