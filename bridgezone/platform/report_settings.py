"""A run's config as plain data, and which parts of it decide the task. It imports no user code."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bridgezone.envs.ids import USV_AUV
from bridgezone.envs.registry import TWINS
from bridgezone.envs.usv_auv.config import UsvAuvConfig
from bridgezone.envs.wrappers import REWARD_WRAPPERS, named_arguments
from bridgezone.errors import InputError
from bridgezone.platform.yaml_text import parse_yaml
from bridgezone.reports.arms import Settings
from bridgezone.storage.files import reading
from bridgezone.storage.run_folder import Run
from bridgezone.user_code.references import file_reference, portable, references_in, rewritten

BOOKKEEPING = (
    "description",
    "evaluate_every",
    "checkpoint_every",
    "evaluation.max_steps",
    "env.files",
    "loggers",
    "resources.cpus",
    "resources.gpus",
    "resources.retries",
)
"""Settings that change no result. Runs that differ only in these are one arm."""

_SAME_EPISODES = ("roles", "metrics", "image_size")
"""Settings of `env` that change how an episode is seen, and not which it is."""

_ARGUMENTS: dict[str, Any] = {USV_AUV: UsvAuvConfig} | {id: twin[1] for id, twin in TWINS.items()}


def settings_of(run: Run) -> tuple[dict[str, Any], Settings, Settings]:
    """The env as evaluation makes it, the settings that decide the task, and all that matter."""
    with reading(run.config):
        try:
            written = _parse(run.config.read_bytes())
        except InputError as error:
            raise InputError(f"{run.config}, {error}") from None
        config = rewritten(written, portable)
        id, given = str(config["env"]["id"]), config["env"]
        kwargs = {key: value for key, value in given["kwargs"].items() if key != "render_mode"}
        wrappers = [e for e in given["wrappers"] if named_arguments(e)[0] not in REWARD_WRAPPERS]
        given["kwargs"] = _without_defaults(id, kwargs)
        settings = dict(_flat(config)) | _code_digests(run, written)
        task = {key: value for key, value in settings.items() if key.startswith("env.")}
        task = {k: v for k, v in task.items() if k.split(".")[1] not in _SAME_EPISODES}
        task.pop("env.wrappers", None)
        task |= {"env.id": id} | ({"env.wrappers": wrappers} if wrappers else {})
        task["evaluation.episodes"] = int(settings["evaluation.episodes"])
    return {"id": id, "kwargs": kwargs, "wrappers": wrappers}, task, settings


@lru_cache(maxsize=64)
def _parse(content: bytes) -> dict[str, Any]:
    """Cached, since a job array's configs are all the same and the parser is slow."""
    return parse_yaml(content, "line {}".format).plain()


def _without_defaults(id: str, kwargs: dict[str, Any]) -> dict[str, Any]:
    """Spelling out a built-in env's default makes no other task."""
    if id in _ARGUMENTS:
        with suppress(ValidationError):
            return _ARGUMENTS[id](**kwargs).model_dump(mode="json", exclude_defaults=True)
    return kwargs


def _flat(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in section.items():
        key = f"{prefix}{name}"
        if key in BOOKKEEPING or (value == [] and key in ("env.wrappers", "callbacks")):
            continue
        if isinstance(value, dict):
            yield from _flat(value, f"{key}.")
        else:
            yield key, value


def _code_digests(run: Run, config: dict[str, Any]) -> Settings:
    """Two versions of a user's file have one name. The run's copies tell them apart."""
    copied, envs, others = set[Path](), set[Path](), set[Path]()
    for key, text in references_in(config):
        reference = file_reference(text, run.path)
        if reference and reference.folder.resolve().parent == run.path.resolve():
            (envs if key.startswith("env.") else others).add(reference.folder / reference.file)
            copied |= set(reference.folder.rglob("*.py"))
    # The env may import any of the copies, but hardly the file of a model or a callback.
    of_env = copied - (others - envs) if envs else set()
    return {
        key: sha256(b"".join(map(Path.read_bytes, sorted(files)))).hexdigest()[:8]
        for key, files in (("env.code", of_env), ("code", copied - of_env))
        if files
    }
