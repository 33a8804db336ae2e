"""The autoencoder's encoder, compiled for use on every env step.

A library's matrix product rounds a row according to the batch around it. These loops don't, so a
node's latent is the same, bit for bit, whatever is encoded with it or before it.
"""

import numpy as np
from numba import njit
from numpy import ndarray
from torch import Tensor

from bridgezone.models.autoencoder import GraphAutoencoder
from bridgezone.models.lanes import LANES, load, slopes, store, total, zeros

BLOCK = 4 * LANES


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
        self._by_row = np.empty((0, self._from_vectors.shape[1]), np.float32)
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
        vectorizer = self._vectorizer
        rows, scales = vectorizer.look_up(
            observations, self._scalings[role], layout.summaries[role]
        )
        if len(added := vectorizer.table[len(self._by_row) :]):
            self._by_row = np.concatenate([self._by_row, _product(added, self._from_vectors)])
        by_node = self._by_node[layout.numbers[role]]
        latents = np.empty((len(rows), len(by_node), len(self._layers[-1])), np.float32)
        hidden = np.empty((2, by_node.shape[1]), np.float32)
        _encode(
            rows, scales, layout.bounds[role], by_node, self._by_row, *self._layers, hidden, latents
        )
        vectorizer.trim()
        self._by_row = self._by_row[: len(vectorizer.table)]
        return latents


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
    width = by_node.shape[1]
    for sample in range(len(rows)):
        for node in range(len(by_node)):
            for column in range(0, width, LANES):
                first = load(by_node, node, column)
                for channel in range(bounds[node], bounds[node + 1]):
                    place = (channel - bounds[node]) * width + column
                    first = (
                        first + load(by_row, rows[sample, channel], place) * scales[sample, channel]
                    )
                store(hidden, 0, column, first * slopes(first, 0.0))
            for column in range(0, width, BLOCK):
                # Four sums at once hide the latency of each.
                a, b, c, d = zeros(), zeros(), zeros(), zeros()
                for unit in range(len(middle)):
                    a = a + load(middle, unit, column) * hidden[0, unit]
                    b = b + load(middle, unit, column + LANES) * hidden[0, unit]
                    c = c + load(middle, unit, column + 2 * LANES) * hidden[0, unit]
                    d = d + load(middle, unit, column + 3 * LANES) * hidden[0, unit]
                store(hidden, 1, column, a)
                store(hidden, 1, column + LANES, b)
                store(hidden, 1, column + 2 * LANES, c)
                store(hidden, 1, column + 3 * LANES, d)
            for output in range(len(to_latent)):
                latent = zeros()
                for column in range(0, width, LANES):
                    second = load(hidden, 1, column) + load(middle_bias, 0, column)
                    latent = latent + second * slopes(second, 0.0) * load(to_latent, output, column)
                latents[sample, node, output] = total(latent) + latent_bias[output]
