"""From an env's config to the env. Everything heavy is imported on first use."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from bridgezone.envs import ids
from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.envs.ids import known_ids, register, resolve_id
from bridgezone.envs.loading import blame_arguments, parameter_names
from bridgezone.envs.mpe.config import ReferenceConfig, SpeakerListenerConfig, SpreadConfig
from bridgezone.envs.wrappers import OURS, REWARD_WRAPPERS, apply_wrappers, named_arguments
from bridgezone.errors import InputError, suggestion
from bridgezone.user_code import load, working_in
from bridgezone.user_code.references import file_reference

if TYPE_CHECKING:
    from pettingzoo import AECEnv, ParallelEnv

    from bridgezone.envs.from_pettingzoo import FromPettingZoo
    from bridgezone.envs.protocol import BatchedEnv

__all__ = ["backend", "known_ids", "make_env", "make_pettingzoo", "register", "resolve_id"]

TWINS: dict[str, tuple[str, type[SpeakerListenerConfig]]] = {
    ids.SPEAKER_LISTENER: ("speaker_listener:SpeakerListener", SpeakerListenerConfig),
    ids.REFERENCE: ("reference:Reference", ReferenceConfig),
    ids.SPREAD: ("spread:Spread", SpreadConfig),
}
USV_AUV_CLASS = "bridgezone.envs.usv_auv.env:UsvAuvEnv"
METRIC_STEPS = 1_000


def backend(config: EnvConfig, zone: ZoneConfig | None = None) -> Literal["batched", "pettingzoo"]:
    """What training steps. `zone` matters only if it names a `positions` function."""
    id = resolve_id(config.id)
    if config.roles or config.metrics or (zone is not None and zone.positions is not None):
        batched = False
    elif id in TWINS:
        batched = config.kwargs.keys() <= TWINS[id][1].model_fields.keys() and _only_mutes(config)
    else:
        batched = not config.wrappers and _is_batched(id)
    return "batched" if batched else "pettingzoo"


def make_env(
    config: EnvConfig,
    zone: ZoneConfig,
    copies: int,
    *,
    evaluation: bool = False,
    state: bool = False,
) -> BatchedEnv:
    """`copies` of the env, with zones unless `zone.share` is "none".

    For `evaluation`, an mpe2 id runs on mpe2 itself, and wrappers that only change rewards are
    left out, so that returns are the env's own. With `state`, the views of a PettingZoo env that
    has a `state()` hold it.
    """
    if copies < 1:
        raise InputError(f"An env needs at least one copy, not {copies}.")
    id = resolve_id(config.id)
    if evaluation:
        kept = [e for e in config.wrappers if named_arguments(e)[0] not in REWARD_WRAPPERS]
        config = config.model_copy(update={"wrappers": kept})
    folder = _working_folder(config, zone.positions)
    with working_in(folder) if folder else nullcontext():
        if backend(config, zone) == "batched" and not (evaluation and id in TWINS):
            mute = {"mute": True} if config.wrappers else {}
            env = _make_batched(id, copies, config.kwargs | mute)
        else:
            env = _adapt(id, config, zone, copies, state)
    if folder:
        from bridgezone.envs.in_folder import InFolder

        env = InFolder(env, folder)
    if zone.share == "none":
        return env
    from bridgezone.envs.zones import Zoned

    return Zoned(env, zone)


def make_pettingzoo(config: EnvConfig) -> ParallelEnv | AECEnv:
    """One copy with its wrappers: the parallel form if the env has one, else the turn-based."""
    folder = _working_folder(config)
    with working_in(folder) if folder else nullcontext():
        return apply_wrappers(_bare_maker(resolve_id(config.id), config.kwargs)(), config.wrappers)


def check_metrics(config: EnvConfig) -> None:
    """Plays at random until the infos have shown every name in `env.metrics`."""
    if not config.metrics:
        return
    import numpy as np

    from bridgezone.envs.random_actions import random_actions

    generator, episodes = np.random.default_rng(0), 0
    with closing(make_env(config, ZoneConfig(share="none"), 1)) as env:
        metrics = cast("FromPettingZoo", getattr(env, "env", env)).metrics
        view = env.reset([0])
        for step in range(1, 10 * METRIC_STEPS):
            outcome, _, view = env.step(random_actions(env.roles, view, generator))
            episodes += int(outcome.done[0])
            if not metrics.unseen:
                return
            if episodes and step >= METRIC_STEPS:
                break
    name = min(metrics.unseen)
    raise InputError(
        f"env.metrics: no info held {name} in {step:,} steps of random play. "
        + (suggestion(name, metrics.offered) if metrics.offered else "The infos were empty.")
        + " If it is rare, have the env give NaN when it has no value."
    )


def most_copies(config: EnvConfig) -> int:
    """How many copies may run at once where nobody chose, so that images leave memory to spare."""
    with closing(make_env(config, ZoneConfig(share="none"), 1, evaluation=True)) as env:
        channels = sum(len(role.agents) * role.channels for role in env.roles)
        # An env that draws keeps its full-size pictures, however small the wrappers make them.
        draws = any(part.kind == "image" for role in env.roles for part in role.parts)
    return max(1, min(8 if draws else 100, 2**22 // channels))


def _working_folder(config: EnvConfig, positions: str | None = None) -> Path | None:
    """That of the first of the user's files, if the env is made from any."""
    names = [config.id, *(named_arguments(entry)[0] for entry in config.wrappers), positions or ""]
    return next((found.folder for found in map(file_reference, names) if found), None)


