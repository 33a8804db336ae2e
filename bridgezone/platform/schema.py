"""What the config models say about their own keys."""

from collections.abc import Iterator
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from bridgezone.platform.entries import Key
from bridgezone.settings import Settings


def alternatives(annotation: Any) -> list[Any]:
    """The types that an annotation allows, without unions and constraints."""
    if get_origin(annotation) is Annotated:
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [option for member in get_args(annotation) for option in alternatives(member)]
    return [annotation]


def is_model(option: Any) -> bool:
    return isinstance(option, type) and issubclass(option, Settings)


def sections(model: type[Settings], key: Key = ()) -> Iterator[tuple[Key, type[Settings]]]:
    """The model and every model inside it. List items are at `N`, and mapping values at `NAME`."""
    yield key, model
    for name, field in model.model_fields.items():
        yield from _sections_in(field.annotation, (*key, name))


def _sections_in(annotation: Any, key: Key) -> Iterator[tuple[Key, type[Settings]]]:
    for option in alternatives(annotation):
        if is_model(option):
            yield from sections(option, key)
        elif get_origin(option) is dict:
            yield from _sections_in(get_args(option)[1], (*key, "NAME"))
        elif get_origin(option) in (list, tuple):
            yield from _sections_in(get_args(option)[0], (*key, "N"))


def members(value: Any) -> dict[Any, Any]:
    """What a validated model, mapping or sequence holds, by key or index."""
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    return dict(value) if isinstance(value, Settings | dict) else {}


def unused_keys(value: Any, key: Key = ()) -> Iterator[tuple[Key, Key]]:
    """Each key with no effect and the key that makes it so, outermost first."""
    if isinstance(value, Settings):
        for name, decider in value.unused().items():
            yield (*key, *name.split(".")), (*key, *decider.split("."))
    for name, member in members(value).items():
        yield from unused_keys(member, (*key, name))
