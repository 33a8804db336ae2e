"""Settings of the proximity graphs and the bridges."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from bridgezone.settings import Settings


class ProximityConfig(Settings):
    """How an observation's nodes are joined into a graph (Algorithm 1)."""

    builder: Literal["knn_gabriel", "gabriel", "delaunay", "knn", "complete"] = "knn_gabriel"
    """The rule that picks the edges."""
    k: PositiveInt = 6
    """Base number of neighbours."""
    alpha: PositiveFloat = 1.5
    """How strongly local density scales the number of neighbours."""
    beta: float = Field(default=1.0, gt=0, le=1)
    """Size of the Gabriel disk. Below 1, more edges survive."""
    connect: bool = True
    """Join separate pieces by the edges of the minimum spanning tree."""

    def unused(self) -> dict[str, str]:
        used = {
            "knn_gabriel": {"k", "alpha", "beta"},
            "gabriel": {"beta"},
            "knn": {"k"},
        }.get(self.builder, set())
        return {key: "builder" for key in ("k", "alpha", "beta") if key not in used}


class BridgeConfig(Settings):
    """How a zone's graphs are joined into a hypergraph (Algorithm 2)."""

    arity: int = Field(default=4, ge=2, le=16)
    """Most vertices in a bridge (r)."""
    min_arity: int = Field(default=2, ge=2)
    """Fewest vertices in a bridge (s_min)."""
    radius: PositiveFloat = 1.5
    """A bridge's vertices fit in a circle of this radius (ρ)."""
    max_load: PositiveInt = 3
    """Most bridges through one vertex (L)."""
    budget: NonNegativeInt = 10_000
    """Most candidates tried when the greedy choice stalls."""

    @model_validator(mode="after")
    def _arities_agree(self) -> Self:
        if self.min_arity > self.arity:
            raise ValueError(f"min_arity ({self.min_arity}) is above arity ({self.arity})")
        return self
