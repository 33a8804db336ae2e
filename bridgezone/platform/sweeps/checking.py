"""A sweep checked against its envs and this machine, and what `bridgezone check` prints for it."""

from contextlib import closing

import numpy as np

from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.random_actions import random_actions
from bridgezone.envs.registry import make_env
from bridgezone.errors import InputError, suggestion
from bridgezone.platform.config import Experiment
from bridgezone.platform.flat import flat_settings
from bridgezone.platform.layers import Overrides, Source
from bridgezone.platform.plan import make_plan
from bridgezone.platform.resources import require_fit_here
from bridgezone.platform.sweeps.design import Design, load_sweep
from bridgezone.platform.sweeps.points import blaming
from bridgezone.platform.user_callbacks import check_callbacks
from bridgezone.platform.warm_start import WarmStart
from bridgezone.platform.yaml_text import format_yaml
from bridgezone.storage.sweep_folder import Config, shown

PROBE_EPISODES = 4


def check_design(design: Design) -> None:
    settings = design.settings
    for config, experiment in design.every():
        with blaming(design.declared, config):
            plan = make_plan(experiment)
            require_fit_here(experiment, plan.roles, plan.state_size)
            check_callbacks(experiment)
            start = experiment.warm_start
            if start and settings.fresh_seeds and WarmStart.named(start).seed is None:
                raise InputError(
                    "warm_start has no policies for the winner's fresh seeds. Name one seed's "
                    "folder, as in warm_start=RUN/seed_0, or set sweep.confirm=0."
                )
    # A metric that only some arms have is shown for those.
    elsewhere = {name for name in settings.show if name != "return"}
    known: set[str] = set()
    for arm, found in design.candidates.items():
        with blaming(design.declared, Config(arm, arm)):
            if settings.metric != "return" or elsewhere - known:
                known |= (names := metric_names(found[0].experiment))
                _require(design, "metric", settings.metric, names)
    for name in sorted(elsewhere):
        _require(design, "show", name, known)


def metric_names(experiment: Experiment) -> set[str]:
    """What an evaluation has, going by a few episodes of random actions."""
    generator = np.random.default_rng(0)
    with closing(make_env(experiment.env, ZoneConfig(share="none"), PROBE_EPISODES)) as env:
        names = {"return", *(f"return_by_role.{role.name}" for role in env.roles)}
        view, ended = env.reset(range(PROBE_EPISODES)), np.zeros(PROBE_EPISODES, bool)
        for _ in range(experiment.evaluation.max_steps):
            step = env.step(random_actions(env.roles, view, generator))
            view, ended = step.view, ended | step.outcome.done
            names.update(step.outcome.metrics)
            if ended.all():
                break
    return names


def _require(design: Design, key: str, name: str, known: set[str]) -> None:
    if name not in known:
        message = f"sweep.{key}: the env's episodes report no {name}. {suggestion(name, known)}"
        raise design.declared.error((key,), message)


def describe_sweep(source: Source, overrides: Overrides = ()) -> str:
    """The settings, what each arm tries, and the settings in which the arms differ."""
    design = load_sweep(source, overrides)
    check_design(design)
    settings = design.settings
    hidden = {"arms", "grid", "search", "only", *settings.unused()}
    lines = [format_yaml({"sweep": settings.model_dump(mode="json", exclude=hidden)})]
    flats = {arm: flat_settings(found[0].experiment) for arm, found in design.candidates.items()}
    for arm, space in settings.arms.items():
        lines.append(f"Arm {arm}: {_counted(settings.budget(arm), 'config')}")
        for kind, dimensions in space.model_dump(exclude_defaults=True).items():
            lines += [f"  {kind} {key}: {shown(values)}" for key, values in dimensions.items()]
        lines += [
            f"  {key}={shown(value)}"
            for key, value in flats[arm].items()
            if key not in (*space.dimensions, "description")
            and any(flat.get(key, value) != value for flat in flats.values())
        ]
    configs, seeds = sum(map(settings.budget, settings.arms)), len(settings.seed_list)
    total = (
        f"{_counted(configs, 'config')} × {_counted(seeds, 'seed')} = {configs * seeds:,} trials"
    )
    if fresh := len(settings.fresh_seeds):
        who = "each arm's winner" if settings.is_tuned and len(flats) > 1 else "the winner"
        total += f", then {who} on {_counted(fresh, 'fresh seed')}"
    return "\n".join([*lines, "", total])


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' if count != 1 else ''}"
