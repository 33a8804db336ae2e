"""The frozen half of the model: all that depends on the observation alone.

"Bridging Heterogeneous Agents", sections 4.3 to 4.5. The runner computes it once a step and stores
it, so no epoch or replay draw repeats it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from gymnasium import spaces
from numba import njit

from bridgezone.envs.actions import entry_masks
from bridgezone.envs.protocol import ActionSpace, View
from bridgezone.graphs.bridging import bridge_zones
from bridgezone.models.formats import NUMBERS, ObservationReader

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

# In units of ρ. Two clouds this large and this far apart always have vertices within 2ρ.
CLOUD_RADIUS = 1 / 3
LINK_LENGTH = 1.8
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
            frames |= {f"{key}/{role}": array for key, array in stored.items()}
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
            frames |= self._hypergraphs(self.autoencoder, frames)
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

    def _hypergraphs(self, autoencoder: FrozenAutoencoder, frames: Frames) -> Frames:
        steps = len(frames["alive"])
        standardised, positions, neighbours, sizes = [], [], [], [0]
        for role, channels in autoencoder.channels.items():
            observations = node_inputs(frames, role)
            agents, nodes = observations.shape[1], autoencoder.nodes[role]
            if agents == 0:
                continue
            latents = autoencoder.encode(role, observations.reshape(-1, channels))
            clouds = np.ascontiguousarray(latents[..., :2])
            mean, spread = autoencoder.latent_statistics(role)
            standardised.append(((latents - mean) / spread).reshape(steps, agents * nodes, -1))
            positions.append(clouds.reshape(steps, -1, 2))
            neighbours.append(_pack(autoencoder.adjacency(clouds)).reshape(steps, -1))
            sizes += [nodes] * agents

        starts = np.cumsum(sizes)
        points = np.concatenate(positions, 1)
        radius = self.zone.bridges.radius
        _place(points, starts, frames["offsets"], radius)
        bridges, components, _ = bridge_zones(points, starts, frames["members"], self.zone.bridges)
        return {
            "latents": np.concatenate(standardised, 1),
            "points": points / np.float32(radius),
            "neighbours": np.concatenate(neighbours, 1),
            "bridges": bridges,
            "components": components,
        }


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
        components = frames["components"]
        theirs = components[np.arange(len(members))[:, None, None], members]
        apart = ((theirs != components[..., None]) & (members >= 0)).any(-1)
        statistics["zone/unbridged"] = float(apart[shared].mean())
    return statistics


@njit(cache=True)
def _pack(adjacent: np.ndarray) -> np.ndarray:
    clouds, nodes, _ = adjacent.shape
    bits = np.zeros((clouds, nodes), np.int64)
    for cloud in range(clouds):
        for node in range(nodes):
            for other in range(nodes):
                bits[cloud, node] |= np.int64(adjacent[cloud, node, other]) << other
    return bits


@njit(cache=True)
def _place(points: np.ndarray, starts: np.ndarray, offsets: np.ndarray, radius: float) -> None:
    """Scale each cloud to a fixed size and centre it on its agent, in place."""
    for step in range(len(points)):
        for agent in range(len(starts) - 1):
            cloud = points[step, starts[agent] : starts[agent + 1]]
            x = y = reach = 0.0
            for point in cloud:
                x += point[0] / len(cloud)
                y += point[1] / len(cloud)
            for point in cloud:
                reach = max(reach, np.hypot(point[0] - x, point[1] - y))
            scale = CLOUD_RADIUS * radius / max(reach, 1e-9)
            for point in cloud:
                point[0] = (point[0] - x) * scale + LINK_LENGTH * radius * offsets[step, agent, 0]
                point[1] = (point[1] - y) * scale + LINK_LENGTH * radius * offsets[step, agent, 1]
