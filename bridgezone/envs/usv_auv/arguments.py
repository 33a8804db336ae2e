"""Checks on the arguments of the public functions."""

import numpy as np
from numpy.typing import ArrayLike

from bridgezone.errors import InputError


def finite(name: str, value: ArrayLike) -> np.ndarray:
    try:
        array = np.array(value, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers.") from error
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite.")
    return array


def positive(name: str, value: ArrayLike) -> np.ndarray:
    array = finite(name, value)
    if (array <= 0).any():
        raise InputError(f"{name} must be positive.")
    return array


def number(name: str, array: np.ndarray) -> float:
    if array.ndim:
        raise InputError(f"{name} must be one number, not an array of shape {array.shape}.")
    return float(array)


def positions(name: str, value: ArrayLike) -> np.ndarray:
    """[vehicles, 3], from one (x, y, depth) or several."""
    array = np.atleast_2d(finite(name, value))
    if array.ndim != 2 or array.shape[1] != 3 or not len(array):
        raise InputError(f"{name} must be (x, y, depth) or a list of them, not {np.shape(value)}.")
    return array


def position(name: str, value: ArrayLike) -> np.ndarray:
    array = positions(name, value)
    if len(array) != 1:
        raise InputError(f"{name} must be one (x, y, depth), not {len(array)}.")
    return array[0]


def offsets(usvs: np.ndarray, auvs: np.ndarray) -> np.ndarray:
    """[usvs, auvs, 3]: from each USV to each AUV."""
    result = auvs - usvs[:, None]
    if (result[..., 2] <= 0).any():
        raise InputError("Every AUV must be deeper than the USV. Depth counts downward.")
    return result


def gains(gain: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    array = positive("gain", gain)
    if array.shape not in [(), (1,), shape[-1:], shape]:
        raise InputError(
            f"gain must be one number or one for each of the {shape[-1]} AUVs, not {array.shape}."
        )
    return np.broadcast_to(array, shape)


def range_weight(range_noise: float | None) -> float:
    """1/σ² of a range measurement, and 0 without one."""
    if range_noise is None:
        return 0.0
    return number("range_noise", positive("range_noise", range_noise)) ** -2
