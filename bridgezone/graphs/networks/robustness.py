"""What the survivors lose with a node or a whole role."""

import numpy as np

from bridgezone.graphs.networks.detours import detours
from bridgezone.graphs.networks.paths import closeness, hop_counts


def node_losses(links: np.ndarray, hops: np.ndarray) -> np.ndarray:
    """`[n, 2]` for each lost node, as in `group_losses`."""
    near = closeness(hops)
    # A row's sum is that node's pairs in one direction.
    before = np.stack([near.sum(1), np.count_nonzero(near, axis=1)], axis=1)
    return _share(np.stack(detours(links, hops), axis=1), before.sum(0) - 2 * before)


def group_losses(links: np.ndarray, hops: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The cost of losing each group of nodes, among pairs of the other nodes.

    Args:
        links, hops: `[n, n]`.
        groups: `[groups, n]` bool.

    Returns:
        `[groups, 2]`: the share of efficiency (Σ 1/hops) lost, and the share of the connected
        pairs that are cut apart. Both are 0 if no such pair was connected.
    """
    near = closeness(hops)
    before, after = np.empty((2, len(groups), 2))
    for index, kept in enumerate(~groups):
        old, new = near[kept][:, kept], closeness(hop_counts(links[kept][:, kept]))
        before[index] = old.sum(), np.count_nonzero(old)
        after[index] = new.sum(), np.count_nonzero(new)
    return _share(before - after, before)


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(part.shape), where=whole > 1e-9)
