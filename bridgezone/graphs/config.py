"""Settings of the proximity graphs and the bridges."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from bridgezone.settings import Settings, name_or_code

BUILDERS = ("knn_gabriel", "gabriel", "delaunay", "knn", "complete")


class ProximityConfig(Settings):
    """How an observation's nodes are joined into a graph (Algorithm 1)."""

    builder: Annotated[str, name_or_code(*BUILDERS)] = "knn_gabriel"
    """Picks the edges: knn_gabriel, gabriel, delaunay, knn, complete or your `file.py:function`."""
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
        keys = ["k", "alpha", "beta", *([] if self.builder in BUILDERS else ["connect"])]
        return {key: "builder" for key in keys if key not in used}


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
