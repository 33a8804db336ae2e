"""Every role's network, acting together on a batched env."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.nn.modules.batchnorm import _BatchNorm

from bridgezone.envs.protocol import ByRole, View
from bridgezone.models.features import Frames, FrozenFeatures
from bridgezone.models.inputs import Inputs
from bridgezone.models.networks import Choice, Network


class Team:
    def __init__(self, networks: Mapping[str, Network], features: FrozenFeatures) -> None:
        self.networks = networks
        self.features = features
        self.device = next(next(iter(networks.values())).parameters()).device
        self._memory_widths = {r: n.memory_width for r, n in networks.items() if n.memory_width}
        modules = [module for network in networks.values() for module in network.modules()]
        self.mixes_rows = any(isinstance(module, _BatchNorm) for module in modules)
        """What a network gives for one row depends on the others in its batch."""
        self._places: list[tuple[Any, str]] = [
            (holder, name)
            for module in modules
            for holder in (module._parameters, module._buffers)
            for name, tensor in holder.items()
            if tensor is not None
        ]

    def get_arrays(self) -> list[np.ndarray]:
        """Every parameter and buffer, for another such team. `state_dict` is too slow."""
        return [holder[name].numpy(force=True) for holder, name in self._places]

    def set_arrays(self, arrays: Sequence[np.ndarray]) -> None:
        for (holder, name), array in zip(self._places, arrays, strict=True):
            holder[name].detach().numpy()[...] = array

    def inputs(self, frames: Frames) -> Inputs:
        return Inputs(frames, list(self.networks), self.device)

    @torch.no_grad()
    def greedy(
        self, view: View, roles: Sequence[str] | None = None, memory: ByRole | None = None
    ) -> ByRole:
        """Actions in the env's units, for these roles or else for all that the view has.

        Networks with a GRU replace their entries in `memory`, which is empty as an episode starts.
        """
        # A role that this env lacks has no agents.
        absent = {
            role: np.zeros((len(view.alive), 0, network.role.channels), np.float32)
            for role, network in self.networks.items()
        }
        view = replace(view, observations=absent | view.observations)
        frames = self.with_memory(self.features(view), memory or {})
        inputs = self.inputs(frames)
        roles = roles or [role for role in self.networks if inputs.counts[role]]
        networks = {role: self.networks[role] for role in roles}
        actions = {role: net.for_env(net.greedy(inputs)) for role, net in networks.items()}
        if memory is not None:
            memory |= _memory_after(inputs, view.acting)
        return actions

    def explore(
        self, frames: Frames, acting: np.ndarray, amount: float, generator: np.random.Generator
    ) -> tuple[dict[str, Choice], ByRole]:
        """Each role's choice, and the GRUs' memory afterwards."""
        inputs = self.inputs(frames)
        with torch.set_grad_enabled(False):
            choices = {r: x.explore(inputs, amount, generator) for r, x in self.networks.items()}
        return choices, _memory_after(inputs, acting)

    def with_memory(self, frames: Frames, memory: ByRole) -> Frames:
        """Adds each GRU's memory to the frames: a blank one, if `memory` has none."""
        for role, width in self._memory_widths.items():
            shape = (*frames[f"observations/{role}"].shape[:2], width)
            kept = memory[role] if role in memory else np.zeros(shape, np.float32)
            frames[f"memory/{role}"] = kept
        return frames

    @torch.no_grad()
    def bytes_sent(self, frames: Frames) -> float:
        """In a mean env step, counting a message once for each agent that it goes to."""
        inputs = self.inputs(frames)
        return sum(network.encoder.bytes_received(inputs) for network in self.networks.values())


def _memory_after(inputs: Inputs, acting: np.ndarray) -> ByRole:
    """An agent remembers only what it sees when it acts."""
    return {
        role: np.where(
            acting[:, inputs.slots[role], None],
            after.numpy(force=True),
            inputs.frames[f"memory/{role}"],
        )
        for role, after in inputs.remembered.items()
    }


class GreedyTeam:
    """Plays one episode in each copy of a batched env."""

    def __init__(self, team: Team) -> None:
        self.team = team
        self.memory: ByRole = {}

    def reset(self) -> None:
        self.memory = {}

    def act_batched(self, view: View) -> ByRole:
        return self.team.greedy(view, memory=self.memory)
