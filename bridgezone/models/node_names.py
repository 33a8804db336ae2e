"""What each node of a frame stands for."""

from itertools import pairwise
from typing import NamedTuple

from bridgezone.envs.protocol import Role
from bridgezone.models.features import Frames, FrozenFeatures
from bridgezone.models.formats import NUMBERS, keyed_parts, number_channels


class Node(NamedTuple):
    name: str
    kind: str
    """"numbers", "text" or "image"."""
    channels: tuple[int, ...]
    """Its places in the flat observation. A text's or image's node has none of its own."""


def describe_nodes(features: FrozenFeatures, frames: Frames) -> list[list[Node]]:
    """For each agent's slot, its nodes in the order that the frames have them."""
    autoencoder = features.autoencoder
    assert autoencoder is not None
    agents = []
    for name, role in features.roles.items():
        spans = [slice(*ends) for ends in pairwise(autoencoder.bounds[name].tolist())]
        nodes = _nodes(role, spans, autoencoder.summariser.counts(name))
        agents += [nodes] * frames[f"{NUMBERS}/{name}"].shape[1]
    return agents


def _nodes(role: Role, spans: list[slice], components: dict[str, int]) -> list[Node]:
    channels, names = number_channels(role).tolist(), []
    for part, span in role.spans:
        if part.kind == "numbers":
            names += [
                f"{part.name}[{i}]" if part.name else f"channel {span.start + i}"
                for i in range(part.size)
            ]
    nodes = [
        Node(
            " to ".join(dict.fromkeys([names[at][0], names[at][-1]])),
            "numbers",
            tuple(channels[at]),
        )
        for at in spans
        if at.start < len(channels)
    ]
    for key, (part, _) in keyed_parts(role).items():
        title = f"{part.name}: {part.kind}" if part.name else part.kind
        nodes += [Node(f"{title} {i + 1}", part.kind, ()) for i in range(components[key])]
    return nodes
