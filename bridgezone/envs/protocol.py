"""The batched env: one call steps every copy, on arrays.

Shapes name their axes: `envs` counts the copies and `agents` the slots. Every agent that may ever
appear has a slot, and a role's slots are adjacent, in the order of `roles`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from bridgezone.envs.parts import Part

ByRole = dict[str, np.ndarray]
ActionSpace = spaces.Discrete | spaces.MultiDiscrete | spaces.Box


@dataclass(frozen=True)
class Role:
    """Agents that have the same spaces and share a policy."""

    name: str
    agents: tuple[str, ...]
    observation_space: spaces.Box
    """Flat and float32. Its entries are called channels."""
    action_space: ActionSpace
    """A Discrete or flat MultiDiscrete that starts at 0, or a flat Box."""
    team: str | None = "all"
    """Only agents of one team can share a zone. With `None`, the user must name the teams."""
    parts: tuple[Part, ...] = ()
    """What the channels stand for, in order. With none, they are all numbers."""

    @property
    def channels(self) -> int:
        return self.observation_space.shape[0]

    @property
    def spans(self) -> list[tuple[Part, slice]]:
        """Each part, with its channels."""
        parts = self.parts or (Part("", "numbers", (self.channels,)),)
        ends = accumulate(part.size for part in parts)
        return [(part, slice(end - part.size, end)) for part, end in zip(parts, ends, strict=True)]


def role_slots(roles: Sequence[Role]) -> dict[str, slice]:
    """Each role's part of the `agents` axis."""
    ends = np.cumsum([len(role.agents) for role in roles]).tolist()
    return {
        role.name: slice(end - len(role.agents), end) for role, end in zip(roles, ends, strict=True)
    }


class Zones(NamedTuple):
    """Who sees whom. A row of `members` is the same for every agent of one zone."""

    members: np.ndarray
    """int16 [envs, agents, size]: the slots in the agent's zone, its own too, then -1s.

    They are ordered by role and content, not by slot. An agent that is not alive is alone.
    """
    offsets: np.ndarray
    """float32 [envs, agents, 2]: the agent's estimated position from its zone's centre.

    The unit is the zone radius or, if that is unlimited, the zone's longest merged link.
    """


@dataclass
class View:
    """The world at one moment. An env never changes an array that it has handed out."""

    observations: ByRole
    """float32 [envs, the role's agents, channels]. Zeros for an agent that is not alive."""
    alive: np.ndarray
    """bool [envs, agents]: has an observation. Still true just after the agent's last step."""
    acting: np.ndarray
    """bool [envs, agents]: its action counts in the next step."""
    action_masks: ByRole = field(default_factory=dict)
    """bool [envs, the role's agents, actions], in every view for the roles that have masks.

    A MultiDiscrete's masks are side by side, one for each of its entries.
    """
    state: np.ndarray | None = None
    """float32 [envs, size]: the global state."""
    positions: np.ndarray | None = None
    """[envs, agents, 2 or 3]: true positions, which only decide who is in range."""
    estimates: np.ndarray | None = None
    """[envs, agents, 2]: positions as the agents know them, if not the true ones."""
    links: np.ndarray | None = None
    """bool [envs, agents, agents], symmetric: the pairs that can talk. `None` means all."""
    zones: Zones | None = None
    """Set by the bridging zone."""


class Outcome(NamedTuple):
    """What one step did. An agent can be rewarded or end on a step in which it did not act."""

    rewards: np.ndarray
    """float [envs, agents]. Zero for an agent that is not in the episode."""
    terminated: np.ndarray
    """bool [envs, agents]: true once, on the step that ends the agent for good."""
    truncated: np.ndarray
    """bool [envs, agents]: true once, on the step that cuts the agent short."""
    done: np.ndarray
    """bool [envs]: the episode is over."""
    metrics: Mapping[str, np.ndarray] = {}
    """[envs] each: the episode's own measures, meaningful only where `done`."""


class Step(NamedTuple):
    outcome: Outcome
    last: View
    """Just after the actions, before any reset."""
    view: View
    """What to act on next: `last` itself, unless some copy started a new episode."""


class BatchedEnv(ABC):
    """Subclasses set `roles` and `copies`, and write the four abstract methods."""

    roles: tuple[Role, ...]
    copies: int

    @abstractmethod
    def seed(self, seeds: Sequence[int]) -> None:
        """Start one random stream for each copy. No copy draws from another's."""

    @abstractmethod
    def restart(self, which: np.ndarray) -> None:
        """Begin a new episode in the copies where `which` (bool [envs]) is true."""

    @abstractmethod
    def advance(self, actions: ByRole) -> Outcome:
        """Apply int [envs, the role's agents] or float [envs, the role's agents, size] actions.

        A MultiDiscrete's have a last axis too. Those of agents that are not acting are ignored.
        """

    @abstractmethod
    def observe(self) -> View:
        """The present view. It changes nothing and draws no random numbers."""

    def reset(self, seeds: Sequence[int]) -> View:
        self.seed(seeds)
        self.restart(np.ones(self.copies, bool))
        return self.observe()

    def step(self, actions: ByRole) -> Step:
        """Advance every copy, and restart those whose episode ended."""
        outcome = self.advance(actions)
        last = self.observe()
        if not np.count_nonzero(outcome.done):  # Quicker than `any`.
            return Step(outcome, last, last)
        self.restart(outcome.done)
        return Step(outcome, last, self.observe())

    def render(self, copy: int = 0) -> np.ndarray:
        """One copy as a uint8 [height, width, 3] picture."""
        raise NotImplementedError(f"{type(self).__name__} draws no pictures")

    def snapshot(self) -> dict[str, np.ndarray] | None:
        """All that `restore` needs to go on exactly, random streams too. `None` if it cannot."""
        return None

    def restore(self, snapshot: Mapping[str, np.ndarray]) -> None:
        raise NotImplementedError(f"{type(self).__name__} takes no snapshots")

    def close(self) -> None:  # noqa: B027
        """Release whatever the copies hold."""

    @cached_property
    def agents(self) -> tuple[str, ...]:
        return tuple(agent for role in self.roles for agent in role.agents)

    @cached_property
    def slots(self) -> dict[str, slice]:
        return role_slots(self.roles)
