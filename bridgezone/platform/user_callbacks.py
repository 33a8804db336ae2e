"""The callbacks and loggers that an experiment names."""

from pkgutil import resolve_name
from typing import Any

from bridgezone import user_code
from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment

LOGGERS = {
    "wandb": "ray.air.integrations.wandb:WandbLoggerCallback",
    "mlflow": "ray.air.integrations.mlflow:MLflowLoggerCallback",
    "comet": "ray.air.integrations.comet:CometLoggerCallback",
}


def callback_classes(experiment: Experiment, base: type) -> list[type]:
    loaded = [user_code.load(path, "callbacks") for path in experiment.callbacks]
    return [found for found in loaded if isinstance(found, type) and issubclass(found, base)]


def tune_callbacks(experiment: Experiment) -> list[Any]:
    from ray.tune import Callback

    callbacks = [found() for found in callback_classes(experiment, Callback)]
    for name, arguments in experiment.loggers.items():
        try:
            callbacks.append(resolve_name(LOGGERS[name])(**arguments))
        except (TypeError, ValueError) as error:
            raise InputError(f"loggers.{name}: {error}") from None
    return callbacks
