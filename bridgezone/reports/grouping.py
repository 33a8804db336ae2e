"""Runs into arms, arms into tasks, and a name for each."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from bridgezone.errors import InputError
from bridgezone.reports.arms import MOST_DRAWN, Arm, Criterion, Seed, Settings, Task
from bridgezone.storage.sweep_folder import shown

_TIME_STAMP = re.compile(r"-\d{8}-\d{6}(-\d+)?$")
_SECTION = re.compile(r"^(env\.kwargs|env|evaluation)\.")
_ARRAY_INDEX = re.compile(r"(^|[\W_]+)((seed|job|task|run|s)[\W_]*)?\d*$|\d+$")


class Origin(NamedTuple):
    """The sweep that a run was found through."""

    sweep: str
    label: str
    """What the sweep calls the run."""
    criterion: Criterion
    notes: list[str]


class Found(NamedTuple):
    """One run folder, as read."""

    folder: str
    name: str | None
    """What the user called its arm. Runs with different names never merge."""
    origin: Origin | None
    env: dict[str, Any]
    task: Settings
    """The settings that decide its evaluation episodes."""
    settings: Settings
    """All that decide its results."""
    seeds: list[Seed]
    one_team: bool
    confirms: bool
    """It repeats a sweep's winner, so its seeds must not be pooled with those that chose it."""


def group(runs: Sequence[Found]) -> list[Task]:
    """In the order in which each task and each arm first appears."""
    by_task: dict[str, dict[Any, list[Found]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        by_task[_key(run.task)][run.name, run.confirms, _key(run.settings)].append(run)
    tasks = [_task(list(arms.values())) for arms in by_task.values()]
    arm_names = list(dict.fromkeys(arm.name for task in tasks for arm in task.arms))
    taken = Counter[str]()
    for task in tasks:
        name = _task_name(task, tasks)
        taken[key := name.lower()] += 1
        task.name = name if taken[key] == 1 else f"{name} #{taken[key]}"
        task.palette = arm_names if len(arm_names) <= MOST_DRAWN else [a.name for a in task.drawn]
    return tasks


def differing_keys(settings: Sequence[Settings]) -> list[str]:
    """The keys that have several values, or that only some have."""
    keys = dict.fromkeys(key for each in settings for key in each)
    return [k for k in keys if len({_key([k in s, s.get(k)]) for s in settings}) > 1]


def as_text(value: Any) -> str:
    """A setting, as an override would write it."""
    if isinstance(value, list):
        return f"[{', '.join(map(as_text, value))}]"
    return shown(value)


def _key(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _task(arms: list[list[Found]]) -> Task:
    given = Counter(runs[0].name for runs in arms)
    if clash := next((name for name, count in given.items() if name and count > 1), None):
        settings = [runs[0].settings for runs in arms if runs[0].name == clash]
        raise InputError(
            f"The runs named {clash} cannot be one arm. They differ in "
            f"{', '.join(differing_keys(settings))}."
        )
    every = [run for runs in arms for run in runs]
    origins = [run.origin for run in every if run.origin]
    return Task(
        "",
        every[0].env,
        every[0].task,
        list(map(_arm, _names(arms), arms)),
        one_team=all(run.one_team for run in every),
        notes=list(dict.fromkeys(note for origin in origins for note in origin.notes)),
        criteria=list(dict.fromkeys([*(origin.criterion for origin in origins), Criterion()])),
    )


def _task_name(task: Task, tasks: Sequence[Task]) -> str:
    """The env's id, its wrappers, and whatever else tells it from the other tasks of that env."""
    id = task.env["id"]
    labels = _label(task.settings, [other.settings for other in tasks if other.env["id"] == id])
    if task.env["wrappers"]:
        labels.append(f"env.wrappers={as_text(task.env['wrappers'])}")
    details = ", ".join(dict.fromkeys(_SECTION.sub("", label) for label in labels))
    return f"{id} ({details})" if details else id


def _arm(name: str, runs: list[Found]) -> Arm:
    """Of a repeated seed, keeps the copy that got furthest, and never the one that scored best."""
    copies = [seed for run in runs for seed in run.seeds]
    copies.sort(key=lambda seed: (seed.number, not seed.done, -seed.entry["env_steps"]))
    arm = Arm(name, runs[0].settings, [])
    for seed in copies:
        repeated = arm.seeds and arm.seeds[-1].number == seed.number
        (arm.repeats if repeated else arm.seeds).append(seed)
    return arm


def _names(arms: list[list[Found]]) -> list[str]:
    """The user's name, the sweep's or the folders'. A clash brings in the sweep or the settings."""
    names = list(map(_plain_name, arms))
    counts, chosen = Counter(names), []
    for name, runs in zip(names, arms, strict=True):
        clashes = not runs[0].name and (counts[name] > 1 or not name)
        if clashes and runs[0].origin:
            name = f"{runs[0].origin.sweep}/{name}"
        elif clashes:
            peers = [r[0].settings for r, other in zip(arms, names, strict=True) if other == name]
            common = set.intersection(*map(set, peers))
            # A key that only some have usually follows from another, as gae.* from zone.share.
            labels = _label(runs[0].settings, [{k: p[k] for k in p if k in common} for p in peers])
            details = " ".join(labels or _label(runs[0].settings, peers))
            name = details or name or str(runs[0].settings.get("algorithm.name"))
        chosen.append(name)
    counts = Counter(chosen)
    return [
        f"{name} ({runs[0].folder})" if counts[name] > 1 and not runs[0].name else name
        for name, runs in zip(chosen, arms, strict=True)
    ]


def _plain_name(runs: list[Found]) -> str:
    name, origin = runs[0].name, runs[0].origin
    return name or (origin.label if origin else _shared_name(run.folder for run in runs))


def _label(own: Settings, peers: Sequence[Settings]) -> list[str]:
    return [f"{key}={as_text(own[key])}" for key in differing_keys(peers) if key in own]


def _shared_name(folders: Iterable[str]) -> str:
    """`ppo` from runs/ppo-20270104-101500, from ppo_1 and ppo_2, or from ppo/1 and ppo/2."""
    paths = [PurePath(folder) for folder in folders]
    names = sorted({_TIME_STAMP.sub("", path.name) for path in paths})
    if len(names) == 1:
        return names[0]
    stems = {_ARRAY_INDEX.sub("", name) for name in names}
    parents = {path.parent.name for path in paths}
    if stems == {""} and len(parents) == 1:
        return parents.pop()
    return stems.pop() if len(stems) == 1 else names[0]
