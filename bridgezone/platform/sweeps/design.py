"""A sweep, checked to be a fair comparison in which every setting counts. Makes no env."""

import re
from dataclasses import dataclass
from itertools import zip_longest

from bridgezone.platform.entries import dotted
from bridgezone.platform.flat import flat_settings
from bridgezone.platform.layers import Overrides, Source
from bridgezone.platform.seed_lists import Seeds, listed_seeds
from bridgezone.platform.sweeps.config import MOST_CONFIGS, SweepConfig
from bridgezone.platform.sweeps.loading import Declared, read_sweep
from bridgezone.platform.sweeps.points import (
    Candidate,
    corners_of,
    covers,
    dimension_key,
    grid_of,
    space_of,
)
from bridgezone.user_code.references import references_in

_DEFINES_REWARD = re.compile(r"reward|penalt|bonus|shaping|local_ratio|kwargs\.objective$")
_MADE_OF_REWARDS = re.compile(r"return($|_by_role\.)|reward")


@dataclass(frozen=True)
class Design:
    declared: Declared
    settings: SweepConfig
    """With each arm's whole space under its name, and none beside the arms."""
    candidates: dict[str, list[Candidate]]
    """By arm: the configs of its grid, or the corners of its search."""

    def fixed(self) -> list[Candidate]:
        """Those that no search chooses. Arms take turns, so that a sweep cut short is fair too."""
        arms = self.settings.arms
        grids = [found for arm, found in self.candidates.items() if not arms[arm].search]
        return [candidate for turn in zip_longest(*grids) for candidate in turn if candidate]

    def every(self) -> list[Candidate]:
        return [candidate for found in self.candidates.values() for candidate in found]


def load_sweep(source: Source, overrides: Overrides = (), seeds: Seeds | None = None) -> Design:
    """Reads a sweep and checks all its configs. Any fault is an `InputError` that says where."""
    declared = read_sweep(source, overrides)
    spaces = {arm.name: space_of(declared, arm) for arm in declared.arms}
    chosen = declared.settings.seed_list if seeds is None else listed_seeds(seeds)
    settings = declared.settings.model_copy(
        update={"arms": spaces, "grid": {}, "search": {}, "only": None, "seeds": chosen}
    )
    _check_spaces(declared, settings)
    candidates = {
        arm.name: (corners_of if spaces[arm.name].search else grid_of)(
            declared, arm, spaces[arm.name]
        )
        for arm in declared.arms
    }
    design = Design(declared, settings, candidates)
    for check in (_check_overrides, _check_budgets, _check_searches, _check_scoring):
        check(design)
    return design


def _check_spaces(declared: Declared, settings: SweepConfig) -> None:
    for key in () if declared.settings.only else declared.settings.dimensions:
        if not any(key in space.dimensions for space in settings.arms.values()):
            message = f"varying {key} has no effect, since every arm sets it or has no use for it."
            raise declared.error(dimension_key(declared, key), message)
    for arm, space in settings.arms.items():
        if space.grid and space.search:
            key = next(iter(space.grid))
            raise declared.error(
                dimension_key(declared, key, arm),
                f"a grid and a search do not mix. Move {key} to the search, which takes lists "
                "too, or make an arm of each of its values.",
            )
    if (total := sum(map(settings.budget, settings.arms))) > MOST_CONFIGS:
        raise declared.error((), f"the sweep has {total:,} configs, and at most {MOST_CONFIGS:,}.")
    if settings.asha and all(settings.budget(arm) == 1 for arm in settings.arms):
        raise declared.error(("asha",), "sweep.asha has no effect, since no arm has two configs.")


def _check_overrides(design: Design) -> None:
    """An override lies under the arms, so that it can be for those that have a use for it."""
    arms = design.declared.arms
    effective = {key for each in design.every() for key in flat_settings(each.experiment)}
    for key, entry in arms[0].base[-1].walk():
        if isinstance(entry.value, dict) or any(isinstance(part, int) for part in key):
            continue
        name = dotted(key)
        for arm in arms:
            if arm.own.find(key):
                raise entry.error(
                    f"the arm {arm.name} sets {name} itself. To change it there, override "
                    f"sweep.arms.{arm.name}.{name}."
                )
            if any(covers(varied, name) for varied in design.settings.arms[arm.name].dimensions):
                raise entry.error(f"{name} is varied by the sweep, so this would have no effect.")
        if not any(covers(name, setting) for setting in effective):
            raise entry.error(f"{name} has no effect in any arm. Remove it.")


def _check_budgets(design: Design) -> None:
    """The scripted pilot is a yardstick, and may go untuned."""
    budgets = {
        arm: design.settings.budget(arm)
        for arm, found in design.candidates.items()
        if found[0].experiment.algorithm.name != "scripted" or len(found) > 1
    }
    if len(set(budgets.values())) > 1:
        counts = ", ".join(f"{arm} {budget}" for arm, budget in budgets.items())
        raise design.declared.error(
            ("arms", min(budgets, key=budgets.__getitem__)),
            f"the arms would get unequal tuning. Configs for each: {counts}. Give each a search, "
            "or grids of one size.",
        )


def _check_searches(design: Design) -> None:
    """A search's later runs are made from its first run's config and code, changed by the point."""
    declared = design.declared
    for arm, space in design.settings.arms.items():
        if not space.search:
            continue
        keys = [set(flat_settings(corner.experiment)) for corner in design.candidates[arm]]
        code = [key for key, _ in references_in(space.model_dump()["search"])]
        if sometimes := set.union(*keys) - set.intersection(*keys):
            choice = f"whether {min(sometimes)} applies at all"
        elif methods := code or [key for key in space.search if covers(key, "env.id")]:
            choice = f"the code that {methods[0]} names"
        else:
            continue
        raise declared.error(
            ("search",) if declared.settings.search else ("arms", arm, "search"),
            f"the search chooses {choice}. That is a choice of method, so make an arm of each, "
            "and all get the same tuning.",
        )


def _check_scoring(design: Design) -> None:
    declared, metric = design.declared, design.settings.metric
    flats = [flat_settings(candidate.experiment) for candidate in design.every()]
    if len(counts := {flat["evaluation.episodes"] for flat in flats}) > 1:
        raise declared.error(
            ("arms",),
            f"all configs must play the same episodes, but evaluation.episodes is "
            f"{' and '.join(map(str, sorted(counts)))}. Set it once, beside `sweep:`.",
        )
    if not _MADE_OF_REWARDS.search(metric):
        return
    for key in dict.fromkeys(key for flat in flats for key in flat if key.startswith("env.")):
        values = [flat.get(key) for flat in flats]
        if key == "env.wrappers":
            values = [[w for w in value or () if "reward" in str(w)] for value in values]
        elif not _DEFINES_REWARD.search(key):
            continue
        if any(value != values[0] for value in values):
            raise declared.error(
                ("metric",),
                f"{key} differs between configs and defines the reward, so ranking by {metric} "
                "would favour whichever pays most. Set sweep.metric to one that the reward does "
                "not define, such as sdr.",
            )
