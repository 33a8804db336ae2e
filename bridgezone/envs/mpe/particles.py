"""What the three twins have in common: state, actions, resets and pictures."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from bridgezone.envs.mpe import physics
from bridgezone.envs.mpe.config import SpeakerListenerConfig
from bridgezone.envs.protocol import BatchedEnv, ByRole, Outcome, Role, View
from bridgezone.envs.streams import Streams
from bridgezone.errors import InputError

STATE = ("positions", "velocities", "messages", "landmarks", "goals", "steps")
PICTURE_SIZE = 400


class Kind(NamedTuple):
    """A role. `moves` and `symbols` are 0 for one that cannot move or speak."""

    name: str
    agents: int
    channels: int
    moves: int
    symbols: int

    def role(self, continuous: bool) -> Role:
        return Role(
            self.name,
            tuple(f"{self.name}_{index}" for index in range(self.agents)),
            spaces.Box(-np.inf, np.inf, (self.channels,), np.float32),
            spaces.Box(0, 1, (self.moves + self.symbols,), np.float32)
            if continuous
            else spaces.Discrete((self.moves or 1) * (self.symbols or 1)),
        )


class ParticleEnv(BatchedEnv):
    """Subclasses give the rewards and the observations.

    Arguments:
        colors: [landmarks, 3]. `goals` holds a landmark for each agent, whether used or not.
        mute: no message is ever heard.
    """

    agent_radius = 0.05
    collides = False

    def __init__(
        self,
        copies: int,
        config: SpeakerListenerConfig,
        kinds: Sequence[Kind],
        colors: np.ndarray,
        mute: bool,
    ) -> None:
        self.copies, self.kinds, self.colors, self.mute = copies, kinds, colors, mute
        self.max_cycles, self.continuous = config.max_cycles, config.continuous_actions
        self.roles = tuple(kind.role(self.continuous) for kind in kinds)
        shape = (copies, len(self.agents))
        self.positions = np.zeros((*shape, 2))
        self.velocities = np.zeros((*shape, 2))
        self.messages = np.zeros((*shape, max(kind.symbols for kind in kinds)), np.float32)
        self.landmarks = np.zeros((copies, len(colors), 2))
        self.goals = np.zeros(shape, np.int64)
        self.steps = np.zeros(copies, np.int64)
        self.streams = Streams([])
        self._everyone, self._nobody = np.ones(shape, bool), np.zeros(shape, bool)

    @abstractmethod
    def rewards(self) -> np.ndarray:
        """[envs, agents]."""

    @abstractmethod
    def observations(self) -> tuple[ByRole, np.ndarray]:
        """By role, and all in a row as the global state."""

    def seed(self, seeds: Sequence[int]) -> None:
        if len(seeds) != self.copies:
            raise InputError(f"{self.copies} copies need as many seeds, not {len(seeds)}.")
        self.streams = Streams(seeds)

    def restart(self, which: np.ndarray) -> None:
        rows = np.flatnonzero(which)
        agents, landmarks = len(self.agents), len(self.colors)
        draws = np.empty((len(rows), 3 * agents + 2 * landmarks))
        for row, draw in zip(rows.tolist(), draws, strict=True):
            self.streams[row].random(out=draw)
        points = (2 * draws[:, agents:] - 1).reshape(len(rows), agents + landmarks, 2)
        self.goals[rows] = draws[:, :agents] * landmarks
        self.positions[rows], self.landmarks[rows] = points[:, :agents], points[:, agents:]
        self.velocities[rows] = self.messages[rows] = self.steps[rows] = 0

    def advance(self, actions: ByRole) -> Outcome:
        forces, said = self._read(actions)
        if not self.mute:
            self.messages = said
        if self.collides:
            physics.add_contacts(self.positions, 2 * self.agent_radius, forces)
        physics.integrate(self.positions, self.velocities, forces)
        self.steps += 1
        done = self.steps >= self.max_cycles
        truncated = done[:, None] & self._everyone if np.count_nonzero(done) else self._nobody
        return Outcome(self.rewards(), self._nobody, truncated, done)

    def _read(self, actions: ByRole) -> tuple[np.ndarray, np.ndarray]:
        """The forces and the messages. A bad action leaves the world as it was."""
        forces, said = np.zeros(self.positions.shape), np.zeros(self.messages.shape, np.float32)
        read = physics.read_continuous if self.continuous else physics.read_discrete
        dtype, dtype_kinds = (np.float32, "iuf") if self.continuous else (np.int64, "iu")
        for kind, role in zip(self.kinds, self.roles, strict=True):
            given = np.asarray(actions.get(role.name, ()))
            shape = (self.copies, kind.agents, *(role.action_space.shape or ()))
            if given.shape != shape or given.dtype.kind not in dtype_kinds:
                raise InputError(
                    f"The actions of {role.name} must be {dtype.__name__} of shape {shape}, "
                    f"not {given.dtype} of shape {given.shape}."
                )
            given, first = np.ascontiguousarray(given, dtype), self.slots[role.name].start
            bad = read(given, first, kind.moves, kind.symbols, forces, said)
            if bad >= 0:
                raise InputError(
                    f"An action of {role.agents[bad]} is NaN or outside {role.action_space}."
                )
        return forces, said

    def observe(self) -> View:
        observations, state = self.observations()
        everyone = self._everyone
        return View(observations, everyone, everyone, state=state, positions=self.positions.copy())

    def snapshot(self) -> dict[str, np.ndarray]:
        arrays = {name: getattr(self, name).copy() for name in STATE}
        return {**arrays, "streams": self.streams.snapshot()}

    def restore(self, snapshot: Mapping[str, np.ndarray]) -> None:
        for name in STATE:
            getattr(self, name)[:] = snapshot[name]
        self.seed(range(self.copies))
        self.streams.restore(snapshot["streams"])

    def agent_colors(self, copy: int) -> np.ndarray:
        """[agents, 3]."""
        return np.tile([0.35, 0.35, 0.85], (len(self.agents), 1))

    def render(self, copy: int = 0) -> np.ndarray:
        points = np.concatenate([self.positions[copy], self.landmarks[copy]])
        colors = np.concatenate([self.agent_colors(copy), self.colors])
        radii = [self.agent_radius] * len(self.agents) + [0.04] * len(self.colors)
        axis = np.linspace(-1, 1, PICTURE_SIZE) * (max(1, np.abs(points).max()) + 0.2)
        picture = np.full((PICTURE_SIZE, PICTURE_SIZE, 3), 255, np.uint8)
        for (x, y), radius, color in zip(points, radii, colors, strict=True):
            picture[(axis - x) ** 2 + (axis[::-1, None] - y) ** 2 <= radius**2] = 255 * color
        return picture
