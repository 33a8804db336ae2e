"""All that is needed to build a team's networks, apart from their weights."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.protocol import Role, role_slots
from bridgezone.envs.zones import team_indices
from bridgezone.errors import InputError
from bridgezone.models.config import ModelConfig

if TYPE_CHECKING:
    from bridgezone.models.frozen import FrozenAutoencoder
    from bridgezone.models.networks import Network


@dataclass(frozen=True)
class Blueprint:
    roles: tuple[Role, ...]
    zone: ZoneConfig
    model: ModelConfig
    network_class: str
    """As "module:class"."""
    network_options: dict[str, Any] = field(default_factory=dict)
    state_size: int = 0
    """Of the env's global state, if it has one and a critic or mixer reads it."""

    @property
    def role_names(self) -> list[str]:
        return [role.name for role in self.roles]

    def teammates(self, role: str) -> list[str]:
        """The roles whose values are mixed with this one's, itself too."""
        team_of = {each.name: each.team for each in self.roles}
        if self.zone.teams is not None:
            indices = team_indices(self.roles, self.zone.teams)
            team_of = {
                name: str(indices[slots][0]) if len(set(indices[slots])) == 1 else None
                for name, slots in role_slots(self.roles).items()
            }
        if team_of[role] is None:
            raise InputError(
                f"vdn and qmix learn from a team's mean reward, and the agents of the role {role} "
                "are not known to be on one team. Name the teams in zone.teams, with a role for "
                "each side in env.roles, or use ddqn."
            )
        return [name for name, team in team_of.items() if team == team_of[role]]

    def build(self, role: Role, autoencoder: "FrozenAutoencoder | None") -> "Network":
        return resolve_name(self.network_class)(role, self, autoencoder, **self.network_options)
