"""Finds the run folders of a report, and reads their seeds."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from math import isfinite
from pathlib import Path

from bridgezone.errors import InputError
from bridgezone.platform.report_settings import settings_of
from bridgezone.reports.arms import BYTES_TAG, TRAINING_RETURN, Seed, Series, measures_of
from bridgezone.reports.grouping import Found
from bridgezone.storage.files import reading
from bridgezone.storage.report_folder import ReportFolder
from bridgezone.storage.run_folder import Run
from bridgezone.storage.sweep_folder import Sweep

Place = str | Path | Run
Runs = Place | Iterable[Place | tuple[str, Place]] | Mapping[str, Place | Iterable[Place]]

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
    with reading(run.path / "run.json"):
        description = run.description()
        versions = {key: str(value) for key, value in description["versions"].items()}
        teams = {role["team"] for role in description["roles"]}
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
    return Found(folder, name, label, *settings_of(run), seeds, teams == {"all"})


def _confirms(run: Run) -> bool:
    sweep = run.path.resolve().parent
    configs = Sweep.open(sweep).configs if Sweep.at(sweep).exists() else []
    return any(config.confirms for config in configs if config.name == run.path.resolve().name)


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
