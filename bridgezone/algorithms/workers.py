"""Calls to RLlib's runners and learners that neither hide an error nor mistake it for a death."""

import traceback
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ray.exceptions import RayActorError


class _Failure(NamedTuple):
    error: Exception
    traceback: str


def on_runners(group: Any, call: Callable[[Any], Any], runners: int) -> list[Any]:
    """On the remote `runners`, or on the local one if there are none."""
    results = group.foreach_env_runner(partial(_caught, call), local_env_runner=not runners)
    return _answers(results, runners, "env runners")


def on_learners(group: Any, call: Callable[[Any], Any], *, first_only: bool) -> list[Any]:
    which = [0] if first_only else None
    results = group.foreach_learner(partial(_caught, call), remote_actor_ids=which)
    return _answers([r.get() for r in results if r.ok], 1 if which else len(group), "learners")


def _caught(call: Callable[[Any], Any], worker: Any) -> Any:
    """RLlib ends a remote worker that raises, and all that is then known is that it died."""
    try:
        return call(worker)
    except Exception as error:
        return _Failure(error, traceback.format_exc())


def _answers(results: list[Any], expected: int, workers: str) -> list[Any]:
    # First, because a learner's death makes the others fail too.
    if len(results) < expected:
        raise RayActorError(error_msg=f"Only {len(results)} of {expected} {workers} answered.")
    for result in results:
        if isinstance(result, _Failure):
            raise result.error from RuntimeError(f"In one of the {workers}:\n{result.traceback}")
    return results
