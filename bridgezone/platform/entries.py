"""A config as a tree whose every value remembers where it was written."""

import math
import os
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bridgezone.errors import InputError

MAX_VALUES = 10_000
MAX_DEPTH = 20

Key = tuple[Hashable, ...]


@dataclass
class Entry:
    value: Any
    """A scalar, a list of entries or a dict of entries."""
    place: str
    """For messages: a file and line, or an override as typed."""
    layer: int = 0
    """0 for the first file of an `extends` chain, and highest for the overrides."""
    folder: Path = Path()
    """Where a relative path in it starts."""

    def children(self) -> dict[Any, "Entry"]:
        if isinstance(self.value, list):
            return dict(enumerate(self.value))
        return self.value if isinstance(self.value, dict) else {}

    def find(self, key: Key) -> "Entry | None":
        if not key:
            return self
        child = self.children().get(key[0])
        return child and child.find(key[1:])

    def remove(self, key: Key) -> None:
        if (parent := self.find(key[:-1])) and isinstance(parent.value, dict):
            parent.value.pop(key[-1], None)

    def walk(self, key: Key = ()) -> Iterator[tuple[Key, "Entry"]]:
        yield key, self
        for name, child in self.children().items():
            yield from child.walk((*key, name))

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {name: child.plain() for name, child in self.value.items()}
        if isinstance(self.value, list):
            return [child.plain() for child in self.value]
        return self.value

    def error(self, message: str) -> InputError:
        return InputError(f"{self.place}: {message}")


def dotted(key: Key) -> str:
    return ".".join(map(str, key))


def merge(lower: Entry | None, upper: Entry) -> Entry:
    """Mappings merge key by key. Anything else is replaced."""
    if not (lower and isinstance(lower.value, dict) and isinstance(upper.value, dict)):
        return upper
    merged = {name: merge(lower.value.get(name), child) for name, child in upper.value.items()}
    return replace(upper, value=lower.value | merged)


def nest(name: Hashable, entry: Entry) -> Entry:
    """`a.b` with a value becomes `{a: {b: value}}`."""
    parts = str(name).split(".")
    if not all(parts) or len(parts) > MAX_DEPTH:
        raise entry.error(f"{name!r} is not a key such as algorithm.lr.")
    for part in reversed(parts):
        entry = Entry({part: entry}, entry.place)
    return entry


def expand_dots(root: Entry) -> Entry:
    """Nests the top level's dotted keys."""
    tree = Entry({}, root.place)
    for name, entry in root.value.items():
        branch = nest(name, entry)
        for key, new in branch.walk():
            old = tree.find(key)
            if old and not (isinstance(old.value, dict) and isinstance(new.value, dict)):
                raise new.error(f"{dotted(key)} is a duplicate key. It is also at {old.place}.")
        tree = merge(tree, branch)
    return replace(tree, place=root.place)


class Builder:
    """Makes the entries of one file or mapping, within the limits."""

    def __init__(self) -> None:
        self._count = 0

    def entry(self, value: Any, place: str, depth: int) -> Entry:
        entry = Entry(value, place)
        self._count += 1
        if self._count > MAX_VALUES:
            raise entry.error(f"more than {MAX_VALUES:,} values, counting each use of an alias.")
        if depth > MAX_DEPTH:
            raise entry.error(f"nested more than {MAX_DEPTH} levels deep.")
        if isinstance(value, float) and not math.isfinite(value):
            raise entry.error("numbers must be finite.")
        return entry

    def from_python(self, value: Any, place: str, depth: int = 0) -> Entry:
        if hasattr(value, "tolist"):  # numpy, without importing it
            value = value.tolist()
        entry = self.entry(value, place, depth)
        if isinstance(value, Mapping):
            entry.value = {
                name: self.from_python(item, place, depth + 1) for name, item in value.items()
            }
        elif isinstance(value, list | tuple):
            entry.value = [self.from_python(item, place, depth + 1) for item in value]
        elif isinstance(value, os.PathLike):
            entry.value = os.fspath(value)
        elif not isinstance(value, str | int | float | None):
            raise entry.error(
                f"a {type(value).__name__} cannot be saved in a config. "
                "Use numbers, text, lists and mappings."
            )
        return entry
