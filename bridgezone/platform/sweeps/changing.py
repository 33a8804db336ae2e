"""What may change when a sweep goes on: the amount of work, and never what is compared."""

from functools import reduce

from bridgezone.errors import InputError
from bridgezone.platform.entries import dotted, merge
from bridgezone.platform.flat import differences
from bridgezone.platform.layers import Overrides, read_layers
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import make_plan
from bridgezone.platform.seed_lists import Seeds, listed_seeds
from bridgezone.platform.sweeps.config import MOST_CONFIGS, SweepConfig, settings_in
from bridgezone.platform.sweeps.design import Design
from bridgezone.platform.sweeps.making import first_candidates
from bridgezone.platform.validation import validate
from bridgezone.storage.sweep_folder import Sweep

CHANGEABLE = ("trials", "confirm", "parallel")


def changed_settings(folder: Sweep, seeds: Seeds | None, overrides: Overrides) -> SweepConfig:
    before, allowed = settings_in(folder), [f"sweep.{name}" for name in CHANGEABLE]
    layers = read_layers({"sweep": {"arms": folder.settings["arms"]}}, overrides, presets={})
    keys = [dotted(key) for key, entry in layers[-1].walk() if not isinstance(entry.value, dict)]
    for key in keys:
        if key not in allowed:
            raise InputError(
                f"{key} was fixed when the sweep began. You can change: {', '.join(allowed)}."
            )
    given = validate(SweepConfig, reduce(merge, layers), ("sweep",))
    changes = {name: getattr(given, name) for name in CHANGEABLE if f"sweep.{name}" in keys}
    if seeds is not None:
        added = listed_seeds(seeds)
        if any(c.confirms for c in folder.configs) and set(added) & set(before.fresh_seeds):
            raise InputError("The winner was confirmed on some of these seeds. Choose others.")
        changes["seeds"] = listed_seeds(list(dict.fromkeys([*before.seed_list, *added])))
    after = before.model_copy(update=changes)
    if after.trials < before.trials:
        raise InputError("resume can raise sweep.trials, but not lower it.")
    if sum(map(after.budget, after.arms)) > MOST_CONFIGS:
        raise InputError(f"A sweep has at most {MOST_CONFIGS:,} configs.")
    if after.trials > before.trials and any(space.grid for space in after.arms.values()):
        raise InputError("More trials would give the searched arms more tuning than the grids.")
    return after


def overrides_towards(folder: Sweep, design: Design) -> dict[str, int | None]:
    """What turns the folder's sweep into this one, seeds apart. Any other difference is refused."""

    def refuse(key: str) -> InputError:
        return InputError(
            f"{folder.location} holds a sweep with another {key}, so --resume cannot continue it. "
            "Choose another --out."
        )

    wanted = design.settings.as_record()
    names = [name for name in wanted if name != "seeds" and wanted[name] != folder.settings[name]]
    for name in names:
        if name not in CHANGEABLE:
            raise refuse(f"sweep.{name}")
    for config, experiment in first_candidates(design):
        recorded = load_experiment(folder.run(config.name).config)
        for key in differences(recorded, make_plan(experiment).experiment):
            if key != "description":
                raise refuse(key)
    return {f"sweep.{name}": wanted[name] for name in names}
