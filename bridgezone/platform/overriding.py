"""A finished run's experiment, with the overrides that a command allows."""

from collections.abc import Iterator, Sequence
from typing import Any

from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment
from bridgezone.platform.layers import Overrides
from bridgezone.platform.loading import load_experiment
from bridgezone.storage.run_folder import Run


def run_experiment(run: Run, overrides: Overrides, changeable: Sequence[str]) -> Experiment:
    """Refuses a change to any key that is not in `changeable`, or under one that is."""
    trained, changed = load_experiment(run.config), load_experiment(run.config, overrides)
    for key, _ in differences(trained.model_dump(), changed.model_dump()):
        if not any(f"{key}.".startswith(f"{allowed}.") for allowed in changeable):
            raise InputError(
                f"{key} was fixed when the run began. You can change: {', '.join(changeable)}."
            )
    return changed


def differences(
    old: dict[str, Any], new: dict[str, Any], prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Each dotted key that differs, with its new value."""
    for name in sorted(old | new, key=lambda name: name != "name"):
        if isinstance(old.get(name), dict) and isinstance(new.get(name), dict):
            yield from differences(old[name], new[name], f"{prefix}{name}.")
        elif old.get(name) != new.get(name):
            yield f"{prefix}{name}", new.get(name)
