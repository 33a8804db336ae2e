"""The configs that a sweep can reach: all of a grid, and the corners of a search."""

import itertools
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment
from bridgezone.platform.entries import Entry
from bridgezone.platform.flat import flat_settings
from bridgezone.platform.sweeps.config import Range, Space
from bridgezone.platform.sweeps.loading import Arm, Declared, Point
from bridgezone.storage.sweep_folder import Config
from bridgezone.user_code.references import portable, rewritten

MOST_CORNERS = 32


class Candidate(NamedTuple):
    config: Config
    experiment: Experiment


def covers(outer: str, inner: str) -> bool:
    return f"{inner}.".startswith(f"{outer}.")


def space_of(declared: Declared, arm: Arm) -> Space:
    """The arm's own space, with those keys of the shared one that it neither sets nor ignores."""
    shared = declared.settings
    own = shared.arms.get(arm.name, Space())
    first = {key: _values(declared, key)[0] for key in shared.dimensions}
    with blaming(declared, Config(arm.name, arm.name)):
        effective = flat_settings(arm.experiment(first, under=True))
    usable = {
        key
        for key in shared.dimensions
        if any(covers(key, setting) for setting in effective)
        and not arm.own.find(tuple(key.split(".")))
        and key not in own.dimensions
    }
    return Space(
        grid={key: values for key, values in shared.grid.items() if key in usable} | own.grid,
        search={key: values for key, values in shared.search.items() if key in usable} | own.search,
    )


def grid_of(declared: Declared, arm: Arm, space: Space) -> list[Candidate]:
    """With no grid, the arm itself."""
    axes = [_values(declared, key, arm.name) for key in space.grid]
    points = [dict(zip(space.grid, values, strict=True)) for values in itertools.product(*axes)]
    return [
        candidate_at(declared, arm, point, numbered(arm.name, number) if len(points) > 1 else None)
        for number, point in enumerate(points)
    ]


def corners_of(declared: Declared, arm: Arm, space: Space) -> list[Candidate]:
    """Each choice, and each range's ends and a number between them; then a sample of corners."""
    axes = [_values(declared, key, arm.name) for key in space.search]
    picks = [tuple(step % len(axis) for axis in axes) for step in range(max(map(len, axes)))]
    ends = [
        range(2 if isinstance(dimension, Range) else len(dimension))
        for dimension in space.search.values()
    ]
    corners = list(itertools.islice(itertools.product(*ends), MOST_CORNERS + 1))
    if len(corners) > MOST_CORNERS:
        draw = random.Random(0)
        corners = [tuple(map(draw.choice, ends)) for _ in range(MOST_CORNERS)]
    points = [
        {key: axis[index] for key, axis, index in zip(space.search, axes, pick, strict=True)}
        for pick in dict.fromkeys(picks + corners)
    ]
    return [candidate_at(declared, arm, point, None) for point in points]


def numbered(arm: str, number: int) -> str:
    return f"{arm}-{number:03d}"


def dimension_key(declared: Declared, key: str, arm: str | None = None) -> tuple[str, ...]:
    """Where in the section a key's list or range is written."""
    owners = [("arms", arm), ()] if arm else [()]
    places = [(*owner, space, key) for owner in owners for space in ("grid", "search")]
    return next(place for place in places if declared.section.find(place))


@contextmanager
def blaming(declared: Declared, config: Config) -> Iterator[None]:
    """Adds to an error which of the sweep's configs has it."""
    try:
        yield
    except InputError as error:
        parts = [f"the arm {config.arm}" if declared.settings.arms else "", config.label]
        where = ", with ".join(filter(None, parts))
        raise InputError(f"{error}\nThis is in {where}." if where else str(error)) from None


def _values(declared: Declared, key: str, arm: str | None = None) -> list[Entry]:
    """A list's members. For a range: its ends, then a number between them."""
    entry = declared.section.find(dimension_key(declared, key, arm))
    assert entry
    if isinstance(entry.value, list):
        return entry.value
    span = Range(**entry.plain())
    low, high = (replace(entry, value=span.rounded(end)) for end in (span.low, span.high))
    place = entry.place if span.integer else f"{entry.place} (a range without `integer: true`)"
    between = span.rounded(span.low + 0.3731 * (span.high - span.low))
    return [low, high, Entry(between, place)]


def candidate_at(declared: Declared, arm: Arm, point: Point, name: str | None) -> Candidate:
    values = rewritten({key: entry.plain() for key, entry in point.items()}, portable)
    config = Config(name or arm.name, arm.name, values)
    with blaming(declared, config):
        return Candidate(config, arm.experiment(point))
