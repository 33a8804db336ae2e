"""Turn keyword arguments into settings, with one clear message for the first fault."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from bridgezone.envs.usv_auv.config import UsvAuvConfig
from bridgezone.errors import InputError, suggestion


def parse_config(kwargs: Mapping[str, Any]) -> UsvAuvConfig:
    try:
        return UsvAuvConfig.model_validate(kwargs)
    except ValidationError as error:
        fault = error.errors()[0]
    names = [part for part in fault["loc"] if isinstance(part, str)]
    key = ".".join(names)
    if fault["type"] == "extra_forbidden":
        section: Any = UsvAuvConfig
        for name in names[:-1]:
            section = section.model_fields[name].annotation
        raise InputError(
            f"There is no setting {key}. {suggestion(names[-1], section.model_fields)}"
        )
    if not key:
        raise InputError(fault["msg"].removeprefix("Value error, "))
    raise InputError(f"{key}: {fault['msg']}, not {fault['input']!r}.")
