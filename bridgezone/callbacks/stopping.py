"""In the driver: Ctrl-C checkpoints the running seeds before it ends them."""

import threading
from contextlib import suppress
from typing import Any

import ray
from ray.exceptions import RayError
from ray.tune import Callback


class Stopped(Exception):
    """Unlike a KeyboardInterrupt, this makes Tune end its actors."""


class CheckpointAndStop(Callback):
    """Tune's own stop gives a trial ten seconds, which a large checkpoint can outlast."""

    def __init__(self, requested: threading.Event) -> None:
        self.requested = requested

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        if self.requested.is_set():
            actors = [trial.temporary_state.ray_actor for trial in trials]
            for saving in [actor.checkpoint_now.remote() for actor in actors if actor]:
                # A seed that cannot save still has its last checkpoint.
                with suppress(RayError):
                    ray.get(saving)
            raise Stopped
