"""Settings of `bridgezone network`."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, model_validator

from bridgezone.errors import suggestion
from bridgezone.settings import Fraction, Settings

MAX_NODES = 2_000
MAX_ROLES = 32
MAX_METRES = 1e8

Metres = Annotated[float, Field(ge=-MAX_METRES, le=MAX_METRES)]
Depth = Annotated[float, Field(ge=0, le=MAX_METRES)]
Side = Annotated[float, Field(gt=0, le=MAX_METRES)]


class GeometryConfig(Settings):
    """Where nodes are placed, and what a link between two of them measures."""

    seed: NonNegativeInt = 0
    """Seed of everything random."""
    area: tuple[Side, Side] = (200.0, 200.0)
    """Width and length in m of the area over which nodes with no position are spread."""
    gain: float = Field(179.0, gt=0, le=1e9)
    """K/σ of a link's USBL fix, without unit. The default is for 15 kHz at 100 m."""


class RoleConfig(Settings):
    """The nodes of one role."""

    count: int = Field(ge=0, le=MAX_NODES)
    """Number of nodes."""
    depth: Depth = 0.0
    """Their depth in m."""
    positions: list[tuple[Metres, Metres, Depth]] | None = None
    """Each node's `[x, y, depth]` in m. `null` spreads them over `area`."""

    @model_validator(mode="after")
    def _one_position_each(self) -> Self:
        if self.positions is not None and len(self.positions) != self.count:
            raise ValueError(f"count is {self.count}, but positions has {len(self.positions)}")
        return self

    def unused(self) -> dict[str, str]:
        return {} if self.positions is None else {"depth": "positions"}


class NetworkConfig(GeometryConfig):
    """A stochastic block model with a degree cap. The defaults are calibrated to the paper."""

    roles: dict[str, RoleConfig] = Field(
        {
            "C": RoleConfig(count=2, depth=0),
            "M1": RoleConfig(count=2, depth=20),
            "M2": RoleConfig(count=4, depth=40),
            "U1": RoleConfig(count=9, depth=60),
            "U2": RoleConfig(count=9, depth=80),
            "U3": RoleConfig(count=9, depth=100),
        },
        max_length=MAX_ROLES,
    )
    """The roles, by name."""
    links: dict[str, dict[str, Fraction]] = Field(
        {
            "C": {"M1": 0.65, "M2": 0.75, "U1": 0.5, "U2": 0.5, "U3": 0.7},
            "M1": {"U1": 0.45},
            "M2": {"U3": 0.35},
            "U1": {"U2": 0.65, "U3": 0.4},
            "U2": {"U3": 0.55},
        }
    )
    """The chance of a link between nodes of two roles, in either order. Other pairs never link."""
    max_degree: NonNegativeInt | None = 24
    """Most links of one node. `null` is unlimited."""
    draws: Annotated[int, Field(ge=2, le=20_000)] | None = None
    """Networks drawn. `null` is 1,000, or fewer for a large network."""

    @model_validator(mode="after")
    def _describes_a_network(self) -> Self:
        nodes = sum(role.count for role in self.roles.values())
        if not 2 <= nodes <= MAX_NODES:
            raise ValueError(f"a network has 2 to {MAX_NODES:,} nodes, and roles has {nodes:,}")
        for first, row in self.links.items():
            for second in row:
                self._check_link(first, second)
        return self

    def _check_link(self, first: str, second: str) -> None:
        key = f"links.{first}.{second}"
        for name in (first, second):
            if name not in self.roles and "links" not in self.model_fields_set:
                raise ValueError("a file with its own roles needs its own links too")
            if name not in self.roles:
                raise ValueError(f"{key}: {name} is not a role. {suggestion(name, self.roles)}")
        if self.links.get(second, {}).get(first) not in (None, self.links[first][second]):
            raise ValueError(f"{key} and links.{second}.{first} are one link. Set only {key}")


class GraphFileConfig(GeometryConfig):
    """How a GraphML file is read."""

    role_attribute: str | None = None
    """The node attribute that holds the role. `null` takes `role`, if the file has it."""
    use_positions: bool = True
    """Read the attributes `x`, `y` and `depth` (or `z`) as m. Turn off for a drawing's layout."""
    depths: dict[str, Depth] = Field({})
    """Depth in m by role, when the file has no depths. Other roles are at the surface."""
