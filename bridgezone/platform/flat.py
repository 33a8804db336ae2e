"""An experiment as dotted keys, the same wherever its files are."""

from collections.abc import Iterator
from filecmp import cmp
from pathlib import Path
from typing import Any

from bridgezone.platform.config import Experiment
from bridgezone.platform.loading import experiment_dict
from bridgezone.user_code.references import file_reference, portable, references_in, rewritten


def flat_settings(experiment: Experiment) -> dict[str, Any]:
    """Every setting that has an effect."""
    return dict(_leaves(rewritten(experiment_dict(experiment), portable), ""))


def differences(first: Experiment, second: Experiment) -> list[str]:
    one, other = flat_settings(first), flat_settings(second)
    return [key for key in one | other if one.get(key) != other.get(key)]


def edited_files(saved: Experiment, original: Experiment) -> list[Path]:
    """The user's files that are no longer as a run copied them. The two name the same code."""
    sources = _code_folders(original)
    pairs = [
        (copy, sources[name] / copy.relative_to(folder))
        for name, folder in _code_folders(saved).items()
        for copy in sorted(folder.rglob("*"))
        if copy.is_file()
    ]
    return [file for copy, file in pairs if file.exists() and not cmp(copy, file, shallow=False)]


def _code_folders(experiment: Experiment) -> dict[str, Path]:
    named = (text for _, text in references_in(experiment_dict(experiment)))
    return {portable(text): found.folder for text in named if (found := file_reference(text))}


def _leaves(section: dict[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in section.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
