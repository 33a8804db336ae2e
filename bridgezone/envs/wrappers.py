"""The entries of `env.wrappers`."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from bridgezone.envs.loading import blame_arguments, parameter_names
from bridgezone.errors import InputError, suggestion
from bridgezone.user_code import load

if TYPE_CHECKING:
    from pettingzoo import AECEnv, ParallelEnv

Entry = str | Mapping[str, Mapping[str, Any]]

OURS = {
    "mute": "bridgezone.envs.mpe.original:mute",
    "goal_as_text": "bridgezone.envs.mpe.goal_formats:GoalAsText",
    "goal_as_picture": "bridgezone.envs.mpe.goal_formats:GoalAsPicture",
}

REWARD_WRAPPERS = ("clip_reward_v0", "reward_lambda_v0", "ClipRewardV1", "ClipRewardParallelV1")
"""They change nothing but rewards."""


def named_arguments(entry: Entry) -> tuple[str, dict[str, Any]]:
    if isinstance(entry, str):
        return entry, {}
    if len(entry) != 1:
        raise InputError(
            f"Each entry of env.wrappers is a name or {{name: {{argument: value}}}}, not {entry}."
        )
    [(name, arguments)] = entry.items()
    return name, dict(arguments)


def apply_wrappers(env: ParallelEnv | AECEnv, wrappers: Sequence[Entry]) -> ParallelEnv | AECEnv:
    """Wrap `env` in each entry in turn."""
    for entry in wrappers:
        env = _apply(env, *named_arguments(entry))
    return env


def _find(name: str) -> Callable[..., Any]:
    if name in OURS:
        return resolve_name(OURS[name])
    if ":" in name:
        return load(name, "env.wrappers")
    import supersuit
    from pettingzoo.utils import wrappers

    stock = {key: getattr(wrappers, key) for key in wrappers.__all__}
    stock |= {key: value for key, value in vars(supersuit).items() if re.search(r"_v\d+$", key)}
    if name not in stock:
        raise InputError(f"There is no wrapper {name!r}. {suggestion(name, [*OURS, *stock])}")
    return stock[name]


def _apply(env: ParallelEnv | AECEnv, name: str, arguments: dict[str, Any]) -> ParallelEnv | AECEnv:
    from pettingzoo import AECEnv, ParallelEnv
    from pettingzoo.utils import aec_to_parallel, parallel_to_aec

    wrapper = _find(name)
    form = wrapper if isinstance(wrapper, type) else object
    with blame_arguments(f"The wrapper {name}", lambda: parameter_names(wrapper)[1:]):
        # A wrapper class suits one form of env. The result keeps the form that it had.
        if issubclass(form, AECEnv) and isinstance(env, ParallelEnv):
            wrapped = aec_to_parallel(wrapper(parallel_to_aec(env), **arguments))
        elif issubclass(form, ParallelEnv) and isinstance(env, AECEnv):
            wrapped = parallel_to_aec(wrapper(aec_to_parallel(env), **arguments))
        else:
            wrapped = wrapper(env, **arguments)
    if not isinstance(wrapped, ParallelEnv | AECEnv):
        raise InputError(f"The wrapper {name} gave {type(wrapped).__name__}, not a PettingZoo env.")
    return wrapped
