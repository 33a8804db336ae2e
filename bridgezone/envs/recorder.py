"""Gathers what PettingZoo envs report, agent by agent, into the arrays of a `View`."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from bridgezone.envs.actions import flat_mask
from bridgezone.envs.config import IMAGE_SIZE
from bridgezone.envs.mpe import original
from bridgezone.envs.observations import MASK, Flattener, holds_mask
from bridgezone.envs.protocol import ActionSpace, View
from bridgezone.envs.roles import ChosenRoles, infer_roles
from bridgezone.envs.to_parallel import ParallelView
from bridgezone.errors import InputError
from bridgezone.user_code import load

Positions = Callable[[Any], Mapping[str, Any]] | str | None
"""A function from a PettingZoo env to `{agent: (x, y)}` or `(x, y, z)`, or its import path."""


class Seat(NamedTuple):
    """An agent's place in the arrays, and how its spaces map to them."""

    slot: int
    role: str
    row: int
    flattener: Flattener
    holds_mask: bool
    action_space: spaces.Space
    flat_actions: ActionSpace


class Recorder:
    """Making one resets the first env, to learn whether its infos hold action masks."""

    def __init__(
        self,
        envs: Sequence[ParallelEnv | AECEnv],
        positions: Positions = None,
        roles: ChosenRoles = None,
        image_size: int | None = IMAGE_SIZE,
    ) -> None:
        env, copies = envs[0], len(envs)
        if not isinstance(env, ParallelEnv | AECEnv):
            raise InputError(f"{type(env).__name__} is not a PettingZoo env.")
        self.envs = envs
        self.roles = infer_roles(env, roles, image_size)
        ids = {str(agent): agent for agent in env.possible_agents}
        self.seats: dict[Any, Seat] = {}
        for role in self.roles:
            first = ids[role.agents[0]]
            seen, actions = env.observation_space(first), env.action_space(first)
            forms = Flattener(seen, image_size), holds_mask(seen), actions, role.action_space
            for row, name in enumerate(role.agents):
                self.seats[ids[name]] = Seat(len(self.seats), role.name, row, *forms)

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
            role.name: np.ones((copies, len(role.agents), spaces.flatdim(role.action_space)), bool)
            for role in self.roles
            if role.name in masked and not isinstance(role.action_space, spaces.Box)
        }

    def _masked_roles(self, env: ParallelEnv | AECEnv) -> set[str]:
        started = env.reset()
        if isinstance(env, ParallelEnv) and not (isinstance(started, tuple) and len(started) == 2):
            raise InputError("The env's reset() must return two dicts: observations and infos.")
        if self.sources:
            return set(self.sources[0].view.action_masks)
        infos = env.infos if isinstance(env, AECEnv) else started[1]
        # An agent that joins or moves later shows no mask yet, so one mask speaks for every role.
        in_infos = any(MASK in infos.get(agent, {}) for agent in self.seats)
        return {s.role for s in self.seats.values() if in_infos or s.holds_mask}

    def fault(self, copy: int, agent: Any, problem: object) -> InputError:
        return InputError(f"{agent}, at step {self.steps[copy]} of an episode: {problem}")

    def seat(self, copy: int, agent: Any) -> Seat:
        if agent not in self.seats:
            raise self.fault(copy, agent, "It is not among the env's possible_agents.")
        return self.seats[agent]

    def record(self, copy: int, agent: Any, observation: Any, info: Mapping | None) -> bool:
        """Store an agent's observation and mask. Returns whether it has a legal action."""
        seat = self.seat(copy, agent)
        masks = self.masks.get(seat.role)
        try:
            seat.flattener.write(observation, self.observations[seat.role][copy, seat.row])
            mask = observation.get(MASK) if seat.holds_mask else info.get(MASK) if info else None
            if mask is None and seat.holds_mask:
                raise InputError(f"The observation lacks its {MASK}.")
            if mask is not None and masks is None:
                raise InputError(
                    "An action mask needs discrete actions, and must be there from reset on."
                )
            legal = None if mask is None else flat_mask(seat.flat_actions, mask)
        except ValueError as error:
            raise self.fault(copy, agent, error) from error
        self.alive[copy, seat.slot] = True
        can_act = legal is None or bool(legal.any())
        if masks is not None:
            # A mask with no legal action would make NaN of a softmax, or of a maximum.
            masks[copy, seat.row] = legal if can_act and legal is not None else True
        return can_act

    def remove(self, copy: int, agent: Any) -> None:
        slot, role, row, *_ = self.seats[agent]
        self.alive[copy, slot] = self.acting[copy, slot] = False
        self.observations[role][copy, row] = 0
        if role in self.masks:
            self.masks[role][copy, row] = True

    def view(self) -> View:
        for role in self.roles:
            if not (finite := np.isfinite(self.observations[role.name])).all():
                copy, row, _ = np.argwhere(~finite)[0]
                raise self.fault(copy, role.agents[row], "The observation holds NaN or infinity.")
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
        rows = []
        for copy, alive in enumerate(self.alive.tolist()):
            points = locate(self.envs[copy])
            for slot, agent in enumerate(self.seats):
                point: Any = points.get(agent)
                if row := _in_space(point):
                    rows.append(row)
                elif not alive[slot]:
                    rows.append([0.0] * 3)
                elif point is None and not self.acting[copy, slot]:
                    # An env may forget an agent on its last step. NaN is in nobody's range.
                    rows.append([math.nan] * 3)
                else:
                    problem = f"Its position is {point!r}, not 2 or 3 finite numbers."
                    raise self.fault(copy, agent, problem)
        return np.array(rows).reshape(*self.alive.shape, 3)


def _in_space(point: Any) -> list[float] | None:
    try:
        row = np.asarray(point, float).tolist()
        return [*row, 0.0][:3] if len(row) in (2, 3) and math.isfinite(sum(row)) else None
    except (TypeError, ValueError):
        return None
