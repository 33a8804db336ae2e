"""Random and scripted teams, played on a task's own evaluation episodes."""

import json
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from bridgezone import envs
from bridgezone.algorithms.config import EvaluationConfig
from bridgezone.algorithms.seeds import FINAL_EVALUATION, PROGRESS_EVALUATION
from bridgezone.envs import ids
from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.envs.protocol import ByRole, View
from bridgezone.envs.random_actions import random_actions
from bridgezone.envs.registry import TWINS, backend, make_env
from bridgezone.envs.usv_auv.config import UsvAuvConfig
from bridgezone.envs.wrappers import OURS, named_arguments
from bridgezone.errors import InputError
from bridgezone.reports.arms import Baseline, Task, measures_of
from bridgezone.storage.files import cache_folder, read_json, write_json
from bridgezone.user_code import allowing

Act = Callable[[View], ByRole]

_NO_ZONE = ZoneConfig(share="none")
_PACKAGES = ("bridgezone", "mpe2", "pettingzoo", "supersuit")
_SAME_STARTS = "bridgezone.envs.mpe.same_starts:SameStarts"


def add_baselines(task: Task) -> None:
    """Gives the task its baselines, or a note that says why it has none."""
    id, kwargs, wrappers = task.env["id"], task.env["kwargs"], task.env["wrappers"]
    names = [id, *(str(named_arguments(entry)[0]) for entry in wrappers)]
    if code := next((name for name in names if ":" in name), None):
        task.notes.append(f"No baselines: they would need {code}, and a report runs no user code.")
        return
    # Our wrappers change only what agents see, which neither kind of baseline depends on.
    foreign = [entry for entry in wrappers if named_arguments(entry)[0] not in OURS]
    metrics: Any = {name: min(ways) for name, ways in task.reductions.items() if len(ways) == 1}
    try:
        with allowing(False):
            env = EnvConfig(id=id, kwargs=kwargs, wrappers=foreign)
            with_metrics = EnvConfig(id=id, kwargs=kwargs, wrappers=foreign, metrics=metrics)
            random = _baseline(task, with_metrics, "Random", _random)
            task.baselines = [random, *(_baseline(task, env, *p) for p in _pilots(env).items())]
    except ValueError as error:
        task.notes.append(f"No baselines: {error}")
        return
    used = {pair for arm in task.arms for seed in arm.seeds for pair in seed.versions.items()}
    if other := sorted(f"{p} {v}" for p, v in used if p in _PACKAGES and v != version(p)):
        task.notes.append(
            f"The baselines were played with what is installed here, not with {', '.join(other)}."
        )


def _pilots(env: EnvConfig) -> dict[str, Callable[[EnvConfig], Act]]:
    if _has_twin(env):
        return {"Scripted (full information)": _mpe_pilot}
    if env.id == ids.USV_AUV and not env.wrappers:
        return {f"Scripted ({_cruising_speed(UsvAuvConfig(**env.kwargs)):g} m/s)": _auv_pilot}
    return {}


def _baseline(task: Task, env: EnvConfig, name: str, make: Callable[[EnvConfig], Act]) -> Baseline:
    final = _measure(env, name, make, FINAL_EVALUATION, task.settings["evaluation.episodes"])
    if len(task.progress_episodes) != 1:
        return Baseline(name, final, None)
    progress = _measure(env, name, make, PROGRESS_EVALUATION, *task.progress_episodes)
    return Baseline(name, final, progress["return"])


def _measure(
    env: EnvConfig, name: str, make: Callable[[EnvConfig], Act], first: int, episodes: int
) -> dict[str, float]:
    key = json.dumps([env.model_dump(), name, first, episodes, _software()], sort_keys=True)
    path = cache_folder() / "baselines" / f"{sha256(key.encode()).hexdigest()[:32]}.json"
    with suppress(InputError, KeyError):
        return measures_of(read_json(path)["evaluation"])
    from bridgezone.algorithms.episodes import play

    player, quick = _Player(make(env)), _has_twin(env)
    if quick:
        env = EnvConfig(id=_SAME_STARTS, kwargs={"id": env.id, "kwargs": env.kwargs})
    # That class is named here, and not by a run. It makes only the three built-in tasks.
    with allowing(quick):
        seeds, config = range(first, first + episodes), EvaluationConfig(episodes=episodes)
        evaluation = play(env, _NO_ZONE, player, seeds, config)
    with suppress(OSError):
        write_json(path, {"evaluation": evaluation})
    return measures_of(evaluation)


@cache
def _software() -> list[Any]:
    """All that a cached figure depends on, apart from its settings."""
    sources = [Path(__file__), *sorted(Path(envs.__file__).parent.rglob("*.py"))]
    digest = sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
    return [digest, *map(version, (*_PACKAGES, "numpy"))]


class _Player:
    def __init__(self, act: Act) -> None:
        self.act = act

    def reset(self) -> None:
        pass

    def act_batched(self, view: View) -> ByRole:
        return self.act(view)


def _has_twin(env: EnvConfig) -> bool:
    return env.id in TWINS and backend(env) == "batched"


def _random(env: EnvConfig) -> Act:
    with closing(make_env(env, _NO_ZONE, 1)) as one:
        roles, generator = one.roles, np.random.default_rng(0)
    return lambda view: random_actions(roles, view, generator)


def _mpe_pilot(env: EnvConfig) -> Act:
    from bridgezone.envs.mpe.pilots import PILOTS

    pilot, continuous = PILOTS[env.id], env.kwargs.get("continuous_actions", False)
    return lambda view: pilot(view.observations, continuous)


def _auv_pilot(env: EnvConfig) -> Act:
    from bridgezone.envs.usv_auv.pilot import ScriptedPilot

    mission = UsvAuvConfig(**env.kwargs)
    pilot = ScriptedPilot(mission, _cruising_speed(mission))
    return lambda view: pilot.act(view.observations)


def _cruising_speed(mission: UsvAuvConfig) -> float:
    """The speed that the reward favours, so that the pilot is no easy mark."""
    low, high = np.mean(mission.auv.min_speed), np.mean(mission.auv.max_speed)
    return round(float(low + mission.reward.cruise * (high - low)), 3)
