"""Between a PettingZoo agent's observations and its role's flat channels."""

import math
import string
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from bridgezone.envs.config import IMAGE_SIZE
from bridgezone.envs.images import ImageForm, Picture, image_form
from bridgezone.envs.parts import Part, text_channels, texts_of
from bridgezone.envs.protocol import Role
from bridgezone.errors import InputError

MASK = "action_mask"
MOST_CHANNELS = 2**22


def holds_mask(space: spaces.Space) -> bool:
    return isinstance(space, spaces.Dict) and MASK in space.spaces


class _Leaf(NamedTuple):
    keys: tuple[Any, ...]
    part: Part
    convert: Callable[[Any], np.ndarray]
    low: Any
    high: Any


class Flattener:
    """Flattens the observations of one space, in gymnasium's order and without the action mask.

    Discrete values become one-hot. Images and text take the forms that `Part` describes.
    """

    def __init__(self, space: spaces.Space, image_size: int | None = IMAGE_SIZE) -> None:
        leaves = [_leaf(keys, leaf, image_size) for keys, leaf in _leaves(space, ())]
        sizes = [leaf.part.size for leaf in leaves]
        if not sum(sizes):
            raise InputError(f"The observation space {space} holds nothing to observe.")
        if sum(sizes) > MOST_CHANNELS:
            raise InputError(
                f"An observation has {sum(sizes):,} channels, and the most is {MOST_CHANNELS:,}."
            )
        low, high = (
            np.concatenate([np.broadcast_to(getattr(x, side), x.part.size) for x in leaves])
            for side in ("low", "high")
        )
        with np.errstate(over="ignore"):
            self.space = spaces.Box(low.astype(np.float32), high.astype(np.float32))
        parts = tuple(leaf.part for leaf in leaves if leaf.part.size)
        self.all_parts = parts
        """Also when they are all numbers, for their names."""
        self.parts = parts if any(part.kind != "numbers" for part in parts) else ()
        ends = np.cumsum(sizes).tolist()
        self._steps = [
            (leaf.keys, leaf.convert, slice(end - leaf.part.size, end))
            for leaf, end in zip(leaves, ends, strict=True)
        ]

    def write(self, observation: Any, channels: np.ndarray) -> None:
        try:
            for keys, convert, span in self._steps:
                value = observation
                for key in keys:
                    value = value[key]
                channels[span] = convert(value)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            reason = str(error) if isinstance(error, InputError) else repr(error)
            raise InputError(f"The observation does not fit its space: {reason}.") from error


def natural_space(role: Role) -> spaces.Space:
    """The role's observations as a PettingZoo env gives them: text as text, and so on."""
    if not role.parts:
        return role.observation_space
    box, entries = role.observation_space, list[tuple[str, spaces.Space]]()
    for part, span in role.spans:
        space: spaces.Space
        if part.kind == "text":
            space = spaces.Text(part.size, min_length=0, charset=string.printable)
        elif part.kind == "image":
            space = Picture(0, 255, part.shape, np.uint8)
        else:
            space = spaces.Box(box.low[span], box.high[span])
        entries.append((part.name, space))
    return spaces.Dict(entries) if _has_keys(role) else entries[0][1]


def natural_observation(role: Role, channels: np.ndarray) -> Any:
    """A member of `natural_space`."""
    if not role.parts:
        return channels
    entries: dict[str, Any] = {}
    for part, span in role.spans:
        entries[part.name] = channels[span]
        if part.kind == "text":
            entries[part.name] = texts_of(channels[None, span])[0]
        elif part.kind == "image":
            entries[part.name] = np.rint(channels[span]).astype(np.uint8).reshape(part.shape)
    return entries if _has_keys(role) else entries[""]


def _has_keys(role: Role) -> bool:
    return [part.name for part in role.parts] != [""]


def _leaves(space: spaces.Space, keys: tuple[Any, ...]) -> Iterator[tuple[tuple, spaces.Space]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        inner = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, part in inner:
            if keys or key != MASK:
                yield from _leaves(part, (*keys, key))
    else:
        yield keys, space


def _leaf(keys: tuple[Any, ...], space: spaces.Space, image_size: int | None) -> _Leaf:
    name = ".".join(map(str, keys))
    if isinstance(space, spaces.Text):
        part = Part(name, "text", (space.max_length,))
        return _Leaf(keys, part, partial(_text, space.max_length), 0, sys.maxunicode)
    if isinstance(space, spaces.Box):
        if form := image_form(space, image_size):
            part = Part(name, "image", form.shape)
            return _Leaf(keys, part, partial(_image, space.shape, form), 0, 255)
        part = Part(name, "numbers", (math.prod(space.shape),))
        convert = partial(_numbers, space.shape)
        return _Leaf(keys, part, convert, space.low.ravel(), space.high.ravel())
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        part = Part(name, "numbers", (spaces.flatdim(space),))
        return _Leaf(keys, part, partial(_choices, space), 0, 1)
    raise InputError(
        f"The observation space {space} is not supported. Use Box, Discrete, MultiDiscrete, "
        "MultiBinary or Text, alone or in a Dict or Tuple."
    )


def _shaped(shape: tuple[int, ...], value: Any) -> np.ndarray:
    array = np.asarray(value)
    if array.shape != shape:
        raise InputError(f"shape {array.shape} instead of {shape}")
    return array


def _numbers(shape: tuple[int, ...], value: Any) -> np.ndarray:
    return _shaped(shape, value).ravel()


def _image(shape: tuple[int, ...], form: ImageForm, value: Any) -> np.ndarray:
    return form.convert(_shaped(shape, value)).ravel()


def _text(size: int, value: Any) -> np.ndarray:
    if not isinstance(value, str) or len(value) > size:
        raise InputError(f"{value!r:.80} is not a text of at most {size} characters")
    return text_channels(value, size)


def _choices(space: spaces.Space, value: Any) -> np.ndarray:
    """As `spaces.flatten`, which would wrap a negative index."""
    array = np.asarray(value)
    if not np.isfinite(array).all() or array.astype(space.dtype) not in space:
        raise InputError(f"{value!r} is not in {space}")
    return np.asarray(spaces.flatten(space, array.astype(space.dtype)))
