"""Which channels of an observation make up which node."""

from collections.abc import Mapping, Sequence

import numpy as np

from bridgezone.envs.protocol import Role
from bridgezone.errors import InputError
from bridgezone.graphs.bridging import MAX_BATCHED_NODES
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


def component_counts(
    config: AutoencoderConfig, role: str, kinds: Sequence[str], numbers: int
) -> list[int]:
    """The nodes of each "text" and "image". Numbers keep half of `max_nodes` if they need it."""
    left = config.max_nodes - min(numbers, -(-config.max_nodes // 2))
    if len(kinds) > left:
        raise InputError(
            f"The {len(kinds)} texts and images that {role} observes need a node each, and "
            f"gae.max_nodes leaves them {left}. Raise it."
        )
    wanted = {"text": config.text_nodes, "image": config.image_nodes}
    return [min(wanted[kind], left // len(kinds)) for kind in kinds]


def node_counts(config: AutoencoderConfig, roles: Sequence[Role]) -> dict[str, int]:
    """What `Layout.nodes` will be, before any pretraining. Refuses more than can be bridged."""
    nodes = {}
    for role in roles:
        numbers = sum(part.size for part, _ in role.spans if part.kind == "numbers")
        kinds = [part.kind for part in role.parts if part.kind != "numbers"]
        components = component_counts(config, role.name, kinds, numbers)
        nodes[role.name] = min(numbers + sum(components), config.max_nodes)
    agents = sum(len(role.agents) for role in roles)
    if (total := sum(len(role.agents) * nodes[role.name] for role in roles)) > MAX_BATCHED_NODES:
        raise InputError(
            f"The graphs of these {agents:,} agents have {total:,} nodes, and an env has at most "
            f"{MAX_BATCHED_NODES:,}. Set gae.max_nodes to {MAX_BATCHED_NODES // agents}, or use "
            "another zone.share."
        )
    return nodes
