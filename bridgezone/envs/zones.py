"""The bridging zone for batched envs: who sees whom."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bridgezone.envs import zone_kernel
from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.protocol import BatchedEnv, ByRole, Outcome, Role, Step, View, Zones
from bridgezone.errors import InputError, suggestion

MOST_AGENTS = np.iinfo(np.int16).max
_ALL_LINKS = np.empty((0, 0, 0), bool)


def team_indices(roles: Sequence[Role], teams: Sequence[Sequence[str]] | None) -> np.ndarray:
    """int64 [agents]: equal for agents that may share. Whoever `teams` leaves out is alone."""
    if teams is None:
        names = [role.team for role in roles for _ in role.agents]
        if None in names:
            raise InputError(
                "The players of this game would read what their opponents see. "
                "Set zone.share=none, or say who may share with zone.teams."
            )
        return np.array([names.index(name) for name in names], np.int64)
    agents = [agent for role in roles for agent in role.agents]
    named = {agent: (agent,) for agent in agents} | {role.name: role.agents for role in roles}
    listed: dict[str, int] = {}
    for index, team in enumerate(teams):
        for name in team:
            if name not in named:
                hint = suggestion(name, named)
                raise InputError(f"zone.teams names {name!r}, which is no role or agent. {hint}")
            for agent in named[name]:
                if listed.setdefault(agent, index) != index:
                    raise InputError(f"zone.teams puts {agent} in two teams.")
    return np.array([listed.get(agent, -1 - slot) for slot, agent in enumerate(agents)], np.int64)


class ZoneFormer:
    """Partitions the agents of each copy into zones.

    Live links between teammates within the radius are merged shortest first, skipping any merge
    past the size cap. Equally long links go by their ends' roles and positions.
    """

    def __init__(self, roles: Sequence[Role], zone: ZoneConfig) -> None:
        counts = [len(role.agents) for role in roles]
        if sum(counts) > MOST_AGENTS:
            raise InputError(
                f"Zones are formed among at most {MOST_AGENTS:,} agents, and this env has "
                f"{sum(counts):,}. Set zone.share=none."
            )
        self.roles = roles
        self.teams = team_indices(roles, zone.teams)
        self.size = min(zone.max_size, len(self.teams))
        self.radius = math.inf if zone.radius is None else float(zone.radius)
        self._kinds = np.repeat(np.arange(len(roles)), counts)
        self._spans = np.cumsum([0, *np.repeat([role.channels for role in roles], counts)])

    def check(self, view: View) -> None:
        if view.positions is None and self.radius < math.inf:
            raise InputError(
                "zone.radius needs the agents' positions, and this env gives none. "
                "Name a function in zone.positions, or leave the radius unlimited."
            )

    def __call__(self, view: View) -> Zones:
        self.check(view)
        envs, agents = view.alive.shape
        if view.positions is None:
            positions, estimates = np.empty((envs, agents, 0)), np.zeros((envs, agents, 2))
        else:
            positions = np.ascontiguousarray(view.positions, np.float64)
            known = positions[..., :2] if view.estimates is None else view.estimates
            estimates = np.ascontiguousarray(known, np.float64)
        links = _ALL_LINKS if view.links is None else np.ascontiguousarray(view.links, bool)
        rows = [view.observations[role.name].reshape(envs, -1) for role in self.roles]
        contents = np.concatenate(rows, axis=1, dtype=np.float32)
        # The kernel checks no bounds.
        if (
            agents != len(self.teams)
            or positions.shape[:2] != (envs, agents)
            or estimates.shape != (envs, agents, 2)
            or links.shape not in (_ALL_LINKS.shape, (envs, agents, agents))
            or contents.shape[1] != self._spans[-1]
        ):
            raise InputError("The env's view has arrays whose shapes do not fit its roles.")
        members = np.full((envs, agents, self.size), -1, np.int16)
        offsets = np.zeros((envs, agents, 2), np.float32)
        world = (np.ascontiguousarray(view.alive), links, positions, estimates, contents)
        rules = (self._spans, self._kinds, self.teams, self.radius)
        zone_kernel.form(*world, *rules, members, offsets)
        return Zones(members, offsets)


class Zoned(BatchedEnv):
    """`env`, with `zones` set in every view. With a finite radius, making it resets `env`."""

    def __init__(self, env: BatchedEnv, zone: ZoneConfig) -> None:
        self.env, self.roles, self.copies = env, env.roles, env.copies
        self.form = ZoneFormer(env.roles, zone)
        if zone.radius is not None:
            self.form.check(env.reset(range(env.copies)))

    def _zoned(self, view: View) -> View:
        return replace(view, zones=self.form(view))

    def observe(self) -> View:
        return self._zoned(self.env.observe())

    def step(self, actions: ByRole) -> Step:
        outcome, last, view = self.env.step(actions)
        zoned = self._zoned(last)
        return Step(outcome, zoned, zoned if view is last else self._zoned(view))

    def seed(self, seeds: Sequence[int]) -> None:
        self.env.seed(seeds)

    def restart(self, which: np.ndarray) -> None:
        self.env.restart(which)

    def advance(self, actions: ByRole) -> Outcome:
        return self.env.advance(actions)

    def render(self, copy: int = 0) -> np.ndarray:
        return self.env.render(copy)

    def snapshot(self) -> dict[str, np.ndarray] | None:
        return self.env.snapshot()

    def restore(self, snapshot: Mapping[str, np.ndarray]) -> None:
        self.env.restore(snapshot)

    def close(self) -> None:
        self.env.close()
