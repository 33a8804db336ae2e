"""The USV/AUV task as a batched env."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from bridgezone.envs.protocol import BatchedEnv, ByRole, Outcome, Role, View
from bridgezone.envs.streams import Streams
from bridgezone.envs.usv_auv.collection import collect
from bridgezone.envs.usv_auv.layout import build_world, lay_out
from bridgezone.envs.usv_auv.links import connect, drop_out
from bridgezone.envs.usv_auv.motion import move
from bridgezone.envs.usv_auv.navigation import locate
from bridgezone.envs.usv_auv.observations import (
    AUV_CHANNELS,
    STATE_CHANNELS,
    USV_CHANNELS,
    write_observations,
)
from bridgezone.envs.usv_auv.parsing import parse_config
from bridgezone.envs.usv_auv.placement import follow_plans, mark_placements
from bridgezone.envs.usv_auv.reward import episode_metrics, pay
from bridgezone.envs.usv_auv.world import CHANGING
from bridgezone.errors import InputError

if TYPE_CHECKING:
    from bridgezone.envs.usv_auv.render import Chart


class UsvAuvEnv(BatchedEnv):
    """A reconstruction of the task in "From Invariance to Symmetry Breaking in FIM-Aware
    Cooperative Heterogeneous Agent Networks".

    Args:
        copies: how many episodes run side by side.
        kwargs: the fields of `UsvAuvConfig`.
    """

    def __init__(self, copies: int, **kwargs: Any) -> None:
        self.copies = copies
        self.config = config = parse_config(kwargs)
        learned = config.usv_control == "learned"
        usv = _role("usv", config.usv_names, len(USV_CHANNELS))
        auv = _role("auv", config.auv_names, len(AUV_CHANNELS))
        self.roles = (usv, auv) if learned else (auv,)
        self.world = build_world(config, copies)
        self._agent_part = slice(0 if learned else config.usvs, None)
        """The vehicles that are agents."""
        self._every_copy = np.ones(copies, bool)
        self._streams = Streams(range(copies))
        self._ready = False

    def seed(self, seeds: Sequence[int]) -> None:
        if len(seeds) != self.copies:
            raise InputError(f"{self.copies} copies need as many seeds, not {len(seeds)}.")
        self._streams = Streams(seeds)

    def restart(self, which: np.ndarray) -> None:
        which = np.array(which, bool)
        for copy in np.flatnonzero(which).tolist():
            lay_out(self.world, copy, self.config, self._streams[copy])
        self._sense_and_collect(which)
        self._ready = bool(self.world.fleets["alive"].any(axis=1).all())

    def advance(self, actions: ByRole) -> Outcome:
        world, config, part = self.world, self.config, self._agent_part
        if not self._ready:
            raise InputError("Reset the env before its first step.")
        commands = self._commands(actions)
        if config.usv_control == "planned":
            follow_plans(world)
        move(world, commands)
        drop_out(world)
        self._sense_and_collect(self._every_copy)

        rewards = np.zeros(world.fleets.shape)
        if config.usv_control == "learned":
            mark_placements(world, rewards)
        pay(world, rewards)

        done = world.episodes["done"].copy()
        alive, active = world.fleets["alive"][:, part], world.fleets["active"][:, part]
        metrics = episode_metrics(world, len(self.agents)) if done.any() else {}
        return Outcome(rewards[:, part], alive & ~active, active & done[:, None], done, metrics)

    def observe(self) -> View:
        world, part = self.world, self._agent_part
        usvs = np.zeros((self.copies, self.config.usvs, len(USV_CHANNELS)), np.float32)
        auvs = np.zeros((self.copies, self.config.auvs, len(AUV_CHANNELS)), np.float32)
        state = np.zeros((*world.fleets.shape, STATE_CHANNELS), np.float32)
        places = np.empty((2, *world.fleets.shape, 2))
        write_observations(world, usvs, auvs, state, places)
        observations = {"usv": usvs, "auv": auvs}
        return View(
            observations={role.name: observations[role.name] for role in self.roles},
            alive=world.fleets["alive"][:, part].copy(),
            acting=world.fleets["active"][:, part] & ~world.episodes["done"][:, None],
            state=state.reshape(self.copies, -1),
            positions=places[0, :, part],
            estimates=places[1, :, part],
            links=world.links[:, part, part].copy(),
        )

    def render(self, copy: int = 0) -> np.ndarray:
        return self._chart.draw(self.world, copy)

    @cached_property
    def _chart(self) -> "Chart":
        from bridgezone.envs.usv_auv.render import Chart  # matplotlib is slow to import.

        return Chart(self.config)

    def snapshot(self) -> dict[str, np.ndarray]:
        arrays = {name: array.copy() for name, array in self._plain_arrays().items()}
        return {"streams": self._streams.snapshot(), **arrays}

    def restore(self, snapshot: Mapping[str, np.ndarray]) -> None:
        arrays = self._plain_arrays()
        if any(np.shape(snapshot.get(name, ())) != array.shape for name, array in arrays.items()):
            raise InputError("The snapshot is of an env with other copies, vehicles or nodes.")
        for name, array in arrays.items():
            array[...] = snapshot[name]
        self._streams.restore(snapshot["streams"])
        self._ready = True

    def _plain_arrays(self) -> dict[str, np.ndarray]:
        """Views of all that changes, with each field of a record as an array of its own."""
        arrays: dict[str, np.ndarray] = {}
        for name in CHANGING:
            array = getattr(self.world, name)
            fields = array.dtype.names or ()
            arrays |= {f"{name}.{field}": array[field] for field in fields} or {name: array}
        return arrays

    def _sense_and_collect(self, which: np.ndarray) -> None:
        connect(self.world, which)
        locate(self.world, which)
        collect(self.world, which)

    def _commands(self, actions: ByRole) -> np.ndarray:
        """[envs, vehicles, 2], checked."""
        commands = np.zeros((*self.world.fleets.shape, 2))
        of_agents = commands[:, self._agent_part]
        for name, slots in self.slots.items():
            shape = np.shape(actions.get(name, ()))
            if shape != (wanted := of_agents[:, slots].shape):
                raise InputError(f"The actions of role {name} need shape {wanted}, not {shape}.")
            of_agents[:, slots] = actions[name]
        if not np.isfinite(commands).all():
            active = self.world.fleets["active"][:, self._agent_part]
            for copy, slot in np.argwhere(active & ~np.isfinite(of_agents).all(axis=-1)):
                raise InputError(
                    f"The action of {self.agents[slot]} at step "
                    f"{self.world.episodes['step'][copy] + 1} is not finite: "
                    f"{of_agents[copy, slot].tolist()}."
                )
        return commands


def _role(name: str, agents: tuple[str, ...], channels: int) -> Role:
    return Role(name, agents, spaces.Box(-1, 1, (channels,)), spaces.Box(-1, 1, (2,)))
