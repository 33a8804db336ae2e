"""All that is needed to build a team's networks, apart from their weights."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.protocol import Role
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

    def build(self, role: Role, autoencoder: "FrozenAutoencoder | None") -> "Network":
        return resolve_name(self.network_class)(role, self, autoencoder, **self.network_options)
