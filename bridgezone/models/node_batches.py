"""Observations laid out by node, and their division into batches."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np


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
