"""Checks on what callers hand to the graph builders. The kernels check nothing themselves."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from bridgezone.errors import InputError
from bridgezone.settings import Settings

MAX_COORDINATE = 1e40
"""Beyond any float32, and small enough that products of coordinates stay finite."""
MIN_COORDINATE = 1e-100
"""Anything smaller counts as 0. Otherwise distinct points could be at a squared distance of 0."""

Config = TypeVar("Config", bound=Settings)


def checked_config(model: type[Config], **arguments: Any) -> Config:
    try:
        return model(**arguments)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        cause = "".join(f"{name}={first['input']!r}: " for name in first["loc"])
        raise InputError(cause + reason) from None


def checked_cloud(points: ArrayLike, name: str) -> np.ndarray:
    """float64 [n, 2]."""
    cloud = _finite(_pairs(points, name, "iuf", "real numbers"), name)
    cloud[np.abs(cloud) < MIN_COORDINATE] = 0
    return cloud


def checked_edges(edges: ArrayLike, vertices: int, name: str) -> np.ndarray:
    """int64 [edges, 2]."""
    pairs = _pairs(edges, name, "iu", "integers").astype(np.int64)
    if ((pairs < 0) | (pairs >= vertices) | (pairs == pairs[:, ::-1])).any():
        raise InputError(f"{name} must join two different vertices of the cloud's {vertices}")
    return pairs


def checked_batch(points: np.ndarray) -> np.ndarray:
    """float64 [batch, n, 2]. One type for all callers, so that each kernel compiles once."""
    if points.ndim != 3 or points.shape[2] != 2:
        raise InputError(f"points must have shape (batch, n, 2), not {points.shape}")
    return _finite(points, "points")


def _finite(points: np.ndarray, name: str) -> np.ndarray:
    points = np.array(points, np.float64, order="C")
    if not np.abs(points).max(initial=0.0) <= MAX_COORDINATE:
        raise InputError(f"{name} must be finite (no NaN) and within ±{MAX_COORDINATE:g}")
    return points


def _pairs(values: ArrayLike, name: str, kinds: str, kinds_in_words: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must have shape (n, 2), but its rows differ in length") from None
    if array.shape in ((0,), (0, 2)):
        return np.empty((0, 2))
    if array.ndim != 2 or array.shape[1] != 2:
        raise InputError(f"{name} must have shape (n, 2), not {array.shape}")
    if array.dtype.kind not in kinds:
        raise InputError(f"{name} must hold {kinds_in_words}, not {array.dtype}")
    return array
