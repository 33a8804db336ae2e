"""Nested dicts of arrays as one safetensors file, and a seed's checkpoints made of them."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from bridgezone.storage import remote
from bridgezone.storage.files import read_arrays, reading, write_arrays

KEPT = 2
_NAME = "[0-9]" * 12 + ".safetensors"


def write_tree(path: Path, tree: Mapping[str, Any]) -> None:
    """An array's name is the JSON list of its keys, so a key may hold any character."""
    write_arrays(path, {json.dumps(keys): array for keys, array in _leaves(tree, ())})


def read_tree(path: Path) -> dict[str, Any]:
    """Empty dicts are not stored."""
    tree: dict[str, Any] = {}
    with reading(path):
        for name, array in read_arrays(path).items():
            *parents, leaf = json.loads(name)
            branch = tree
            for key in parents:
                branch = branch.setdefault(key, {})
            branch[leaf] = array
    return tree


def _leaves(
    tree: Mapping[str, Any], keys: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], np.ndarray]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, (*keys, key))
        else:
            yield (*keys, key), value


def _is_whole(path: Path) -> bool:
    try:
        with safe_open(path, "np"):
            return True
    except (SafetensorError, FileNotFoundError):
        return False


class Checkpoints:
    """Files named for their env steps. The newest two are kept."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def steps(self) -> list[int]:
        """Of the whole ones. A file that a bad copy or disk has cut short does not count."""
        if remote.is_mirrored(self.folder):
            # An upload appears whole or not at all.
            files = [path for path in remote.stored(self.folder) if path.match(_NAME)]
        else:
            files = [path for path in self.folder.glob(_NAME) if _is_whole(path)]
        return sorted(int(path.stem) for path in files)

    def path(self, steps: int) -> Path:
        return self.folder / f"{steps:012d}.safetensors"

    def save(self, steps: int, tree: Mapping[str, Any]) -> None:
        # What a kill in the middle of a write left behind.
        for partial in self.folder.glob(".*"):
            partial.unlink(missing_ok=True)
        write_tree(self.path(steps), tree)
        for old in [each for each in self.steps() if each <= steps][:-KEPT]:
            remote.remove(self.path(old))

    def latest(self) -> dict[str, Any] | None:
        for path in map(self.path, reversed(self.steps())):
            remote.download(path)
            if _is_whole(path):
                return read_tree(path)
        return None
