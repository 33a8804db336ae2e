"""Atomic writes and checked reads of JSON and safetensors files."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from bridgezone.errors import InputError
from bridgezone.storage import remote

FORMAT = 1


def cache_folder() -> Path:
    """Where reusable work is kept. Deleting it loses only time."""
    if chosen := os.environ.get("BRIDGEZONE_CACHE"):
        return remote.expanded(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bridgezone"


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """Readers see the old file or the whole new one, even if the disk fills or we are killed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    remote.upload(path)


def write_bytes(path: Path, content: bytes) -> None:
    with _replacing(path) as partial:
        partial.write_bytes(content)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, **content}, indent=2, allow_nan=False)
    write_bytes(path, f"{text}\n".encode())


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        content = json.loads(path.read_bytes())
        version = content["format"]
    if version != FORMAT:
        raise InputError(
            f"{path} has format {version}, and this version of bridgezone reads format {FORMAT}. "
            "Upgrade bridgezone."
        )
    return content


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with _replacing(path) as partial:
        # The library streams a large replay without copying it, but keeps its file private.
        partial.touch()
        mode = partial.stat().st_mode
        try:
            save_file(contiguous, partial, metadata={"format": str(FORMAT)})
        except SafetensorError as error:
            raise OSError(f"Cannot write {path}: {error}") from None
        partial.chmod(mode)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with reading(path):
        return load_file(path)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blames the file for any failure to read it or to make sense of it."""
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path} is missing.") from None
    except (OSError, ValueError, KeyError, TypeError, AttributeError, SafetensorError) as error:
        raise InputError(f"{path} is damaged or unreadable: {error}") from None
