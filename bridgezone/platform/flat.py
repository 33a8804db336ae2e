"""An experiment as dotted keys, the same wherever its files are."""

from collections.abc import Iterator
from typing import Any

from bridgezone.platform.config import Experiment
from bridgezone.platform.loading import experiment_dict
from bridgezone.user_code.references import portable, rewritten


def flat_settings(experiment: Experiment) -> dict[str, Any]:
    """Every setting that has an effect."""
    return dict(_leaves(rewritten(experiment_dict(experiment), portable), ""))


def differences(first: Experiment, second: Experiment) -> list[str]:
    one, other = flat_settings(first), flat_settings(second)
    return [key for key in one | other if one.get(key) != other.get(key)]


def _leaves(section: dict[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in section.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
