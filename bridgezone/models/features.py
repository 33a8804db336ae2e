"""The frozen half of the model: all that depends on the observation alone.

"Bridging Heterogeneous Agents", sections 4.3 to 4.5. The runner computes it once a step and stores
it, so no epoch or replay draw repeats it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from gymnasium import spaces

from bridgezone.envs.actions import entry_masks
from bridgezone.envs.protocol import ActionSpace, View, Zones
from bridgezone.models.formats import NUMBERS, ObservationReader
from bridgezone.models.frozen_graphs import hypergraphs

if TYPE_CHECKING:
    from bridgezone.models.blueprint import Blueprint
    from bridgezone.models.frozen import FrozenAutoencoder

Frames = dict[str, np.ndarray]
"""Env steps as the networks read them. Every array's first axis counts the steps.

| Key                 | Shape after that axis      | When                |
| `observations/ROLE` | role's agents, numbers     | always              |
| `textI/ROLE`        | role's agents, 192         | its part I is text  |
| `imageI/ROLE`       | role's agents, the image's | part I is an image  |
| `summaries/ROLE`    | role's agents, components  | those, in the graph |
| `alive`             | agents                     | always              |
| `masks/ROLE`        | role's agents, actions     | the env has masks   |
| `state`             | size                       | a critic reads it   |
| `memory/ROLE`       | role's agents, width       | the team has a GRU  |
| `members`           | agents, zone size          | something is shared |
| `offsets`           | agents, 2                  | something is shared |
| `latents`           | nodes, latent              | the graph is shared |
| `points`            | nodes, 2                   | the graph is shared |
| `neighbours`        | nodes (a bit for each)     | the graph is shared |
| `bridges`           | agents, arity              | the graph is shared |
| `components`        | agents                     | the graph is shared |
"""

ERROR_SAMPLE = 256


class FrozenFeatures:
    """Turns views into frames. It is no torch module, so nothing trains, syncs or copies it."""

    def __init__(self, blueprint: Blueprint, autoencoder: FrozenAutoencoder | None) -> None:
        self.zone, self.reads_state = blueprint.zone, blueprint.state_size > 0
        self.autoencoder = autoencoder
        self.roles = {role.name: role for role in blueprint.roles}
        self._read = ObservationReader(blueprint.model, autoencoder.texts if autoencoder else {})

    def __call__(self, view: View, copies: np.ndarray | slice = slice(None)) -> Frames:
        frames = {"alive": view.alive[copies]}
        for role, observations in view.observations.items():
            stored = self._read(self.roles[role], observations[copies])
            for key, array in stored.items():
                frames[f"{key}/{role}"] = array
            if self.autoencoder is not None and len(stored) > 1:
                frames[f"summaries/{role}"] = self.autoencoder.summariser(role, stored)
        for role, masks in view.action_masks.items():
            frames[f"masks/{role}"] = _never_empty(masks[copies], self.roles[role].action_space)
        if self.reads_state and view.state is not None:
            frames["state"] = view.state[copies]
        if view.zones is not None:
            frames["members"] = view.zones.members[copies]
            frames["offsets"] = view.zones.offsets[copies]
        if self.autoencoder is not None:
            values = {role: node_inputs(frames, role) for role in self.autoencoder.channels}
            zones = Zones(frames["members"], frames["offsets"])
            frames |= hypergraphs(self.autoencoder, values, zones, self.zone.bridges)
        return frames

    def statistics(self, frames: Frames) -> dict[str, float]:
        """The zones' statistics, and the autoencoder's error on a sample of the live agents."""
        statistics = zone_statistics(frames)
        if self.autoencoder is not None:
            samples, first = {}, 0
            for role in self.roles:
                values = node_inputs(frames, role)
                seen = values[frames["alive"][:, first : first + values.shape[1]]]
                samples[role] = seen[:: len(seen) // ERROR_SAMPLE + 1].copy()
                first += values.shape[1]
            statistics["gae/error"] = self.autoencoder.reconstruction_error(samples)
        return statistics


def _never_empty(masks: np.ndarray, space: ActionSpace) -> np.ndarray:
    """An agent that is not asked to move may have no legal action, yet needs a value."""
    legal = masks | ~masks.any(-1, keepdims=True)
    if isinstance(space, spaces.MultiDiscrete):
        for entry in entry_masks(space, legal):
            entry[..., 0] |= ~entry.any(-1)
    return legal


def node_inputs(frames: Frames, role: str) -> np.ndarray:
    """[steps, the role's agents, values]: what the autoencoder reads."""
    numbers, summaries = frames[f"{NUMBERS}/{role}"], frames.get(f"summaries/{role}")
    return numbers if summaries is None else np.concatenate([numbers, summaries], -1)


def take(frames: Frames, steps: np.ndarray) -> Frames:
    return {key: array.take(steps, axis=0) for key, array in frames.items()}


def concatenate(parts: list[Frames]) -> Frames:
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def zone_statistics(frames: Frames) -> dict[str, float]:
    """A live agent's mean zone size, and the share of shared zones that bridges left in pieces."""
    if "members" not in frames:
        return {}
    members = frames["members"]
    sizes = (members >= 0).sum(-1)
    statistics = {"zone/size": float(sizes[frames["alive"]].mean())}
    shared = (members[..., 0] == np.arange(members.shape[1])) & (sizes > 1)
    if "components" in frames and shared.any():
        components, zones, (steps, _) = frames["components"], members[shared], shared.nonzero()
        apart = (components[steps[:, None], zones] != components[shared][:, None]) & (zones >= 0)
        statistics["zone/unbridged"] = float(apart.any(-1).mean())
    return statistics
