"""A graph autoencoder's folder, in a run or in the cache."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from bridgezone.errors import InputError
from bridgezone.storage.files import cache_folder, read_arrays, read_json, write_arrays, write_json

DESCRIPTION = "autoencoder.json"
ARRAYS = "autoencoder.safetensors"


def fingerprint(description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    shapes = {name: (array.dtype.str, array.shape) for name, array in sorted(arrays.items())}
    digest = hashlib.sha256(json.dumps([description, shapes]).encode())
    for name in shapes:
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return digest.hexdigest()[:32]


def cache_entry(key: str) -> Path:
    return cache_folder() / "autoencoders" / key


def write_autoencoder(
    folder: Path, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """The description goes last and vouches for the arrays, so a torn pair is never accepted."""
    write_arrays(folder / ARRAYS, arrays)
    write_json(folder / DESCRIPTION, {**description, "checksum": fingerprint(description, arrays)})


def read_autoencoder(folder: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    description, arrays = read_json(folder / DESCRIPTION), read_arrays(folder / ARRAYS)
    del description["format"]
    if description.pop("checksum", None) != fingerprint(description, arrays):
        raise InputError(f"The autoencoder in {folder} is damaged: its checksum does not match.")
    return description, arrays


@dataclass(frozen=True)
class SavedAutoencoder:
    """A folder's content, for those who only copy it or read its report."""

    description: dict[str, Any]
    arrays: dict[str, np.ndarray]

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(*read_autoencoder(folder))

    @property
    def report(self) -> dict[str, Any]:
        return self.description["report"]

    def save(self, folder: Path) -> None:
        write_autoencoder(folder, self.description, self.arrays)
