"""Which channels of an observation make up which node."""

from collections.abc import Mapping

import numpy as np

from bridgezone.models.autoencoder_config import AutoencoderConfig
from bridgezone.models.codes import binary_codes, gray_codes


class Layout:
    """One node for each channel or, past `max_nodes`, for each run of adjacent channels.

    Nodes are numbered through all the roles. Each has `slots` places, the last ones maybe empty.
    """

    def __init__(self, config: AutoencoderConfig, channels: Mapping[str, int]) -> None:
        self.channels = dict(channels)
        self.nodes = {role: min(count, config.max_nodes) for role, count in channels.items()}
        self.slots = -(-max(channels.values()) // config.max_nodes)
        self.numbers: dict[str, slice] = {}
        self.bounds: dict[str, np.ndarray] = {}
        """[nodes + 1]: node i holds the channels from `bounds[i]` to `bounds[i + 1]`."""
        self.filled: dict[str, np.ndarray] = {}
        """bool [nodes, slots]: the places that hold a channel, in the channels' order."""
        total = 0
        for role, nodes in self.nodes.items():
            self.numbers[role] = slice(total, total + nodes)
            self.bounds[role] = np.arange(nodes + 1) * channels[role] // nodes
            self.filled[role] = np.arange(self.slots) < np.diff(self.bounds[role])[:, None]
            total += nodes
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
