"""Gathers what PettingZoo envs report, agent by agent, into the arrays of a `View`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from bridgezone.envs.conversion import MASK, holds_mask, to_channels
from bridgezone.envs.mpe import original
from bridgezone.envs.protocol import View
from bridgezone.envs.roles import infer_roles
from bridgezone.envs.to_parallel import ParallelView
from bridgezone.errors import InputError
from bridgezone.user_code import load

Positions = Callable[[Any], Mapping[str, Any]] | str | None
"""A function from a PettingZoo env to `{agent: (x, y)}` or `(x, y, z)`, or its import path."""


class Seat(NamedTuple):
    """An agent's place in the arrays, and its spaces in the env."""

    slot: int
    role: str
    row: int
    observation_space: spaces.Space
    action_space: spaces.Space


class Recorder:
    """Making one resets the first env, to learn whether its infos hold action masks."""

    def __init__(self, envs: Sequence[ParallelEnv | AECEnv], positions: Positions = None) -> None:
        env, copies = envs[0], len(envs)
        if not isinstance(env, ParallelEnv | AECEnv):
            raise InputError(f"{type(env).__name__} is not a PettingZoo env.")
        self.envs = envs
        self.roles = infer_roles(env)
        ids = {str(agent): agent for agent in env.possible_agents}
        self.seats: dict[Any, Seat] = {}
        for role in self.roles:
            for row, agent in enumerate(ids[name] for name in role.agents):
                agent_spaces = env.observation_space(agent), env.action_space(agent)
                self.seats[agent] = Seat(len(self.seats), role.name, row, *agent_spaces)

        self.sources = [e.unwrapped for e in envs if isinstance(e.unwrapped, ParallelView)]
        """The batched envs under the wrappers, if that is what the envs are."""
        if self.sources:
            self._source_slots = [self.sources[0].possible_agents.index(a) for a in self.seats]
        if isinstance(positions, str):
            positions = load(positions, "zone.positions")
        self._locate = positions or (original.positions if original.is_mpe2(env) else None)

        self.steps = [0] * copies
        self.alive = np.zeros((copies, len(self.seats)), bool)
        self.acting = np.zeros_like(self.alive)
        self.observations = {
            role.name: np.zeros((copies, len(role.agents), role.channels), np.float32)
            for role in self.roles
        }
        masked = self._masked_roles(env)
        self.masks = {
            role.name: np.ones((copies, len(role.agents), int(role.action_space.n)), bool)
            for role in self.roles
            if role.name in masked and isinstance(role.action_space, spaces.Discrete)
        }

    def _masked_roles(self, env: ParallelEnv | AECEnv) -> set[str]:
        started = env.reset()
        if self.sources:
            return set(self.sources[0].view.action_masks)
        infos = env.infos if isinstance(env, AECEnv) else started[1]
        # An agent that joins or moves later shows no mask yet, so one mask speaks for every role.
        in_infos = any(MASK in infos.get(agent, {}) for agent in self.seats)
        return {s.role for s in self.seats.values() if in_infos or holds_mask(s.observation_space)}

    def fault(self, copy: int, agent: Any, problem: object) -> InputError:
        return InputError(f"{agent}, at step {self.steps[copy]} of an episode: {problem}")

    def seat(self, copy: int, agent: Any) -> Seat:
        if agent not in self.seats:
            raise self.fault(copy, agent, "It is not among the env's possible_agents.")
        return self.seats[agent]

    def record(self, copy: int, agent: Any, observation: Any, info: Mapping | None) -> bool:
        """Store an agent's observation and mask. Returns whether it has a legal action."""
        slot, role, row, space, _ = self.seat(copy, agent)
        try:
            self.observations[role][copy, row], mask = to_channels(space, observation, info)
        except InputError as error:
            raise self.fault(copy, agent, error) from error
        self.alive[copy, slot] = True
        if role not in self.masks:
            if mask is not None:
                problem = "An action mask needs Discrete actions, and must be there from reset on."
                raise self.fault(copy, agent, problem)
            return True
        shape = self.masks[role].shape[2:]
        if mask is not None and mask.shape != shape:
            raise self.fault(copy, agent, f"The action mask has shape {mask.shape}, not {shape}.")
        can_act = mask is None or bool(mask.any())
        # A mask with no legal action would make NaN of a softmax, or of a maximum.
        self.masks[role][copy, row] = mask if can_act and mask is not None else True
        return can_act

    def remove(self, copy: int, agent: Any) -> None:
        slot, role, row, _, _ = self.seats[agent]
        self.alive[copy, slot] = self.acting[copy, slot] = False
        self.observations[role][copy, row] = 0
        if role in self.masks:
            self.masks[role][copy, row] = True

    def view(self) -> View:
        view = View(
            {role: values.copy() for role, values in self.observations.items()},
            self.alive.copy(),
            self.acting.copy(),
            {role: values.copy() for role, values in self.masks.items()},
        )
        if self.sources:
            slots, views = self._source_slots, [source.view for source in self.sources]
            view.acting &= np.concatenate([each.acting for each in views])[:, slots]
            for name in ("positions", "estimates", "links"):
                if getattr(views[0], name) is not None:
                    values = np.concatenate([getattr(each, name) for each in views])[:, slots]
                    setattr(view, name, values[..., slots] if name == "links" else values)
        if self._locate is not None:
            view.positions = self._positions(self._locate)
        return view

    def _positions(self, locate: Callable[[Any], Mapping[str, Any]]) -> np.ndarray:
        """[envs, agents, 3], with z = 0 for points that have none."""
        positions = np.zeros((*self.alive.shape, 3))
        agents = list(self.seats)
        for copy, alive in enumerate(self.alive.tolist()):
            points = locate(self.envs[copy])
            for slot, agent in enumerate(agents):
                point: Any = points.get(agent)
                if point is None and not self.acting[copy, slot]:
                    # An env may forget an agent on its last step. NaN is in nobody's range.
                    positions[copy, slot] = np.nan if alive[slot] else 0
                elif np.shape(point) in ((2,), (3,)) and np.isfinite(sum(point)):
                    positions[copy, slot, : len(point)] = point
                elif alive[slot]:
                    problem = f"Its position is {point!r}, not 2 or 3 finite numbers."
                    raise self.fault(copy, agent, problem)
        return positions
