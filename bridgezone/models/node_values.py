"""What each node of a frame stands for, and what the autoencoder makes of it."""

from itertools import pairwise
from typing import NamedTuple

from bridgezone.envs.protocol import Role
from bridgezone.models.features import Frames, FrozenFeatures, node_inputs
from bridgezone.models.formats import keyed_parts, number_channels


class Node(NamedTuple):
    name: str
    kind: str
    """"numbers", "text" or "image"."""
    channels: tuple[int, ...]
    """Its places in the flat observation. A text's or image's node has none of its own."""
    values: tuple[float, ...]
    decoded: tuple[float, ...]
    """The values as the decoder reads them back from the agent's graph."""


def describe_nodes(features: FrozenFeatures, frames: Frames, step: int) -> list[list[Node]]:
    """For each agent's slot, its nodes in the order that the frame has them."""
    autoencoder = features.autoencoder
    assert autoencoder is not None
    agents = []
    for name, role in features.roles.items():
        values = node_inputs(frames, name)[step]
        if not len(values):
            continue
        spans = [slice(*ends) for ends in pairwise(autoencoder.bounds[name].tolist())]
        labels = _labels(role, spans, autoencoder.summariser.counts(name))
        decoded = autoencoder.decode(name, values)
        for seen, read in zip(values.tolist(), decoded.tolist(), strict=True):
            pairs = zip(labels, spans, strict=True)
            agents.append([Node(*label, tuple(seen[at]), tuple(read[at])) for label, at in pairs])
    return agents


def _labels(
    role: Role, spans: list[slice], components: dict[str, int]
) -> list[tuple[str, str, tuple[int, ...]]]:
    channels, names = number_channels(role).tolist(), []
    for part, span in role.spans:
        if part.kind == "numbers":
            names += [
                f"{part.name}[{i}]" if part.name else f"channel {span.start + i}"
                for i in range(part.size)
            ]
    labels: list[tuple[str, str, tuple[int, ...]]] = [
        (" to ".join(dict.fromkeys([names[at][0], names[at][-1]])), "numbers", tuple(channels[at]))
        for at in spans
        if at.start < len(channels)
    ]
    for key, (part, _) in keyed_parts(role).items():
        title = f"{part.name}: {part.kind}" if part.name else part.kind
        labels += [(f"{title} {i + 1}", part.kind, ()) for i in range(components[key])]
    return labels
