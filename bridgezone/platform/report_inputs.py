"""Run folders, read as plain data for a report. Nothing that a config names is imported."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from hashlib import sha256
from math import isfinite
from pathlib import Path
from typing import Any

from bridgezone.envs.wrappers import REWARD_WRAPPERS, named_arguments
from bridgezone.errors import InputError
from bridgezone.platform.yaml_text import parse_yaml
from bridgezone.reports.arms import BYTES_TAG, TRAINING_RETURN, Seed, Series, Settings, measures_of
from bridgezone.reports.grouping import Found
from bridgezone.storage.files import reading
from bridgezone.storage.report_folder import ReportFolder
from bridgezone.storage.run_folder import Run
from bridgezone.storage.sweep_folder import Sweep
from bridgezone.user_code.references import file_reference, references_in

Place = str | Path | Run
Runs = Place | Iterable[Place | tuple[str, Place]] | Mapping[str, Place | Iterable[Place]]

BOOKKEEPING = (
    "description",
    "evaluate_every",
    "checkpoint_every",
    "evaluation.max_steps",
    "env.files",
    "env.kwargs.render_mode",
    "loggers",
    "resources.cpus",
    "resources.gpus",
    "resources.retries",
)
"""Settings that change no result. Runs that differ only in these are one arm."""
ENV_CODE = "env.code"
_DEEPEST = 3


def read_runs(runs: Runs) -> list[Found]:
    """Each folder once, however often it is given."""
    found: dict[Path, Found] = {}
    for name, place in _named(runs):
        text = str(place.path if isinstance(place, Run) else place)
        inside = list(_runs_in(text, _DEEPEST))
        # `runs/*` may well match an earlier report.
        if not inside and not ReportFolder(Run.at(text).path).exists():
            raise InputError(f"{text} is not a run, a sweep, or a folder that holds runs.")
        for folder, label in inside:
            run = Run.open(folder)
            if name or run.path.resolve() not in found:
                found[run.path.resolve()] = _read(run, folder, name, label)
    if not found:
        raise InputError("Give at least one run folder.")
    return list(found.values())


def _named(runs: Runs) -> list[tuple[str | None, Place]]:
    if isinstance(runs, Place):
        return [(None, runs)]
    if isinstance(runs, Mapping):
        return [(str(name), place) for name, each in runs.items() for _, place in _named(each)]
    return [each if isinstance(each, tuple) else (None, each) for each in runs]


def _runs_in(place: str, depth: int) -> Iterator[tuple[str, str | None]]:
    """Each run folder at or under `place`, with what its sweep calls it."""
    run, stem = Run.at(place), place.rstrip("/")
    if run.exists():
        yield place, None
    elif Sweep.at(place).exists():
        for label, member in Sweep.open(place).named_runs().items():
            yield f"{stem}/{member.path.name}", label
    elif depth and run.path.is_dir():
        for child in sorted(run.path.glob("[!.]*/")):
            yield from _runs_in(f"{stem}/{child.name}", depth - 1)


def _read(run: Run, folder: str, name: str | None, label: str | None) -> Found:
    with reading(run.config):
        config = _parse(run)
        settings = dict(_flat(config)) | _code_digests(run, config)
        task = _task(settings)
    with reading(run.path / "run.json"):
        versions = {key: str(value) for key, value in run.description()["versions"].items()}
    if Path(folder).name in ("", ".."):
        folder = str(run.path.resolve())
    seeds = []
    for number, entry in run.seeds.items():
        with reading(run.path / "summary.json"):
            entry |= {"status": str(entry["status"]), "env_steps": int(entry["env_steps"])}
            if entry["status"] == "done":
                measures_of(entry["evaluation"])
        seeds.append(Seed(number, folder, entry, _series(run.seed(number).metrics), versions))
    # A winner's fresh seeds must not be pooled with those that chose it.
    if name is None and _confirms(run):
        name = label or run.path.name
    return Found(folder, name, label, task, settings, seeds)


def _confirms(run: Run) -> bool:
    sweep = run.path.resolve().parent
    configs = Sweep.open(sweep).configs if Sweep.at(sweep).exists() else []
    return any(config.confirms for config in configs if config.name == run.path.resolve().name)


def _parse(run: Run) -> dict[str, Any]:
    try:
        return _plain_yaml(run.config.read_bytes())
    except InputError as error:
        raise InputError(f"{run.config}, {error}") from None


@lru_cache(maxsize=64)
def _plain_yaml(content: bytes) -> dict[str, Any]:
    """Cached, since a job array's configs are all the same and the parser is slow."""
    return parse_yaml(content, "line {}".format).plain()


def _flat(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in section.items():
        key = f"{prefix}{name}"
        if key in BOOKKEEPING or (value == [] and key in ("env.wrappers", "callbacks")):
            continue
        # Only the env knows what is inside its arguments.
        if isinstance(value, dict) and prefix != "env.kwargs.":
            yield from _flat(value, f"{key}.")
        else:
            yield key, value


def _task(settings: Settings) -> Settings:
    """Evaluation leaves out the wrappers that only change rewards."""
    task = {"env.id": str(settings["env.id"])}
    task |= {key: value for key, value in settings.items() if key.startswith("env.")}
    wrappers = task.pop("env.wrappers", [])
    if kept := [entry for entry in wrappers if named_arguments(entry)[0] not in REWARD_WRAPPERS]:
        task["env.wrappers"] = kept
    return task | {"evaluation.episodes": int(settings["evaluation.episodes"])}


def _code_digests(run: Run, config: dict[str, Any]) -> Settings:
    """Two versions of a user's file have one name. The run's copies tell them apart."""
    digests = {}
    for key, text in references_in(config):
        reference = file_reference(text, run.path)
        if reference and reference.folder.is_relative_to(run.path) and reference.folder != run.path:
            setting = ENV_CODE if key.startswith("env.") else "code"
            digest = digests.setdefault(setting, sha256())
            for file in sorted(filter(Path.is_file, reference.folder.rglob("*"))):
                digest.update(file.read_bytes())
    return {setting: digest.hexdigest()[:8] for setting, digest in digests.items()}


def _series(path: Path) -> dict[str, Series]:
    series: dict[str, Series] = defaultdict(dict)
    if path.exists():
        with reading(path):
            # What follows the last line break is nothing, or a line that is still being written.
            *lines, _ = path.read_bytes().split(b"\n")
            for scalars in sorted(map(json.loads, lines), key=lambda line: line["env_steps"]):
                for tag, value in scalars.items():
                    wanted = tag in (TRAINING_RETURN, BYTES_TAG) or tag.startswith("evaluation/")
                    if wanted and value is not None and isfinite(value):
                        series[tag][int(scalars["env_steps"])] = float(value)
    return dict(series)
