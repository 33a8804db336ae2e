"""Which channels of an observation make up which node."""

from collections.abc import Mapping

import numpy as np

from bridgezone.models.autoencoder_config import AutoencoderConfig
from bridgezone.models.codes import binary_codes, gray_codes


class Layout:
    """One node for each channel or, past `max_nodes`, for each run of adjacent numbers.

    A role's last channels may be summaries of text and images, which never share a node. Nodes are
    numbered through all the roles. Each has `slots` places, the last ones maybe empty.
    """

    def __init__(
        self, config: AutoencoderConfig, channels: Mapping[str, int], summaries: Mapping[str, int]
    ) -> None:
        self.channels = dict(channels)
        self.summaries = {role: summaries.get(role, 0) for role in channels}
        self.nodes = {role: min(count, config.max_nodes) for role, count in channels.items()}
        self.numbers: dict[str, slice] = {}
        self.bounds: dict[str, np.ndarray] = {}
        """[nodes + 1]: node i holds the channels from `bounds[i]` to `bounds[i + 1]`."""
        total = 0
        for role, nodes in self.nodes.items():
            plain, shared = channels[role] - self.summaries[role], nodes - self.summaries[role]
            self.bounds[role] = np.r_[
                np.arange(shared) * plain // shared, plain : channels[role] + 1
            ]
            self.numbers[role] = slice(total, total + nodes)
            total += nodes
        sizes = {role: np.diff(bounds) for role, bounds in self.bounds.items()}
        self.slots = int(max(size.max() for size in sizes.values()))
        self.filled = {role: np.arange(self.slots) < size[:, None] for role, size in sizes.items()}
        """bool [nodes, slots]: the places that hold a channel, in the channels' order."""
        self.gray = gray_codes(total)
        self.gray.flags.writeable = False
        labels = {"gray": self.gray, "binary": binary_codes(total), "none": 0 * self.gray}
        self.labels = labels[config.code]
        """float32 [all nodes, bits]: what the encoder is told about a node."""

    def grouped(self, role: str, by_channel: np.ndarray) -> np.ndarray:
        """[M, channels] as [M, nodes, slots], with zeros in the empty places."""
        by_node = np.zeros((len(by_channel), *self.filled[role].shape), by_channel.dtype)
        by_node[:, self.filled[role]] = by_channel
        return by_node
