"""Which Boxes are images, and their one form: height, width and colours, from 0 to 255."""

import math
from typing import NamedTuple

import numpy as np
from gymnasium import spaces
from PIL import Image

MOST_COLOURS = 32
"""A stack of frames has the colours of them all."""
LEAST_SIDE = 16
LEAST_NORMALISED_SIDE = 32
"""Higher, since tables and grids of numbers have the same bounds as a normalised image."""
NORMALISED = ((0, 1), (-1, 1), (-0.5, 0.5))


class Picture(spaces.Box):
    """A uint8 [height, width, colours] space that is an image as it stands, of whatever size."""


class ImageForm(NamedTuple):
    axes: tuple[int, ...]
    """The order that puts height and width first."""
    low: float
    high: float
    shape: tuple[int, int, int]
    """The result's."""

    def convert(self, array: np.ndarray) -> np.ndarray:
        image = array.transpose(self.axes)
        image = image.reshape(*image.shape[:2], -1)
        if (self.low, self.high) != (0, 255):
            image = (image - self.low) * (255 / (self.high - self.low))
        if image.shape == self.shape:
            return image
        planes = np.moveaxis(image if image.dtype == np.uint8 else image.astype(np.float32), 2, 0)
        shrunk = (
            Image.fromarray(x).resize(self.shape[1::-1], Image.Resampling.BOX) for x in planes
        )
        return np.dstack([np.asarray(plane) for plane in shrunk])


def image_form(box: spaces.Box, most_side: int | None) -> ImageForm | None:
    """None if the Box holds other numbers. A side above `most_side` shrinks the image."""
    if not 2 <= len(box.shape) <= 4 or not box.low.size:
        return None
    low, high = float(box.low.min()), float(box.high.max())
    if box.low.max() != low or box.high.min() != high:
        return None
    if low == 0 and 254 <= high <= 255:  # Turning white to grey rounds 255 down.
        high, least = 255, LEAST_SIDE
    elif (low, high) in NORMALISED and box.low.dtype.kind == "f":
        least = LEAST_NORMALISED_SIDE
    else:
        return None
    # Colours may come last or first, and an axis of frames before either.
    for first in range(len(box.shape) - 1):
        height, width = box.shape[first : first + 2]
        colours = math.prod(box.shape) // (height * width)
        pictured = min(height, width) >= least and colours < min(height, width, MOST_COLOURS + 1)
        if pictured or isinstance(box, Picture):
            others = (axis for axis in range(len(box.shape)) if axis not in (first, first + 1))
            longest = math.inf if most_side is None or isinstance(box, Picture) else most_side
            scale = min(1, longest / max(height, width))
            shape = max(1, round(height * scale)), max(1, round(width * scale)), colours
            return ImageForm((first, first + 1, *others), low, high, shape)
    return None
