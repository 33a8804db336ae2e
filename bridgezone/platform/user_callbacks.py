"""The callbacks and loggers that an experiment names."""

from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

from bridgezone import user_code
from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment

LOGGERS = {
    "wandb": "ray.air.integrations.wandb:WandbLoggerCallback",
    "mlflow": "ray.air.integrations.mlflow:MLflowLoggerCallback",
}


def check_callbacks(experiment: Experiment) -> None:
    for name in experiment.loggers:
        if find_spec(name) is None:
            raise InputError(f"loggers.{name} needs its package: pip install {name}")
    for path in experiment.callbacks:
        found = user_code.load(path, "callbacks")
        if _is_a(found, "ray.tune:Callback"):
            continue
        if not _is_a(found, "ray.rllib.callbacks.callbacks:RLlibCallback"):
            raise InputError(f"callbacks: {path} is neither an RLlibCallback nor a tune.Callback.")
        resolve_name("bridgezone.algorithms.rllib_config:check_hooks")(found)


def rllib_callbacks(experiment: Experiment) -> list[Any]:
    return [found() for found in _classes(experiment) if not _is_a(found, "ray.tune:Callback")]


def tune_callbacks(experiment: Experiment) -> list[Any]:
    callbacks = [found() for found in _classes(experiment) if _is_a(found, "ray.tune:Callback")]
    for name, arguments in experiment.loggers.items():
        try:
            callbacks.append(resolve_name(LOGGERS[name])(**arguments))
        except (TypeError, ValueError) as error:
            raise InputError(f"loggers.{name}: {error}") from None
    return callbacks


def _classes(experiment: Experiment) -> list[Any]:
    return [user_code.load(path, "callbacks") for path in experiment.callbacks]


def _is_a(found: Any, base: str) -> bool:
    return isinstance(found, type) and issubclass(found, resolve_name(base))
