"""The memory that a seed needs, known without torch or a trained autoencoder.

The figures err low, so as not to refuse what would have fitted.
"""

from collections.abc import Sequence
from contextlib import closing
from itertools import pairwise

import psutil

from bridgezone.algorithms.config import OffPolicyConfig, OnPolicyConfig
from bridgezone.algorithms.replay_size import frames_kept
from bridgezone.envs.protocol import Role
from bridgezone.envs.registry import make_env
from bridgezone.models.formats import TEXT_WIDTH, number_channels
from bridgezone.models.layout import node_counts
from bridgezone.platform.config import Experiment

FLOAT = 4
PROBED_COPIES = 32


class Footprint:
    """All in bytes."""

    def __init__(self, experiment: Experiment, roles: Sequence[Role], state_size: int = 0) -> None:
        self.experiment, self.roles, self.state_size = experiment, roles, state_size
        self.agents = sum(len(role.agents) for role in roles)
        graph = experiment.zone.shares_graph
        nodes = node_counts(experiment.gae, roles) if graph else {}
        self.nodes = sum(len(role.agents) * nodes.get(role.name, 0) for role in roles)

    @property
    def frame(self) -> int:
        """One env step of `Frames`, without its action masks and summaries."""
        experiment, zone = self.experiment, self.experiment.zone
        each = 1 + FLOAT * (getattr(experiment.algorithm, "gru", None) or 0)
        if zone.share != "none":
            each += 2 * min(zone.max_size, self.agents) + 2 * FLOAT
        if zone.shares_graph:
            each += 2 * zone.bridges.arity + 2
        seen = sum(
            len(role.agents)
            * {"numbers": FLOAT * part.size, "image": part.size, "text": 2 * TEXT_WIDTH}[part.kind]
            for role in self.roles
            for part, _ in role.spans
        )
        graph = self.nodes * (FLOAT * (experiment.gae.latent + 2) + 8)
        return seen + self.agents * each + graph + FLOAT * self.state_size

    @property
    def replay(self) -> int:
        algorithm = self.experiment.algorithm
        return self._stored(algorithm.buffer) if isinstance(algorithm, OffPolicyConfig) else 0

    @property
    def round(self) -> int:
        """This one both in steps and joined, and the one before."""
        rollout = self.experiment.rollout
        return 3 * rollout.steps * (self.frame + self._transition)

    @property
    def acting(self) -> int:
        """One pass over a runner's envs. It keeps no layer's output for a gradient."""
        rollout = self.experiment.rollout
        return rollout.envs // max(rollout.runners, 1) * self._activations // 3

    @property
    def update(self) -> int:
        """One pass over a replayed batch. PPO takes its minibatches in small pieces."""
        algorithm, learners = self.experiment.algorithm, self.experiment.resources.learners
        if not isinstance(algorithm, OffPolicyConfig):
            return 0
        step = 2 * self.frame + self._activations + self._graph_activations
        return algorithm.batch_size // max(learners, 1) * step

    @property
    def weights(self) -> int:
        """The learner's and the runner's, the gradient, and Adam's two moments."""
        heads = 2 if isinstance(self.experiment.algorithm, OnPolicyConfig) else 1
        layers = (pair for role in self.roles for pair in pairwise(self._widths(role)))
        return 5 * FLOAT * heads * sum(inputs * outputs for inputs, outputs in layers)

    @property
    def _transition(self) -> int:
        """Two frame numbers, and for each agent a reward, two flags and an action."""
        return 2 * 8 + 4 * FLOAT * self.agents

    def _stored(self, steps: int) -> int:
        frames = frames_kept(steps, self.experiment.rollout.length)
        return frames * self.frame + steps * self._transition

    def _widths(self, role: Role) -> list[int]:
        model = self.experiment.model
        hidden = model.hidden_by_role.get(role.name, model.hidden) if model.body == "mlp" else []
        return [len(number_channels(role)), *hidden]

    @property
    def _graph_activations(self) -> int:
        """Of one env step. A layer keeps its output and its two projections, for every node."""
        graph = self.experiment.model.graph
        *early, last = graph.widths
        return 3 * FLOAT * self.nodes * (graph.heads * sum(early) + last)

    @property
    def _activations(self) -> int:
        """Of one env step's agents and messages, in the role that has most."""
        model, zone = self.experiment.model, self.experiment.zone
        by_role = [0]
        for role in self.roles:
            agents = len(role.agents)
            # A radius, or teams, may leave everyone alone.
            full = zone.share != "none" and zone.radius is None and zone.teams is None
            senders = min(zone.max_size, agents) - 1 if full else 0
            by_role.append(agents * (sum(self._widths(role)[1:]) + 3 * senders * model.message))
        return FLOAT * max(by_role)


def env_bytes(experiment: Experiment) -> int:
    """Of all the copies of the env, from a few that are made now. 0 if there are hardly more."""
    copies, process = experiment.rollout.envs, psutil.Process()
    if copies <= 8 * PROBED_COPIES:
        return 0
    zone, used = experiment.zone, [process.memory_info().rss]
    with closing(make_env(experiment.env, zone, 1)) as one:
        one.reset([0])
        # Copies may land in memory that was freed earlier, so a snapshot can say more.
        saved = sum(array.nbytes for array in (one.snapshot() or {}).values())
        used.append(process.memory_info().rss)
        with closing(make_env(experiment.env, zone, 1 + PROBED_COPIES)) as several:
            several.reset(range(several.copies))
            used.append(process.memory_info().rss)
    first, second = (max(after - before, 0) for before, after in pairwise(used))
    return max((second - first) // PROBED_COPIES, saved) * copies
