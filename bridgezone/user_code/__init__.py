"""Loads the code that a config names: `package.module:name` or `file.py:name`."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from contextvars import ContextVar
from functools import reduce
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from bridgezone.errors import InputError, suggestion
from bridgezone.user_code.importing import import_file
from bridgezone.user_code.references import FileReference, file_reference, is_reference

_allowed = ContextVar("allowed", default=True)


def load(path: str, key: str) -> Callable[..., Any]:
    """The function or class at `path`. `key` is the setting that names it."""
    if not is_reference(path):
        raise InputError(f"{key}: write {path!r} as package.module:name or file.py:name.")
    if not _allowed.get():
        raise untrusted(path, key)
    reference = file_reference(path)
    found = _from_file(reference, key) if reference else _from_module(path, key)
    if not callable(found):
        raise InputError(f"{key}: {path!r} is not a function or a class.")
    return found


@contextmanager
def allowing(allowed: bool) -> Iterator[None]:
    """Inside `allowing(False)`, `load` refuses everything."""
    token = _allowed.set(allowed)
    try:
        yield
    finally:
        _allowed.reset(token)


def untrusted(path: str, key: str) -> InputError:
    return InputError(
        f"This policy needs the code that {key} names, {path}. If you trust whoever made the "
        "run, load it with trust_code=True."
    )


@contextmanager
def working_in(folder: Path | None) -> Iterator[None]:
    """Gives the relative paths in a user's code their meaning. None changes nothing."""
    if folder is None:
        yield
        return
    with chdir(folder):
        try:
            yield
        except FileNotFoundError as error:
            raise InputError(
                f"Your code, working in {folder}, failed: {error}. If a run's copy of the code "
                "lacks a file, list it in env.files."
            ) from error


def _from_module(path: str, key: str) -> Any:
    try:
        return resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        module, _, name = path.partition(":")
        file = f"{module.removesuffix('.py').replace('.', '/')}.py"
        hint = f" For the file here, write {file}:{name or 'NAME'}." if Path(file).is_file() else ""
        raise InputError(f"{key}: cannot load {path!r}: {error}.{hint}") from error


def _from_file(reference: FileReference, key: str) -> Any:
    file = reference.folder / reference.file
    if not file.is_file():
        raise InputError(f"{key}: there is no file {file}.")
    with working_in(reference.folder):
        try:
            module = import_file(reference)
        except FileNotFoundError:
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [f for f in frames if Path(f.filename).is_relative_to(reference.folder)]
            own = [f for f in own if not Path(f.filename).is_relative_to(Path(__file__).parent)]
            place = f"{own[-1].filename}, line {own[-1].lineno}" if own else file
            raise InputError(f"{key}: {place}: {type(error).__name__}: {error}") from error
    try:
        return reduce(getattr, reference.name.split("."), module)
    except AttributeError:
        names = [name for name, value in vars(module).items() if callable(value)]
        hint = suggestion(reference.name, names) if names else ""
        raise InputError(f"{key}: {file} has no {reference.name}. {hint}".strip()) from None
