"""The `sweep` section of a config."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt, model_validator

from bridgezone.platform.seed_lists import MOST_SEEDS, listed_seeds
from bridgezone.settings import Settings
from bridgezone.storage.files import reading
from bridgezone.storage.sweep_folder import Sweep
from bridgezone.user_code.references import portable, rewritten

MOST_CONFIGS = 1000
ONLY_ARM = "config"
"""The arm of a sweep that names none."""


class Range(Settings):
    """The numbers that the search may give one key."""

    low: float
    """The least."""
    high: float
    """The greatest."""
    log: bool = False
    """Spread the draws evenly over the orders of magnitude."""
    integer: bool = False
    """Whole numbers only."""

    @model_validator(mode="after")
    def _holds_numbers(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        if self.log and self.low <= 0:
            raise ValueError("low must be above 0 on a log scale")
        if self.integer and (self.low % 1 or self.high % 1):
            raise ValueError("an integer range needs whole numbers for low and high")
        return self

    def rounded(self, value: float) -> float:
        """To four digits of the range's width, or of the value on a log scale, for legibility."""
        if self.integer:
            return round(value)
        scale = value if self.log else self.high - self.low
        return min(max(round(value, 3 - math.floor(math.log10(scale))), self.low), self.high)


def _distinct(values: list[Any]) -> list[Any]:
    if len({repr(value) for value in values}) < len(values):
        raise ValueError("a value is listed twice")
    return values


Choices = Annotated[list[Any], Field(min_length=1), AfterValidator(_distinct)]


class Space(Settings):
    """What is varied."""

    grid: dict[str, Choices] = {}
    """Dotted keys, each with a list of values. Every combination is run."""
    search: dict[str, Range | Choices] = {}
    """Dotted keys, each with a range or a list of values, for Optuna's TPE to choose from."""

    @property
    def dimensions(self) -> dict[str, Range | list[Any]]:
        return {**self.grid, **self.search}


class AshaConfig(Settings):
    """Asynchronous successive halving, which stops the configs that trail."""

    rungs: int = Field(default=2, ge=1, le=8)
    """How often a config is judged before its end."""
    reduction: int = Field(default=3, ge=2, le=16)
    """The best 1 in this many go on from a rung, for this many times the steps."""


def _valid_seeds(seeds: int | list[int]) -> int | list[int]:
    listed_seeds(seeds)
    return seeds


class SweepConfig(Space):
    """What `bridgezone sweep` compares, and how. Its grid or search applies to every arm."""

    metric: str = "return"
    """What ranks the configs: a name in the final evaluation, or `return_by_role.ROLE`."""
    mode: Literal["max", "min"] = "max"
    """Whether more of the metric is better, or less."""
    show: list[str] = []
    """Other metrics for the table."""
    seeds: Annotated[int | list[int], AfterValidator(_valid_seeds)] = 3
    """The seeds of every config: how many, counted from 0, or which ones."""
    confirm: Annotated[int, Field(ge=0, le=MOST_SEEDS)] | None = None
    """How many fresh seeds a winner is run on. `null` is as many as `seeds`."""
    arms: dict[str, Space] = {}
    """Names, each with the settings that it changes, and its own `extends`, `grid` or `search`."""
    only: Annotated[list[str], Field(min_length=1)] | None = None
    """Run just these arms."""
    trials: int = Field(default=20, ge=1, le=MOST_CONFIGS)
    """Configs that the search tries for each arm."""
    random_trials: PositiveInt = 8
    """How many of them are drawn at random, before TPE takes over."""
    parallel: PositiveInt = 4
    """Most configs of an arm that TPE has under way at once. Raise it to fill a cluster."""
    search_seed: NonNegativeInt = 0
    """Seed of the search's draws."""
    asha: AshaConfig | None = None
    """Stop trailing configs early. `{}` takes the defaults."""

    @property
    def seed_list(self) -> list[int]:
        return listed_seeds(self.seeds)

    @property
    def fresh_seeds(self) -> list[int]:
        """From where `--seeds N` cannot reach, so that seeds added later are not among them."""
        used = set(self.seed_list)
        count = len(used) if self.confirm is None else self.confirm
        return [seed for seed in range(MOST_SEEDS, 3 * MOST_SEEDS) if seed not in used][:count]

    @property
    def sign(self) -> int:
        return 1 if self.mode == "max" else -1

    @property
    def is_tuned(self) -> bool:
        return any(self.budget(arm) > 1 for arm in self.arms)

    def budget(self, arm: str) -> int:
        """How many configs the arm has in the end."""
        space = self.arms[arm]
        return self.trials if space.search else math.prod(map(len, space.grid.values()))

    def as_record(self) -> dict[str, Any]:
        """For sweep.json, which names no place on this machine."""
        return rewritten(self.model_dump(mode="json"), portable)

    def unused(self) -> dict[str, str]:
        if any(space.search for space in (self, *self.arms.values())):
            return {}
        return dict.fromkeys(["trials", "random_trials", "parallel", "search_seed"], "search")


def settings_in(sweep: Sweep) -> SweepConfig:
    with reading(sweep.index):
        return SweepConfig.model_validate(sweep.settings)


def is_arm_name(name: str) -> bool:
    """An arm's name is a folder's too. The endings that other folders get are kept free."""
    taken = re.search(r"-(\d{3}|confirm)$|\.(json|yaml)$", name, re.IGNORECASE)
    return not taken and bool(re.fullmatch(r"\w[\w.+-]{0,59}", name))
