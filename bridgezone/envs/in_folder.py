"""A batched env whose code expects a working folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from bridgezone.envs.protocol import BatchedEnv
from bridgezone.user_code import working_in


def _forwarded(name: str) -> Callable[..., Any]:
    def method(self: "InFolder", *arguments: Any, **named: Any) -> Any:
        with working_in(self.folder):
            return getattr(self.env, name)(*arguments, **named)

    return method


class InFolder(BatchedEnv):
    """Each call runs in `folder`. Between calls, the process keeps its own working folder."""

    def __init__(self, env: BatchedEnv, folder: Path) -> None:
        self.env, self.folder, self.roles, self.copies = env, folder, env.roles, env.copies

    seed = _forwarded("seed")
    restart = _forwarded("restart")
    advance = _forwarded("advance")
    observe = _forwarded("observe")
    reset = _forwarded("reset")
    step = _forwarded("step")
    render = _forwarded("render")
    snapshot = _forwarded("snapshot")
    restore = _forwarded("restore")
    close = _forwarded("close")
