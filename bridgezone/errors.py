"""Errors that the user can fix. The command line shows these as one message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A config, file, argument or env gave something that cannot be used."""


def suggestion(name: str, valid: Iterable[str]) -> str:
    """A sentence that names the nearest valid name, or all of them when none is near."""
    valid = sorted(valid)
    nearest = get_close_matches(name, valid, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Valid names: {', '.join(valid)}."
