"""Loads the code that a config names."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from bridgezone.errors import InputError


def load(path: str, key: str) -> Callable[..., Any]:
    """The callable at `package.module:name`. `key` is the setting that names it."""
    try:
        found = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{key}: cannot load {path!r}: {error}") from error
    if not callable(found):
        raise InputError(f"{key}: {path!r} is not a function or a class.")
    return found
