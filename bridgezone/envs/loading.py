"""Call code that a config names, with errors that say what to change."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from bridgezone.errors import InputError, suggestion


def parameter_names(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Compiled callables may have no signature.
        return []
    return [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


@contextmanager
def blame_arguments(owner: str, valid_names: Callable[[], Iterable[str]]) -> Iterator[None]:
    """Turn the errors by which a constructor refuses its arguments into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        raise InputError(f"{owner}: {name}={problem['input']!r}: {problem['msg']}.") from error
    except (TypeError, ValueError, AssertionError) as error:
        unknown = re.search(r"unexpected keyword argument '([^']+)'", str(error))
        if unknown is None:
            raise InputError(f"{owner} could not be made: {error!r}") from error
        names = list(valid_names())
        hint = suggestion(unknown[1], names) if names else ""
        raise InputError(f"{owner} has no argument {unknown[1]!r}. {hint}".strip()) from error
