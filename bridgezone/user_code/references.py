"""The texts by which a config names code. Nothing here runs any."""

import os
import re
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

Key = tuple[Hashable, ...]

_NAME = r"[^\W\d][\w.]*"


class FileReference(NamedTuple):
    folder: Path
    """Where the code works: its relative paths and its imports start here."""
    file: Path
    """From `folder`."""
    name: str

    def __str__(self) -> str:
        """As in rsync, `/./` marks the folder's end, unless the file is right in it."""
        joint = "/./" if len(self.file.parts) > 1 else "/"
        return f"{self.folder.as_posix().rstrip('/')}{joint}{self.file.as_posix()}:{self.name}"


def file_reference(text: str, base: Path = Path()) -> FileReference | None:
    """`file.py:name`, written in the folder `base`. None for any other text."""
    match = re.fullmatch(rf"(.+\.py):({_NAME})", text)
    if not match:
        return None
    path = os.path.expanduser(match[1])  # noqa: PTH111, since pathlib raises on ~nobody
    start, marked, _ = path.rpartition("/./")
    file = _absolute(base / path)
    folder = _absolute(base / start) if marked else base if not Path(path).is_absolute() else file
    folder = Path(os.path.commonpath([_absolute(folder), file.parent]))
    return FileReference(folder, file.relative_to(folder), match[2])


def is_reference(text: str) -> bool:
    return bool(re.fullmatch(rf"(.+\.py|\w[\w.]*):{_NAME}", text))


def may_name_code(key: Key) -> bool:
    """An env's arguments are the env's own business."""
    names = {part for name in key for part in str(name).split(".")}
    return not names & {"description", "kwargs"}


def anchored(text: str, base: Path) -> str:
    """A file reference that was written in `base`, in a form that holds anywhere."""
    return str(file_reference(text, base) or text)


def portable(text: str) -> str:
    """A file reference without its folder, so that it is the same in every run."""
    reference = file_reference(text)
    return f"{reference.file.as_posix()}:{reference.name}" if reference else text


def texts_in(data: Any, key: Key = ()) -> Iterator[tuple[Key, str]]:
    """Each text in plain data, keys too, with where it is."""
    if isinstance(data, str):
        yield key, data
    elif isinstance(data, dict):
        for name, value in data.items():
            yield from texts_in(name, key)
            yield from texts_in(value, (*key, name))
    elif isinstance(data, list | tuple):
        for value in data:
            yield from texts_in(value, key)


def references_in(data: Any) -> list[tuple[str, str]]:
    """The code that a config names, in files or in modules, each after its dotted key."""
    found = [(key, text) for key, text in texts_in(data) if may_name_code(key)]
    return [(".".join(map(str, key)), text) for key, text in found if is_reference(text)]


def rewritten(data: Any, change: Callable[[str], str], key: Key = ()) -> Any:
    """A config as plain data, with `change` applied to each reference."""
    if isinstance(data, str):
        return change(data) if is_reference(data) and may_name_code(key) else data
    if isinstance(data, dict):
        return {
            rewritten(name, change, key): rewritten(value, change, (*key, name))
            for name, value in data.items()
        }
    if isinstance(data, list | tuple):
        return [rewritten(value, change, key) for value in data]
    return data


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100, since a link must keep its own name
