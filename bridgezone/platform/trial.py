"""The Tune trial of one seed, for every algorithm family."""

import gc
import traceback
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from ray import tune
from ray.exceptions import RayError, RayTaskError

from bridgezone.errors import InputError
from bridgezone.storage.remote import StoreError

if TYPE_CHECKING:
    from bridgezone.platform.seed_training import SeedTraining


class SeedTrial(tune.Trainable):
    """Its config is a `tuning.trial_config`.

    The driver imports this class, so RLlib and torch are imported only once it runs. A result has
    `timesteps_total`, `steps_per_second` and the scalars by their tags. The last one also has
    `final_evaluation`, `progress` or `error`.
    """

    def setup(self, config: dict[str, Any]) -> None:
        self.training: SeedTraining | None = None

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.cleanup()
        return True

    def step(self) -> dict[str, Any]:
        """Tune retries a trial that raises. That helps only if a process or the store failed."""
        try:
            if self.training is None:
                reserved: Any = self.trial_resources
                gpus = max(bundle.get("GPU", 0.0) for bundle in reserved.bundles)
                self.training = _training_class()(
                    self.config["run"], self.config["seed"], gpus, self._storage
                )
            return self.training.step(self.config.get("stop_at"))
        except Exception as error:
            if _may_pass(error):
                raise
            return {"done": True, "error": _describe(error), "traceback": traceback.format_exc()}

    def checkpoint_now(self) -> None:
        if self.training is not None:
            self.training.checkpoint()

    def cleanup(self) -> None:
        if self.training is not None:
            self.training.close()
            self.training = None
            # An Algorithm is full of cycles, and its replay would stay beside the next one's.
            gc.collect()
            _spare_later_imports()


@cache
def _spare_later_imports() -> None:
    """The first trial imports and compiles much more, which would slow every later collection."""
    gc.freeze()


@cache
def _training_class() -> "type[SeedTraining]":
    """The collector is kept off the millions of objects that the imports make."""
    gc.disable()
    try:
        return resolve_name("bridgezone.platform.seed_training:SeedTraining")
    finally:
        gc.freeze()
        gc.enable()


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, RayTaskError):
        return _may_pass(error.cause)
    failed_to_start = getattr(error, "actor_init_failed", False)
    return isinstance(error, RayError | StoreError) and not failed_to_start


def _describe(error: BaseException) -> str:
    if isinstance(error, RayTaskError):
        return _describe(error.cause)
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
