"""What makes a bare env from its id: a batched class, or a PettingZoo factory."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from bridgezone.envs import ids
from bridgezone.envs.loading import blame_arguments, parameter_names
from bridgezone.envs.mpe.config import ReferenceConfig, SpeakerListenerConfig, SpreadConfig
from bridgezone.errors import InputError
from bridgezone.user_code import load

if TYPE_CHECKING:
    from pettingzoo import AECEnv, ParallelEnv

    from bridgezone.envs.protocol import BatchedEnv

TWINS: dict[str, tuple[str, type[SpeakerListenerConfig]]] = {
    ids.SPEAKER_LISTENER: ("speaker_listener:SpeakerListener", SpeakerListenerConfig),
    ids.REFERENCE: ("reference:Reference", ReferenceConfig),
    ids.SPREAD: ("spread:Spread", SpreadConfig),
}
USV_AUV_CLASS = "bridgezone.envs.usv_auv.env:UsvAuvEnv"
BLIND_UNLESS_DRAWN = ("butterfly/pistonball", "butterfly/cooperative_pong")
"""Their observations are read from a screen that is drawn only if there is a render mode."""


def is_batched(id: str) -> bool:
    """Whether the env is written in the batched form, rather than having a twin."""
    if ":" not in id:
        return id == ids.USV_AUV
    from bridgezone.envs.protocol import BatchedEnv

    factory = load(id, "env.id")
    is_class = isinstance(factory, type) and issubclass(factory, BatchedEnv)
    return is_class or parameter_names(factory)[:1] == ["copies"]


def make_batched(id: str, copies: int, kwargs: dict[str, Any]) -> BatchedEnv:
    from bridgezone.envs.protocol import BatchedEnv

    if id in TWINS:
        factory = resolve_name(f"bridgezone.envs.mpe.{TWINS[id][0]}")
    else:
        factory = resolve_name(USV_AUV_CLASS) if id == ids.USV_AUV else load(id, "env.id")
    with blame_arguments(id, lambda: parameter_names(factory)[1:]):
        env = factory(copies, **kwargs)
    if not isinstance(env, BatchedEnv):
        raise InputError(f"{id} takes `copies`, so it must return a BatchedEnv, not {env!r}.")
    return env


def bare_maker(id: str, kwargs: dict[str, Any]) -> Callable[[], ParallelEnv | AECEnv]:
    """A function that makes one PettingZoo env, without wrappers."""
    from pettingzoo import AECEnv, ParallelEnv

    from bridgezone.envs.to_parallel import ParallelView

    if id != ids.USV_AUV and is_batched(id):
        return lambda: ParallelView(make_batched(id, 1, kwargs), id)
    factory = load(id, "env.id") if ":" in id else ids.registered_factory(id)
    if id.startswith(BLIND_UNLESS_DRAWN) and kwargs.get("render_mode") is None:
        kwargs = kwargs | {"render_mode": "rgb_array"}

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
