"""The USV/AUV task as a PettingZoo env, also known by the id `bridgezone/usv_auv_v0`."""

from typing import Any

from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import parallel_to_aec

from bridgezone.envs.registry import register
from bridgezone.envs.to_parallel import ParallelView
from bridgezone.envs.usv_auv.env import UsvAuvEnv

register()


def parallel_env(render_mode: str | None = None, **kwargs: Any) -> ParallelEnv:
    """`kwargs` are the fields of `bridgezone.envs.usv_auv.UsvAuvConfig`."""
    return ParallelView(UsvAuvEnv(1, **kwargs), "usv_auv_v0", render_mode)


def env(render_mode: str | None = None, **kwargs: Any) -> AECEnv:
    """The same task, one agent at a time."""
    return parallel_to_aec(parallel_env(render_mode, **kwargs))
