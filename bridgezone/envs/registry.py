"""From an env's config to the env. Everything heavy is imported on first use."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast

from bridgezone.envs.config import IMAGE_SIZE, EnvConfig, ZoneConfig
from bridgezone.envs.factories import TWINS, bare_maker, is_batched, make_batched
from bridgezone.envs.ids import known_ids, register, resolve_id
from bridgezone.envs.wrappers import OURS, REWARD_WRAPPERS, apply_wrappers, named_arguments
from bridgezone.errors import InputError, suggestion
from bridgezone.user_code import working_in
from bridgezone.user_code.references import file_reference

if TYPE_CHECKING:
    from pettingzoo import AECEnv, ParallelEnv

    from bridgezone.envs.from_pettingzoo import FromPettingZoo
    from bridgezone.envs.protocol import BatchedEnv

__all__ = [
    "TWINS",
    "backend",
    "check_env",
    "check_metrics",
    "known_ids",
    "make_env",
    "make_pettingzoo",
    "most_copies",
    "register",
    "resolve_id",
    "working_folder",
]

METRIC_STEPS = 1_000


def backend(config: EnvConfig, zone: ZoneConfig | None = None) -> Literal["batched", "pettingzoo"]:
    """What training steps. `zone` matters only if it names a `positions` function."""
    id = resolve_id(config.id)
    if config.roles or config.metrics or (zone is not None and zone.positions is not None):
        batched = False
    elif id in TWINS:
        batched = config.kwargs.keys() <= TWINS[id][1].model_fields.keys() and _only_mutes(config)
    else:
        batched = not config.wrappers and is_batched(id)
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
    folder = working_folder(config, zone.positions)
    with working_in(folder):
        batched = backend(config, zone) == "batched" and not (evaluation and id in TWINS)
        if batched:
            mute = {"mute": True} if config.wrappers else {}
            env = make_batched(id, copies, config.kwargs | mute)
        else:
            env = _adapt(id, config, zone, copies, state)
    if config.image_size != IMAGE_SIZE and (batched or not _has_images(env)):
        raise InputError(f"env.image_size has no effect: {id} gives no images through PettingZoo.")
    if folder:
        from bridgezone.envs.in_folder import InFolder

        env = InFolder(env, folder)
    if zone.share == "none":
        return env
    from bridgezone.envs.zones import Zoned

    return Zoned(env, zone)


def make_pettingzoo(config: EnvConfig) -> ParallelEnv | AECEnv:
    """One copy with its wrappers: the parallel form if the env has one, else the turn-based."""
    with working_in(working_folder(config)):
        return apply_wrappers(bare_maker(resolve_id(config.id), config.kwargs)(), config.wrappers)


def check_env(config: EnvConfig) -> None:
    """Finds, before training, the faults that only playing shows."""
    if ":" in config.id and is_batched(config.id):
        from bridgezone.envs.conformance import check_batched

        with (
            working_in(working_folder(config)),
            closing(make_batched(config.id, 2, config.kwargs)) as env,
        ):
            check_batched(env, config.id)
    check_metrics(config)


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
        draws = _has_images(env)
    return max(1, min(8 if draws else 100, 2**22 // channels))


def working_folder(config: EnvConfig, positions: str | None = None) -> Path | None:
    """That of the first of the user's files, if the env is made from any."""
    names = [config.id, *(named_arguments(entry)[0] for entry in config.wrappers), positions or ""]
    return next((found.folder for found in map(file_reference, names) if found), None)


def _has_images(env: BatchedEnv) -> bool:
    return any(part.kind == "image" for role in env.roles for part in role.parts)


def _only_mutes(config: EnvConfig) -> bool:
    return all(named_arguments(entry) == ("mute", {}) for entry in config.wrappers)


def _adapt(id: str, config: EnvConfig, zone: ZoneConfig, copies: int, state: bool) -> BatchedEnv:
    from bridgezone.envs.from_pettingzoo import FromPettingZoo
    from bridgezone.envs.lean import lean
    from bridgezone.envs.mpe.original import Direct, on_one_screen

    make = bare_maker(id, config.kwargs)
    direct = id.startswith("mpe/") and all(named_arguments(e)[0] in OURS for e in config.wrappers)
    made = (make() for _ in range(copies))
    envs = list(on_one_screen(made) if id.startswith("mpe/") else made)
    if direct or not (":" in id or config.wrappers):
        envs = [Direct(env) if direct else lean(env) for env in envs]
    return FromPettingZoo(
        [apply_wrappers(env, config.wrappers) for env in envs],
        zone.positions,
        state,
        roles=config.roles,
        metrics=config.reductions,
        image_size=config.image_size,
    )