def _only_mutes(config: EnvConfig) -> bool:
    return all(named_arguments(entry) == ("mute", {}) for entry in config.wrappers)


def _is_batched(id: str) -> bool:
    """Whether the env is written in the batched form, rather than having a twin."""
    if ":" not in id:
        return id == ids.USV_AUV
    from bridgezone.envs.protocol import BatchedEnv

    factory = load(id, "env.id")
    is_class = isinstance(factory, type) and issubclass(factory, BatchedEnv)
    return is_class or parameter_names(factory)[:1] == ["copies"]


def _make_batched(id: str, copies: int, kwargs: dict[str, Any]) -> BatchedEnv:
    from bridgezone.envs.protocol import BatchedEnv

    if id in TWINS:
        factory = load(f"bridgezone.envs.mpe.{TWINS[id][0]}", "env.id")
    else:
        factory = load(USV_AUV_CLASS if id == ids.USV_AUV else id, "env.id")
    with blame_arguments(id, lambda: parameter_names(factory)[1:]):
        env = factory(copies, **kwargs)
    if not isinstance(env, BatchedEnv):
        raise InputError(f"{id} takes `copies`, so it must return a BatchedEnv, not {env!r}.")
    return env


def _adapt(id: str, config: EnvConfig, zone: ZoneConfig, copies: int, state: bool) -> BatchedEnv:
    from bridgezone.envs.from_pettingzoo import FromPettingZoo
    from bridgezone.envs.lean import lean
    from bridgezone.envs.mpe.original import Direct

    make = _bare_maker(id, config.kwargs)
    direct = id.startswith("mpe/") and all(named_arguments(e)[0] in OURS for e in config.wrappers)
    envs = [make() for _ in range(copies)]
    if ":" not in id:
        envs = [Direct(env) if direct else lean(env) for env in envs]
    return FromPettingZoo(
        [apply_wrappers(env, config.wrappers) for env in envs],
        zone.positions,
        state,
        roles=config.roles,
        metrics=config.reductions,
        image_size=config.image_size,
    )


def _bare_maker(id: str, kwargs: dict[str, Any]) -> Callable[[], ParallelEnv | AECEnv]:
    """A function that makes one PettingZoo env, without wrappers."""
    from pettingzoo import AECEnv, ParallelEnv

    from bridgezone.envs.to_parallel import ParallelView

    if id != ids.USV_AUV and _is_batched(id):
        return lambda: ParallelView(_make_batched(id, 1, kwargs), id)
    factory = load(id, "env.id") if ":" in id else ids.registered_factory(id)

    def make() -> ParallelEnv | AECEnv:
        with ids.naming_the_extra(id), blame_arguments(id, partial(_argument_names, factory)):
            env = factory(**kwargs)
        if not isinstance(env, ParallelEnv | AECEnv):
            raise InputError(
                f"{id} returned {type(env).__name__}, not a PettingZoo env. "
                "A factory of batched envs takes `copies` first."
            )
        return env

    return make


def _argument_names(factory: Callable[..., Any]) -> list[str]:
    """Stock factories take **kwargs, and pass them to the raw env or to the one inside it."""
    names = parameter_names(factory)
    if not names:
        with suppress(Exception):
            raw = factory().unwrapped
            names = parameter_names(type(raw)) or parameter_names(type(raw.env))
    return names
