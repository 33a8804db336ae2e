"""A sweep's file, taken apart into its settings and each arm's layers."""

import copy
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce

from bridgezone.errors import InputError, suggestion
from bridgezone.platform.config import Experiment
from bridgezone.platform.entries import Entry, Key, dotted, expand_dots, merge, nest
from bridgezone.platform.layers import SUFFIXES, Overrides, Source, preset_files, read_layers
from bridgezone.platform.loading import experiment_of
from bridgezone.platform.sweeps.config import ONLY_ARM, Range, SweepConfig, is_arm_name
from bridgezone.platform.validation import check_names, validate

SPACES = ("grid", "search")

Point = dict[str, Entry]
"""A value for each dotted key."""


@dataclass(frozen=True)
class Arm:
    name: str
    base: list[Entry]
    """The layers under the arm. The last is the overrides."""
    own: Entry
    """What the arm changes."""

    def experiment(self, point: Point, *, under: bool = False) -> Experiment:
        """A point that lies `under` the arm loses what the arm has no use for."""
        chosen = reduce(merge, (nest(*item) for item in point.items()), Entry({}, self.own.place))
        layers = copy.deepcopy([*self.base, *([chosen, self.own] if under else [self.own, chosen])])
        for rank, layer in enumerate(layers):
            for _, entry in layer.walk():
                entry.layer = rank
        return experiment_of(layers)


@dataclass(frozen=True)
class Declared:
    settings: SweepConfig
    arms: list[Arm]
    section: Entry
    """`sweep`, for the places of its values. Its spaces have dotted keys."""

    def error(self, key: Key, message: str) -> InputError:
        """Blames that key of the section, or what is written nearest to it."""
        found = (self.section.find(key[:length]) for length in range(len(key), -1, -1))
        return next(entry for entry in found if entry).error(message)


def is_sweep(source: Source, overrides: Overrides = ()) -> bool:
    return any(layer.find(("sweep",)) for layer in read_layers(source, overrides, preset_files()))


def read_sweep(source: Source, overrides: Overrides = ()) -> Declared:
    layers = read_layers(source, overrides, preset_files())
    sections = [layer.value.pop("sweep", None) for layer in layers]
    if not any(sections):
        for layer in layers:
            _refuse_misspelt_section(layer)
        raise layers[-1].error(
            "there is no `sweep:` section, so nothing to compare. Add one with arms, a grid or a "
            "search, or run this experiment with `bridgezone train`."
        )
    section = reduce(merge, [_expanded(section) for section in sections if section])
    owns = _take_arms(section)
    for owner in (section, *_mapping(section, "arms").value.values()):
        for name in SPACES:
            owner.value[name] = replace(space := _mapping(owner, name), value=dict(_leaves(space)))
    root = Entry({"sweep": section}, section.place)
    check_names(SweepConfig, root, ("sweep",))
    settings = validate(SweepConfig, root, ("sweep",))
    if not (owns or settings.dimensions):
        raise section.error("sweep has nothing to compare. Give it arms, a grid or a search.")
    for name in settings.only or ():
        if name not in owns:
            advice = suggestion(name, owns) if owns else "The sweep has none."
            raise section.value["only"].error(f"sweep.only: {name} is no arm. {advice}")

    # An arm's `extends` stands in for all that the sweep's first file extends.
    first = next(index for index, found in enumerate(sections) if found)
    arms = [
        Arm(name, (_extended(own) or layers[:first]) + layers[first:], own)
        for name, own in (owns or {ONLY_ARM: Entry({}, layers[-1].place)}).items()
        if name in (settings.only or [name])
    ]
    return Declared(settings, arms, section)


def _refuse_misspelt_section(layer: Entry) -> None:
    for name, entry in layer.value.items():
        if name not in Experiment.model_fields:
            advice = suggestion(str(name), [*Experiment.model_fields, "sweep"])
            if name in SweepConfig.model_fields:
                advice = f"Did you mean sweep.{name}?"
            raise entry.error(f"{name} is not a setting. {advice}")


def _mapping(owner: Entry, name: str) -> Entry:
    """The section of that name, which is made if it is absent or empty."""
    entry = owner.value.setdefault(name, Entry(None, owner.place))
    if entry.value is None:
        entry.value = {}
    if not isinstance(entry.value, dict):
        raise entry.error(f"{name} should be a section of keys, with lines such as `key: value`.")
    return entry


def _expanded(section: Entry) -> Entry:
    """One layer's section with dotted keys nested, so that both spellings of a key merge."""
    section = expand_dots(_mapping(Entry({"sweep": section}, section.place), "sweep"))
    arms = _mapping(section, "arms")
    arms.value = {str(name): expand_dots(_mapping(arms, name)) for name in arms.value}
    for owner in (section, *arms.value.values()):
        for name in SPACES:
            # A `null` stays, to remove the space of a lower layer.
            if owner.find((name,)) and owner.value[name].value is not None:
                owner.value[name] = expand_dots(_mapping(owner, name))
    return section


def _take_arms(section: Entry) -> dict[str, Entry]:
    """Moves each arm's settings out of the section, leaving its grid or search."""
    owns: dict[str, Entry] = {}
    for name, arm in _mapping(section, "arms").value.items():
        if not is_arm_name(name) or name.casefold() in map(str.casefold, owns):
            raise arm.error(
                f"{name!r} cannot name an arm's folder. Use up to 60 letters, digits and _ . + -, "
                "differ by more than case, and do not end like -001, -confirm, .json or .yaml."
            )
        own = {key: arm.value.pop(key) for key in list(arm.value) if key not in SPACES}
        owns[name] = replace(arm, value=own)
    return owns


def _leaves(entry: Entry, key: Key = ()) -> Iterator[tuple[str, Entry]]:
    """A space's lists and ranges by dotted key. A `null` removes one."""
    children = entry.value if isinstance(entry.value, dict) else {}
    is_range = any(
        name in Range.model_fields and not isinstance(child.value, dict | list)
        for name, child in children.items()
    )
    if key and (is_range or not children):
        if entry.value is not None:
            yield dotted(key), entry
        return
    for name, child in children.items():
        yield from _leaves(child, (*key, name))


def _extended(own: Entry) -> list[Entry]:
    parent = own.value.pop("extends", None)
    if parent is None or parent.value is None:
        return []
    if not isinstance(parent.value, str):
        raise parent.error("extends takes one preset's name or one path.")
    name = os.path.expanduser(parent.value)  # noqa: PTH111, since pathlib raises on ~nobody
    source = parent.folder / name if name.lower().endswith(SUFFIXES) else name
    try:
        layers = read_layers(source, (), preset_files())[:-1]
    except InputError as error:
        raise parent.error(f"extends: {error}") from None
    if any(layer.find(("sweep",)) for layer in layers):
        raise parent.error(f"an arm extends an experiment, and {parent.value} is a sweep.")
    return layers
