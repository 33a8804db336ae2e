"""A rollout cut into short sequences, for a GRU to learn along."""

import numpy as np

from bridgezone.algorithms.rollout import NO_TRANSITION, Rollout
from bridgezone.models.inputs import Inputs


def windows_of(rollout: Rollout, length: int) -> np.ndarray:
    """[windows, length]: up to so many consecutive steps of one copy, then -1s."""
    if length == 1 or not len(rollout.origin):
        return np.arange(len(rollout.origin))[:, None]
    order = rollout.copies.argsort(kind="stable")
    copies = rollout.copies[order]
    places = (np.arange(len(order)) - copies.searchsorted(copies)) % length
    rows = (places == 0).cumsum() - 1
    windows = np.full((rows[-1] + 1, places.max() + 1), -1)
    windows[rows, places] = order
    return windows


def successors_in(rollout: Rollout, windows: np.ndarray) -> np.ndarray:
    """`Inputs.successors` for these windows' steps in a row. None leads out of its window."""
    window, steps = np.nonzero(windows >= 0)[0], windows[windows >= 0]
    row_of_frame = np.full(len(rollout.frames["alive"]), -1)
    row_of_frame[rollout.origin[steps]] = np.arange(len(steps))
    following = rollout.following[steps]
    made, rows = following != NO_TRANSITION, row_of_frame[following]
    goes_on = (rows >= 0) & (window[rows] == window[:, None]) & np.take_along_axis(made, rows, 0)
    return np.where(made, np.where(goes_on, rows, Inputs.NO_SUCCESSOR), Inputs.NO_DECISION)
