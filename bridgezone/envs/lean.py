"""PettingZoo's stock parallel envs, without work whose result they throw away."""

from typing import Any

from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import aec_to_parallel_wrapper


def lean(env: ParallelEnv | AECEnv) -> ParallelEnv | AECEnv:
    """Most are converted from turn-based ones, and build each observation twice in a step.

    The result takes no wrappers: SuperSuit's would turn it back into a turn-based env.
    """
    if type(env) is not aec_to_parallel_wrapper:
        return env
    return aec_to_parallel_wrapper(_Unobserved(env.aec_env))


class _Unobserved:
    def __init__(self, env: AECEnv) -> None:
        self._env = env

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def last(self) -> tuple:
        return self._env.last(observe=False)
