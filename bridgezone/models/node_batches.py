"""Observations laid out by node, and their division into batches."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

STRETCH = 4


class Nodes(NamedTuple):
    """Observations by node: [M, nodes, slots] each, or [nodes, slots] for the nodes of a batch."""

    rows: np.ndarray
    scales: np.ndarray
    targets: np.ndarray
    spreads: np.ndarray
    """Zero in an empty slot."""


def batches(
    prepared: Mapping[str, Nodes], size: int, generator: np.random.Generator | None = None
) -> Iterator[dict[str, Nodes]]:
    """One pass, shuffled if given a generator, with every role dealt evenly over the batches."""
    order = np.arange if generator is None else generator.permutation
    orders = {role: order(len(nodes.rows)) for role, nodes in prepared.items()}
    count = -(-sum(map(len, orders.values())) // size)
    for index in range(count):
        batch, dealt = {}, 0
        for role, nodes in prepared.items():
            chosen = orders[role][(index - dealt) % count :: count]
            batch[role] = Nodes(*(array[chosen] for array in nodes))
            dealt += len(nodes.rows)
        yield batch


def stretched(batch: Mapping[str, Nodes], generator: np.random.Generator) -> dict[str, Nodes]:
    """Each standardised value times a random factor, so that the model learns a wider range.

    A trained policy reaches values that random play does not. Only the vectorizer's first row
    scales with its value, so the other rows' values stay as they are.
    """
    changed = {}
    for role, nodes in batch.items():
        drawn = generator.uniform(-STRETCH, STRETCH, nodes.rows.shape).astype(np.float32)
        factors = np.where(nodes.rows == 0, drawn, 1)
        changed[role] = nodes._replace(
            scales=nodes.scales * factors, targets=nodes.targets * factors
        )
    return changed
