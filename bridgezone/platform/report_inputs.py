"""Finds the run folders of a report, and reads their seeds."""

import json
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from math import isfinite
from pathlib import Path
from typing import Any

from bridgezone.errors import InputError
from bridgezone.platform.report_settings import settings_of
from bridgezone.reports.arms import BYTES_TAG, TRAINING_RETURN, Criterion, Seed, Series, measures_of
from bridgezone.reports.grouping import Found, Origin
from bridgezone.storage import remote
from bridgezone.storage.files import reading
from bridgezone.storage.report_folder import ReportFolder
from bridgezone.storage.run_folder import Run
from bridgezone.storage.sweep_folder import Sweep

Place = str | Path | Run | Sweep
Runs = Place | Iterable[Place | tuple[str, Place]] | Mapping[str, Place | Iterable[Place]]

_DEEPEST = 3


def read_runs(runs: Runs) -> list[Found]:
    """Each folder once, however often it is given."""
    found: dict[Path, Found] = {}
    for name, place in _named(runs):
        given = place.location if isinstance(place, Run | Sweep) else str(place)
        path = remote.local(given)
        remote.fetch(path)
        inside = list(_runs_in(path, _DEEPEST))
        # `runs/*` may well match an earlier report.
        if not inside and not ReportFolder(path).exists():
            raise InputError(f"{given} is not a run, a sweep, or a folder that holds runs.")
        # The page shows a folder as it was given, without a URI's options.
        shown = given.partition("?")[0] if remote.is_mirrored(path) else given
        for run, origin in inside:
            folder = posixpath.join(shown, *run.path.relative_to(path).parts)
            if name or run.path.resolve() not in found:
                found[run.path.resolve()] = _read(run, folder, name, origin)
    if not found:
        raise InputError("Give at least one run folder.")
    return list(found.values())


def _named(runs: Runs) -> list[tuple[str | None, Place]]:
    if isinstance(runs, Place):
        return [(None, runs)]
    if isinstance(runs, Mapping):
        return [(str(name), place) for name, each in runs.items() for _, place in _named(each)]
    return [each if isinstance(each, tuple) else (None, each) for each in runs]


def _runs_in(path: Path, depth: int) -> Iterator[tuple[Run, Origin | None]]:
    """Each run at or under `path`."""
    if Run(path).exists():
        yield Run(path), None
    elif Sweep(path).exists():
        yield from _runs_of(Sweep.open(path))
    elif depth:
        for child in sorted(path.glob("[!.]*/")):
            yield from _runs_in(child, depth - 1)


def _runs_of(sweep: Sweep) -> list[tuple[Run, Origin]]:
    name, settings = sweep.path.resolve().name, sweep.settings
    with reading(sweep.index):
        criterion = Criterion.of_sweep(str(settings["metric"]), settings["mode"])
        runs, notes = sweep.named_runs(), list(_tuning_notes(sweep, name))
    return [(run, Origin(name, label, criterion, notes)) for label, run in runs.items()]


def _tuning_notes(sweep: Sweep, name: str) -> Iterator[str]:
    for arm in sweep.tuned_arms:
        if arm not in sweep.winners:
            yield (
                f"“{arm}” of {name} has no winner: it failed, or the sweep is unfinished. Each of "
                "its configs that ran and was not pruned is shown."
            )
        elif not sweep.confirmation(sweep.winners[arm]):
            yield (
                f"“{arm}” of {name} is the best of {len(sweep.tried(arm))} configs, shown on the "
                "seeds that chose it. That overstates it. Resume with sweep.confirm above 0."
            )


def _read(run: Run, folder: str, name: str | None, origin: Origin | None) -> Found:
    env, task, settings = settings_of(run)
    with reading(run.path / "run.json"):
        description = run.description()
        versions = {key: str(value) for key, value in description["versions"].items()}
        one_team = _is_one_team(description["roles"], settings.get("zone.teams"))
    if Path(folder).name in ("", ".."):
        folder = str(run.path.resolve())
    seeds = []
    for number, entry in run.seeds.items():
        with reading(run.path / "summary.json"):
            entry |= {"status": str(entry["status"]), "env_steps": int(entry["env_steps"])}
            if entry["status"] == "done":
                measures_of(entry["evaluation"])
        seeds.append(Seed(number, folder, entry, _series(run.seed(number).metrics), versions))
    return Found(folder, name, origin, env, task, settings, seeds, one_team, _confirms(run))


def _is_one_team(roles: list[dict[str, Any]], teams: list[list[str]] | None) -> bool:
    """`zone.teams` may split the env's team or speak for a game, but it reconciles no rivals."""
    own = {role["team"] for role in roles}
    if teams is None:
        return own == {"all"}
    return len(own) == 1 and any(
        all(role["name"] in team or set(role["agents"]) <= set(team) for role in roles)
        for team in teams
    )


def _confirms(run: Run) -> bool:
    path = run.path.resolve()
    configs = Sweep.open(path.parent).configs if Sweep(path.parent).index.is_file() else []
    return any(config.confirms for config in configs if config.name == path.name)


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
