"""A batch of frames, with what the networks derive from it worked out once for all of them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from numba import njit
from torch import Tensor

from bridgezone.models.features import Frames
from bridgezone.models.gatv2 import Edges

CPU = torch.device("cpu")
# A larger pass leaves the cache, and the system hands out its memory anew each time.
NODES_AT_ONCE, NODES_AT_ONCE_ON_A_GPU = 2**13, 2**22


class Messages(NamedTuple):
    """One entry for each receiver and each other agent that it may read."""

    senders: Tensor
    """Indices into [steps × agents]."""
    receivers: Tensor
    """Indices into [steps × the receiving role's agents]."""
    inboxes: Tensor
    """Indices into [steps × the receiving role's agents × roles]."""
    shares: Tensor
    """[entries, 1]: one over the number of entries in the same inbox."""
    offsets: Tensor
    """[entries, 2]: where the sender is, from the receiver."""


class Inputs:
    NO_SUCCESSOR, NO_DECISION = -1, -2

    def __init__(self, frames: Frames, roles: Sequence[str], device: torch.device) -> None:
        self.successors: np.ndarray | None = None
        """int [steps, agents]: the step of each agent's next decision, for a GRU to learn along."""
        self.remembered: dict[str, Tensor] = {}
        """By role, each GRU's memory after these frames."""
        self.frames = frames
        self.device, self._on_cpu = device, device == CPU
        self.steps, self.agents = frames["alive"].shape
        # Counts come from the arrays, so that a policy can act for a team of another size.
        self.counts: dict[str, int] = {}
        self.slots: dict[str, slice] = {}
        first = 0
        for role in roles:
            self.counts[role] = count = frames[f"observations/{role}"].shape[1]
            self.slots[role] = slice(first, first + count)
            first += count
        self._stored: dict[str, Tensor] = {}
        self._messages: dict[tuple[str, bool], Messages] = {}
        self._edges: Edges | None = None

    def tensor(self, array: np.ndarray | Tensor) -> Tensor:
        if self._on_cpu and type(array) is np.ndarray:
            return torch.from_numpy(array)  # A third of the cost of the call below.
        return torch.as_tensor(array, device=self.device)

    def stored(self, key: str) -> Tensor:
        """One of the frames' arrays. It goes to the device once, however many networks read it."""
        if key not in self._stored:
            self._stored[key] = self.tensor(self.frames[key])
        return self._stored[key]

    @cached_property
    def alive(self) -> Tensor:
        """float32 [steps, agents]."""
        return self.tensor(self.frames["alive"].astype(np.float32))

    def observations(self, role: str) -> Tensor:
        return self.stored(f"observations/{role}")

    def legal(self, role: str) -> np.ndarray | None:
        return self.frames.get(f"masks/{role}")

    def messages(self, role: str, *, bridged: bool = False) -> Messages:
        """From the zone's other members: all, or those that bridges join to the receiver."""
        if (role, bridged) not in self._messages:
            members = self.frames["members"]
            groups = self.frames["components"] if bridged else np.ascontiguousarray(members[..., 0])
            roles = np.arange(len(self.counts)).repeat(list(self.counts.values()))
            senders, inboxes, *rest = _list_messages(
                members,
                groups,
                self.frames["offsets"],
                roles,
                len(self.counts),
                self.slots[role].start,
                self.counts[role],
            )
            arrays = senders, inboxes // len(self.counts), inboxes, *rest
            self._messages[role, bridged] = Messages(*map(self.tensor, arrays))
        return self._messages[role, bridged]

    @cached_property
    def pieces(self) -> list["Inputs"]:
        """Runs of steps whose hypergraphs suit one pass. Empty if all of them do."""
        most = NODES_AT_ONCE if self._on_cpu else NODES_AT_ONCE_ON_A_GPU
        steps = max(1, most // self.frames["neighbours"].shape[1])
        if self.steps <= steps:
            return []
        runs = (slice(first, first + steps) for first in range(0, self.steps, steps))
        parts = ({key: array[run] for key, array in self.frames.items()} for run in runs)
        return [Inputs(frames, list(self.counts), self.device) for frames in parts]

    def edges(self, nodes: Mapping[str, int]) -> Edges:
        """The hypergraphs' 2-section, given each role's number of nodes."""
        if self._edges is None:
            sizes = [nodes[role] for role, count in self.counts.items() for _ in range(count)]
            arrays = (self.frames[key] for key in ("neighbours", "bridges", "points"))
            self._edges = Edges(*_two_section(np.cumsum([0, *sizes]), *arrays))
        return self._edges


@njit(cache=True)
def _list_messages(
    members: np.ndarray,
    groups: np.ndarray,
    positions: np.ndarray,
    roles: np.ndarray,
    role_count: int,
    first: int,
    receivers: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    steps, agents, size = members.shape
    most = steps * receivers * size
    senders, inboxes = np.empty(most, np.int64), np.empty(most, np.int64)
    shares, offsets = np.empty((most, 1), np.float32), np.empty((most, 2), np.float32)
    received = np.zeros(steps * receivers * role_count, np.int64)
    count = 0
    for step in range(steps):
        for agent in range(first, first + receivers):
            for other in members[step, agent]:
                if other < 0 or other == agent or groups[step, other] != groups[step, agent]:
                    continue
                senders[count] = step * agents + other
                inboxes[count] = (step * receivers + agent - first) * role_count + roles[other]
                received[inboxes[count]] += 1
                for axis in range(2):
                    offsets[count, axis] = (
                        positions[step, other, axis] - positions[step, agent, axis]
                    )
                count += 1
    for entry in range(count):
        shares[entry, 0] = 1 / received[inboxes[entry]]
    return senders[:count], inboxes[:count], shares[:count], offsets[:count]


@njit(cache=True)
def _two_section(
    firsts: np.ndarray, neighbours: np.ndarray, bridges: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Edges by destination, self loops included. Features: the length, and 1 for a bridge."""
    steps, nodes = neighbours.shape
    _, agents, arity = bridges.shape
    most = bridges.size * (arity - 1)
    for agent in range(len(firsts) - 1):
        most += steps * (firsts[agent + 1] - firsts[agent]) ** 2
    starts = np.zeros(steps * nodes + 1, np.int32)
    sources = np.empty(most, np.int32)
    features = np.empty((most, 2), np.float32)
    # Each node's places in the step's bridges, as a linked list.
    first_place, next_place = np.empty(nodes, np.int64), np.empty(agents * arity, np.int64)
    count = 0
    for step in range(steps):
        first_place[:] = -1
        for place in range(agents * arity - 1, -1, -1):
            node = bridges[step, place // arity, place % arity]
            if node >= 0:
                next_place[place], first_place[node] = first_place[node], place
        for agent in range(len(firsts) - 1):
            first, end = firsts[agent], firsts[agent + 1]
            for node in range(first, end):
                begin = count
                bits = neighbours[step, node] | np.int64(1) << (node - first)
                for other in range(first, end):
                    # Written always and kept by the bit: a branch here is unpredictable.
                    sources[count] = other
                    count += bits >> (other - first) & 1
                own_edges_end = count
                place = first_place[node]
                while place >= 0:
                    for column in range(arity):
                        other = bridges[step, place // arity, column]
                        if other >= 0 and other != node:
                            sources[count] = other
                            count += 1
                    place = next_place[place]
                for edge in range(begin, count):
                    dx = points[step, sources[edge], 0] - points[step, node, 0]
                    dy = points[step, sources[edge], 1] - points[step, node, 1]
                    features[edge, 0] = np.sqrt(dx * dx + dy * dy)
                    features[edge, 1] = edge >= own_edges_end
                    sources[edge] += step * nodes
                starts[step * nodes + node + 1] = count
    return starts, sources[:count], features[:count]
