"""Settings of the env and the bridging zone."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, PositiveFloat, field_validator

from bridgezone.graphs.config import BridgeConfig
from bridgezone.settings import Settings, name_or_code
from bridgezone.user_code.references import anchored, rewritten

IMAGE_SIZE = 96
RESERVED_METRICS = ("return", "return_by_role", "episodes")

Reduction = Literal["last", "sum", "mean", "max", "min"]


class EnvConfig(Settings):
    """The task."""

    id: str
    """A PettingZoo id such as `mpe/simple_spread_v4`, `package.module:factory` or
    `file.py:factory`."""
    kwargs: dict[str, Any] = {}
    """Arguments for the env."""
    wrappers: list[str | dict[str, dict[str, Any]]] = []
    """Applied in order. Each is a name, or `{name: {argument: value}}`."""
    roles: dict[str, Annotated[list[str], Field(min_length=1)]] = {}
    """Each role's agents, by name or pattern. The rest are grouped by their names and spaces."""
    metrics: list[str] | dict[str, Reduction] = []
    """Numbers in the infos to report: `{name: last, sum, mean, max or min}` over an episode's
    steps. A list of names takes the last."""
    image_size: int | None = Field(default=IMAGE_SIZE, ge=16)
    """A PettingZoo env's images are shrunk until no side is longer. `null` keeps them whole."""
    files: list[str] = []
    """More files, folders or patterns for a run to copy with your `file.py`."""

    @property
    def reductions(self) -> dict[str, Reduction]:
        metrics = self.metrics
        return metrics if isinstance(metrics, dict) else dict.fromkeys(metrics, "last")

    @field_validator("roles")
    @classmethod
    def _plain_names(cls, roles: dict[str, list[str]]) -> dict[str, list[str]]:
        for name in roles:
            if not re.fullmatch(r"[\w-]+", name):
                raise ValueError(
                    f"a role's name has only letters, digits, _ and -, unlike {name!r}"
                )
        return roles

    @field_validator("metrics")
    @classmethod
    def _free_names(cls, metrics: Any) -> Any:
        if taken := [name for name in metrics if name in RESERVED_METRICS]:
            raise ValueError(f"{taken[0]} is a name that every evaluation has already")
        return metrics

    @field_validator("id", "wrappers")
    @classmethod
    def _anchor(cls, value: Any) -> Any:
        return rewritten(value, lambda text: anchored(text, Path()))


class ZoneConfig(Settings):
    """Who shares what with whom."""

    share: Annotated[str, name_or_code("none", "raw", "graph", "both", "learned")] = "graph"
    """What reaches an agent from its zone: `none`, `raw` observations, the `graph`, `both`,
    `learned` messages, or what your own `file.py:Class` sends."""
    radius: PositiveFloat | None = None
    """Agents this close, in the env's units, are linked. `null` is unlimited."""
    max_size: int = Field(default=8, ge=2, le=64)
    """Most agents in one zone."""
    teams: list[list[str]] | None = None
    """Lists of roles or agents that may share, or that VDN and QMIX mix. `null` takes the env's
    own teams."""
    positions: str | None = None
    """`file.py:function` that maps a PettingZoo env to `{agent: (x, y)}`."""
    bridges: BridgeConfig = BridgeConfig()

    @property
    def shares_raw(self) -> bool:
        return self.share in ("raw", "both")

    @property
    def shares_graph(self) -> bool:
        return self.share in ("graph", "both")

    def unused(self) -> dict[str, str]:
        if self.share == "none":
            return dict.fromkeys(["radius", "max_size", "positions", "bridges"], "share")
        return {} if self.shares_graph else {"bridges": "share"}
