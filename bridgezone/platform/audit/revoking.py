"""Revoking an agent's bridges: P6 of "Bridging Heterogeneous Agents".

Deleting its bridges from a finished hypergraph would not be enough. Its graph has a say in which
of the others' nodes are bridged, its position in their offsets, and the raw branch needs no bridge.
So its links are cut first, and zones and bridges are formed among the rest.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bridgezone.algorithms.episodes import Player
from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.protocol import ByRole, Role, View
from bridgezone.envs.zones import ZoneFormer
from bridgezone.errors import InputError, suggestion


class Revocation:
    """Gives views in which the named agents, or roles, neither send nor receive."""

    def __init__(self, roles: Sequence[Role], zone: ZoneConfig, names: Sequence[str]) -> None:
        names = [names] if isinstance(names, str) else names
        if names and zone.share == "none":
            raise InputError("The agents of this run share nothing, so there is nothing to revoke.")
        agents = [agent for role in roles for agent in role.agents]
        named = {role.name: role.agents for role in roles} | {agent: (agent,) for agent in agents}
        for name in names:
            if name not in named:
                hint = suggestion(name, named)
                raise InputError(f"Cannot revoke {name!r}, which is no agent or role. {hint}")
        chosen = {agent for name in names for agent in named[name]}
        self.agents = [agent for agent in agents if agent in chosen]
        kept = np.array([agent not in chosen for agent in agents])
        self._allowed = np.outer(kept, kept)
        self._form = ZoneFormer(roles, zone) if chosen else None

    def __call__(self, view: View) -> View:
        if self._form is None:
            return view
        working = np.ones((len(view.alive), 1, 1), bool) if view.links is None else view.links
        cut = replace(view, links=working & self._allowed)
        return replace(cut, zones=self._form(cut))


class Revoked:
    """A player that sees only what a revocation leaves."""

    def __init__(self, player: Player, revocation: Revocation) -> None:
        self.player, self.revocation = player, revocation

    def reset(self) -> None:
        self.player.reset()

    def act_batched(self, view: View) -> ByRole:
        return self.player.act_batched(self.revocation(view))
