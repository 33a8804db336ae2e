"""Folders on object storage, such as s3://bucket/runs/a.

Each has a mirror on this machine, private to this process, so that all other code deals in plain
paths. `files.write_bytes` uploads what is written there. For any other path these do nothing.
"""

import atexit
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bridgezone.errors import InputError

CHECKPOINTS = "checkpoints"


class StoreError(InputError):
    """The store refused, or did not answer. That may pass."""


class _Store(NamedTuple):
    scheme: str
    options: str
    """The URI's query, such as `?endpoint_override=…`."""


_mirrors: dict[Path, _Store] = {}


def local(place: str | Path) -> Path:
    """The absolute path of a folder, or of a URI's mirror. Nothing is downloaded."""
    scheme, is_uri, rest = str(place).partition("://")
    if not is_uri:
        return expanded(place).absolute()
    key, mark, query = rest.partition("?")
    if "@" in key.partition("/")[0]:
        raise InputError("Keys in a URI would be shown and logged. Set AWS_ACCESS_KEY_ID instead.")
    if scheme != "s3" or {"", ".", ".."} & set(key.rstrip("/").split("/")):
        raise InputError(f"{place} is neither a folder nor a URI like s3://bucket/runs/a.")
    return _mirror_of(_Store(scheme, mark + query)) / key


def expanded(path: str | Path) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise InputError(f"There is no home folder {Path(path).parts[0]}.") from None


def location(path: Path) -> str:
    """The inverse of `local`: the name by which users and other machines know a path."""
    if found := _find(path):
        store, key = found
        return f"{store.scheme}://{key}{store.options}"
    return str(path)


def is_mirrored(path: Path) -> bool:
    return _find(path) is not None


def stored(folder: Path) -> list[Path]:
    """The files under a folder. For a mirror, those that the store has."""
    if not is_mirrored(folder):
        return [path for path in folder.rglob("*") if path.is_file()]
    from pyarrow.fs import FileSelector

    with _opened(folder) as (system, key):
        entries = system.get_file_info(FileSelector(key, allow_not_found=True, recursive=True))
    return [folder / entry.path.removeprefix(f"{key}/") for entry in entries if entry.is_file]


def fetch(folder: Path, *, without: str = CHECKPOINTS) -> None:
    """Download a folder, but not the subfolders whose names match the pattern `without`."""
    if is_mirrored(folder):
        for path in stored(folder):
            parents = path.relative_to(folder).parents[:-1]
            if ".." not in path.parts and not any(parent.match(without) for parent in parents):
                download(path)


def download(path: Path) -> None:
    """If the store has no such file, neither has the mirror afterwards."""
    if is_mirrored(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with _opened(path) as (system, key):
            try:
                with system.open_input_stream(key, None) as source, path.open("wb") as target:
                    shutil.copyfileobj(source, target, 2**24)
            except FileNotFoundError:
                path.unlink(missing_ok=True)


def upload(path: Path) -> None:
    if is_mirrored(path):
        # First, since closing the stream publishes whatever it has been given.
        content = path.read_bytes()
        with _opened(path) as (system, key), system.open_output_stream(key, None) as target:
            target.write(content)


def remove(path: Path) -> None:
    """Delete a file, if it is there, from this machine and from the store."""
    path.unlink(missing_ok=True)
    if is_mirrored(path):
        with _opened(path) as (system, key):
            if system.get_file_info(key).is_file:
                system.delete_file(key)


def discard_mirrors() -> None:
    """For a process that will be killed, and so cannot do this at its exit."""
    _mirror_of.cache_clear()
    while _mirrors:
        shutil.rmtree(_mirrors.popitem()[0], ignore_errors=True)


def _find(path: Path) -> tuple[_Store, str] | None:
    for mirror, store in _mirrors.items():
        if path.is_relative_to(mirror):
            return store, path.relative_to(mirror).as_posix()
    return None


@cache
def _mirror_of(store: _Store) -> Path:
    mirror = Path(tempfile.mkdtemp(prefix="bridgezone-")).resolve()
    atexit.register(shutil.rmtree, mirror, ignore_errors=True)
    _mirrors[mirror] = store
    return mirror


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, str]]:
    found = _find(path)
    assert found is not None
    store, key = found
    try:
        yield _file_system(store, key.partition("/")[0]), key
    except (OSError, ValueError) as error:
        raise StoreError(f"Cannot use {location(path)}: {error}") from None


@cache
def _file_system(store: _Store, bucket: str) -> Any:
    from pyarrow.fs import FileSystem

    return FileSystem.from_uri(f"{store.scheme}://{bucket}{store.options}")[0]
