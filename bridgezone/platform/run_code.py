"""Puts an experiment into a run folder: its config, and a copy of the user's code."""

import shutil
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from bridgezone import user_code
from bridgezone.envs.random_actions import random_actions
from bridgezone.envs.registry import make_env
from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment
from bridgezone.platform.loading import experiment_dict, load_experiment
from bridgezone.platform.yaml_text import format_yaml
from bridgezone.storage.files import write_bytes
from bridgezone.storage.run_folder import Run
from bridgezone.user_code import needs
from bridgezone.user_code.importing import forget
from bridgezone.user_code.references import (
    FileReference,
    anchored,
    file_reference,
    references_in,
    rewritten,
    texts_in,
)

TRIAL_STEPS = 3


def save_experiment(run: Run, experiment: Experiment) -> Experiment:
    """Writes config.yaml, after copying the files that it names, unless the run has them already.

    Returns the experiment as the run folder gives it, which names the copies. After an
    `InputError`, nothing has been written.
    """
    data, home = experiment_dict(experiment), run.path
    files = _files_by_folder(experiment, data, home)
    names = (f"code_{number}" if number > 1 else "code" for number in count(1))
    unused = (Path(name) for name in names if not (home / name).exists())
    copies = dict(zip(files, unused, strict=False))

    def in_the_run(text: str) -> str:
        if (reference := file_reference(text)) is None:
            return text
        folder = copies.get(reference.folder) or reference.folder.resolve().relative_to(
            home.resolve()
        )
        return f"{folder.as_posix()}/./{reference.file.as_posix()}:{reference.name}"

    data = rewritten(data, in_the_run)
    try:
        for folder, copy in copies.items():
            for file in files[folder]:
                write_bytes(home / copy / file.relative_to(folder), file.read_bytes())
        if copies:
            _try_out(load_experiment(rewritten(data, lambda text: anchored(text, home))))
    except BaseException:
        for copy in copies.values():
            shutil.rmtree(home / copy, ignore_errors=True)
        raise
    write_bytes(run.config, format_yaml(data).encode())
    return load_experiment(run.config)


def _files_by_folder(experiment: Experiment, data: Any, home: Path) -> dict[Path, list[Path]]:
    by_folder: dict[Path, list[FileReference]] = {}
    references = [found for _, text in references_in(data) if (found := file_reference(text))]
    listed = experiment.env.files
    if listed and not references:
        raise InputError("env.files has no effect, since the config names no file.py. Remove it.")
    for reference in references:
        if not reference.folder.resolve().is_relative_to(home.resolve()):
            by_folder.setdefault(reference.folder, []).append(reference)
            forget(reference)  # So that what it reads on import is seen.
    if not by_folder:
        return {}
    for pattern in listed:
        if not any(any(needs.matches(folder, pattern)) for folder in by_folder):
            raise InputError(f"env.files: {pattern} matches no file in {next(iter(by_folder))}.")
    with needs.watching_reads() as read:
        _try_out(experiment)
    texts = {text for _, text in texts_in(data)}
    return {
        folder: needs.needed_files(references, read, texts, listed)
        for folder, references in by_folder.items()
    }


def _try_out(experiment: Experiment) -> None:
    for key, text in references_in(experiment_dict(experiment)):
        if file_reference(text):
            user_code.load(text, key)
    generator = np.random.default_rng(0)
    with closing(make_env(experiment.env, experiment.sharing, 1)) as env:
        view = env.reset([0])
        for _ in range(TRIAL_STEPS):
            view = env.step(random_actions(env.roles, view, generator)).view
