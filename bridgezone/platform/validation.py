"""Checks entries against a config model, and says where a fault was written."""

import json
import re
from difflib import get_close_matches
from typing import Any, TypeVar, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bridgezone.errors import InputError, suggestion
from bridgezone.platform.entries import Entry, Key, dotted
from bridgezone.platform.schema import alternatives, is_model, members, sections, unused_keys
from bridgezone.settings import Settings

Model = TypeVar("Model", bound=Settings)


def check_names(model: type[Settings], layer: Entry, at: Key = ()) -> None:
    """Refuses unknown keys in the part of one layer under `at`, and removes empty sections."""
    everywhere = [(*key, name) for key, part in sections(model, at) for name in part.model_fields]

    def check(options: list[Any], entry: Entry, key: Key) -> None:
        models = [option for option in options if is_model(option)]
        for name, child in list(entry.children().items()):
            inner = _options_of_member(options, entry, name)
            if models and not inner and isinstance(entry.value, dict):
                valid = {name for model in models for name in model.model_fields}
                advice = _advice(str(name), valid, everywhere)
                raise child.error(f"{dotted((*key, name))} is not a setting. {advice}")
            if models and child.value is None and inner and all(map(_is_section, inner)):
                entry.remove((name,))
            check(inner, child, (*key, name))

    if entry := layer.find(at):
        check([model], entry, at)


def validate(model: type[Model], root: Entry, at: Key = ()) -> Model:
    """Builds the model from the part of `root` under `at`. Inherited unused keys leave `root`."""
    entry = root.find(at) or Entry({}, root.place)
    while True:
        try:
            settings = model.model_validate(entry.plain())
        except ValidationError as error:
            raise _explain(error, entry, at) from None
        _refuse_booleans_as_numbers(settings, entry, at)
        written = next((pair for pair in unused_keys(settings, at) if root.find(pair[0])), None)
        if not written:
            return settings
        key, decider = written
        value: Any = settings
        for name in decider[len(at) :]:
            value = members(value).get(name)
        drop_unused(root, key, decider, value)


def drop_unused(root: Entry, key: Key, decider: Key, value: Any) -> None:
    """Drops `key` if it comes from a lower layer than `decider` does, and refuses it otherwise."""
    deciding, unused = root.find(decider), root.find(key)
    for full_key, entry in unused.walk(key) if unused else ():
        if not isinstance(entry.value, dict) and not (deciding and entry.layer < deciding.layer):
            shown = value if isinstance(value, str) else _shown(value)
            origin = deciding.place if deciding else "the default"
            raise entry.error(
                f"{dotted(full_key)} has no effect when {dotted(decider)} is {shown} ({origin}). "
                f"Remove it, or change {dotted(decider)}."
            )
    root.remove(key)


def _options_of_member(options: list[Any], entry: Entry, name: Any) -> list[Any]:
    annotations: list[Any] = []
    for option in options:
        if isinstance(entry.value, list):
            if get_origin(option) in (list, tuple):
                annotations += get_args(option)
        elif is_model(option) and name in option.model_fields:
            annotations.append(option.model_fields[name].annotation)
        elif get_origin(option) is dict:
            annotations.append(get_args(option)[1])
    return [option for annotation in annotations for option in alternatives(annotation)]


def _is_section(option: Any) -> bool:
    return is_model(option) or get_origin(option) in (dict, list)


def _advice(name: str, valid: set[str], everywhere: list[Key]) -> str:
    """The right name in the wrong section beats a loose match in this one."""
    elsewhere = sorted({dotted(key) for key in everywhere if key[-1] == name})
    if elsewhere and not get_close_matches(name, valid, cutoff=0.8):
        return f"Did you mean {' or '.join(elsewhere)}?"
    return suggestion(name.lower(), valid)


def _refuse_booleans_as_numbers(value: Any, entry: Entry, key: Key) -> None:
    # Strict mode would do this, but it also refuses 1e6 as an integer and a list as a tuple.
    if isinstance(entry.value, bool) and not isinstance(value, bool):
        raise entry.error(f"{dotted(key)} should be a number, not {_shown(entry.value)}.")
    for name, member in members(value).items():
        if child := entry.children().get(name):
            _refuse_booleans_as_numbers(member, child, (*key, name))


def _explain(error: ValidationError, root: Entry, at: Key) -> InputError:
    def locate(fault: ErrorDetails) -> tuple[Key, Entry, ErrorDetails]:
        key, entry = at, root
        for name in fault["loc"]:  # It also holds the labels of a union's members.
            if child := entry.children().get(name):
                key, entry = (*key, name), child
        return key, entry, fault

    # A union fails once for each member. The one that got furthest is the one that was meant.
    key, entry, fault = max(
        map(locate, error.errors()),
        key=lambda found: (len(found[0]), not found[2]["type"].endswith("_type")),
    )
    kind, given = fault["type"], fault["input"]
    if kind == "missing":
        return entry.error(f"{dotted((*key, fault['loc'][-1]))} is required.")
    if kind == "value_error":
        reason = str(fault["ctx"]["error"])
        # A rule over several keys: of those that it names, blame the one that was set last.
        named = [
            child
            for inner, child in entry.walk(())
            if not isinstance(child.value, dict) and dotted(inner) in reason
        ]
        entry = max(named, key=lambda each: each.layer, default=entry)
        reason += "" if reason.endswith((".", "?")) else "."
        return entry.error(f"{dotted(key)}: {reason}" if key else reason)
    if kind == "literal_error" and (valid := re.findall("'(.*?)'", fault["ctx"]["expected"])):
        advice = suggestion(str(given).lower(), valid)
        return entry.error(f"{dotted(key)} cannot be {_shown(given)}. {advice}")
    if kind in ("model_type", "model_attributes_type", "dict_type"):
        return entry.error(f"{dotted(key)} should be a section of keys, not {_shown(given)}.")
    if not fault["msg"].startswith("Input should"):
        return entry.error(f"{dotted(key)}: {fault['msg'].replace(' after validation', '')}.")
    rule = fault["msg"].removeprefix("Input ").split(", ")[0].replace("valid ", "")
    rule = rule.replace("a integer", "an integer").replace("a tuple", "a list")
    hint = " Put it in quotes." if kind == "string_type" and isinstance(given, int | float) else ""
    return entry.error(f"{dotted(key)} {rule}, not {_shown(given)}.{hint}")


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= 60 else f"{text[:57]}..."
