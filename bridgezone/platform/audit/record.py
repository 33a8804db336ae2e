"""An episode as JSON Lines: a header, then a line for each step. docs/inspect.md lists the keys."""

import json
from typing import Any

import numpy as np
from gymnasium import spaces

from bridgezone.algorithms.config import QLearningConfig
from bridgezone.envs.parts import texts_of
from bridgezone.envs.protocol import Role, View
from bridgezone.errors import InputError
from bridgezone.models.formats import number_channels
from bridgezone.platform.audit.episode import Episode, Moment
from bridgezone.platform.audit.plain import numbers, picture_url
from bridgezone.platform.audit.revoking import Revocation
from bridgezone.platform.policy import LearnedPolicy
from bridgezone.storage.files import FORMAT
from bridgezone.user_code.references import file_reference

MAX_BYTES = 64 * 2**20
BATCH = 25
"""Steps whose attention is worked out together."""


class Recording:
    """Plays the whole episode, and keeps the steps in `window` until they fill `MAX_BYTES`."""

    def __init__(self, episode: Episode, window: range) -> None:
        self.episode, self.window, self.stage = episode, window, episode.stage
        self.experiment, env = episode.choice.experiment, episode.stage.env
        self.seats = [(role, row) for role in env.roles for row in range(len(role.agents))]
        self.channels = {role.name: number_channels(role) for role in env.roles}
        self.names = {
            agent: self.stage.channel_names(role, agent)
            for role in env.roles
            for agent in role.agents
        }
        self.probe, zone = None, self.experiment.sharing
        if isinstance(episode.policy, LearnedPolicy):
            from bridgezone.platform.audit.probe import Probe

            alone = None if zone.share == "none" else Revocation(env.roles, zone, env.agents)
            self.probe = Probe(episode.policy, alone, window)
        self.nodes: list[dict[str, Any]] = []
        self._lines: list[str] = []
        self._pending: list[tuple[dict[str, Any], Any]] = []

    def lines(self) -> list[str]:
        for moment in self.episode.moments(self.probe):
            if len(self._pending) == BATCH or moment.actions is None:
                self._flush()
            if moment.actions is not None and moment.step in self.window:
                self._pending.append((self._step(moment), self.probe and self.probe.taken.frames))
        if not self._lines:
            last = len(self.episode.rewards) - 1
            raise InputError(f"--start is {self.window.start:,}, but the last step is {last:,}.")
        return [_line(self._header()), *self._lines]

    def _flush(self) -> None:
        """Completes the pending steps, whose rewards are known by now."""
        steps, frames = [each for each, _ in self._pending], [each for _, each in self._pending]
        self._pending = []
        if steps and self.experiment.sharing.shares_graph:
            for step, graph in zip(steps, self._hypergraphs(frames), strict=True):
                step["graph"] = graph
        for step in steps:
            rewards = numbers(self.episode.rewards[step["step"]])
            for agent, reward in zip(step["agents"], rewards, strict=True):
                agent["reward"] = reward
            self._lines.append(_line(step))
        if sum(map(len, self._lines)) > MAX_BYTES:
            self.window = range(0)
            if self.probe is not None:
                self.probe.window = self.window

    def _hypergraphs(self, frames: list[Any]) -> Any:
        from bridgezone.platform.audit.hypergraphs import hypergraphs, node_list

        assert self.probe is not None
        team = self.probe.policy.team
        if not self.nodes:
            indexed = {
                agent: dict(zip(self.channels[role.name].tolist(), self.names[agent], strict=True))
                for role in self.stage.env.roles
                for agent in role.agents
            }
            self.nodes = node_list(team, frames[0], indexed)
        return hypergraphs(team, frames, [node["agent"] for node in self.nodes])

    def _header(self) -> dict[str, Any]:
        choice, zone, mission = self.episode.choice, self.experiment.sharing, self.stage.mission
        by_value = isinstance(self.experiment.algorithm, QLearningConfig)
        return {
            "format": FORMAT,
            "run": choice.run.path.resolve().name,
            "seed": choice.seed,
            "episode": choice.episode,
            "env": _without_folder(self.experiment.env.id),
            "algorithm": _without_folder(self.experiment.algorithm.name),
            "share": _without_folder(zone.share),
            "radius": zone.radius,
            "revoked": self.episode.revocation.agents,
            "length": len(self.episode.rewards),
            "evaluation": self.episode.summary,
            "scores": "action value" if by_value else "probability",
            "area": mission and mission.config.area,
            "agents": [
                {
                    "name": agent,
                    "role": role.name,
                    "channels": self.names[agent],
                    "actions": self.stage.action_names(role, agent),
                }
                for role in self.stage.env.roles
                for agent in role.agents
            ],
            "nodes": self.nodes,
        }

    def _step(self, moment: Moment) -> dict[str, Any]:
        step = {
            "step": moment.step,
            "agents": [self._agent(moment, slot) for slot in range(len(self.seats))],
            "zones": _zones(moment.view, self.stage.env.agents),
        }
        if (scenery := self.stage.scenery()) is not None:
            step["scenery"] = scenery
        elif (picture := self.stage.picture()) is not None:
            step["picture"] = picture_url(picture)
        return step

    def _agent(self, moment: Moment, slot: int) -> dict[str, Any]:
        view, (role, row) = moment.view, self.seats[slot]
        agent: dict[str, Any] = {"name": role.agents[row], "alive": bool(view.alive[0, slot])}
        if not agent["alive"]:
            return agent
        seen = view.observations[role.name][0, row]
        agent["observation"] = numbers(seen[self.channels[role.name]])
        for part, span in role.spans:
            if part.kind == "text":
                agent.setdefault("texts", {})[part.name] = texts_of(seen[None, span])[0]
            elif part.kind == "image":
                picture = seen[span].reshape(part.shape)
                agent.setdefault("images", {})[part.name] = picture_url(picture)
        if view.positions is not None and np.isfinite(view.positions[0, slot]).all():
            agent["position"] = view.positions[0, slot, :2].astype(float).round(4).tolist()
        if view.acting[0, slot] and moment.actions is not None:
            agent["action"] = numbers(moment.actions[role.name][0, row])
            if self.probe is not None:
                agent |= self._alternatives(role, row)
        return agent

    def _alternatives(self, role: Role, row: int) -> dict[str, Any]:
        assert self.probe is not None
        found, alone = {}, self.probe.alone
        if alone is not None:
            found["action_alone"] = numbers(alone.actions[role.name][0, row])
        for key, decision in (("scores", self.probe.taken), ("scores_alone", alone)):
            if decision is not None and isinstance(role.action_space, spaces.Discrete):
                scores = decision.outputs[role.name][0, row]
                if not isinstance(self.experiment.algorithm, QLearningConfig):
                    scores = (odds := np.exp(scores - scores.max())) / odds.sum()
                legal = decision.frames.get(f"masks/{role.name}")
                found[key] = numbers(
                    scores if legal is None else np.where(legal[0, row], scores, np.nan)
                )
        return found


def _without_folder(name: str) -> str:
    """A page is passed around, so it does not tell where its maker keeps the run."""
    reference = file_reference(name)
    return f"{reference.file.as_posix()}:{reference.name}" if reference else name


def _zones(view: View, agents: tuple[str, ...]) -> list[list[str]]:
    """Every live agent is in one."""
    members = np.arange(len(agents))[:, None] if view.zones is None else view.zones.members[0]
    zones = {tuple(sorted(row[row >= 0].tolist())) for row in members[view.alive[0]]}
    return [[agents[slot] for slot in zone] for zone in sorted(zones)]


def _line(content: dict[str, Any]) -> str:
    return json.dumps(content, allow_nan=False, separators=(",", ":")) + "\n"
