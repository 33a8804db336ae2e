"""What an observation's flat channels stand for: numbers, text or an image."""

import math
from typing import Literal, NamedTuple

import numpy as np


class Part(NamedTuple):
    """A run of adjacent channels."""

    name: str
    """Its keys in the env's space, joined by dots. Empty if the space has no keys."""
    kind: Literal["numbers", "text", "image"]
    shape: tuple[int, ...]
    """Text is (most characters,), as code points and then zeros. An image is (height, width,
    colours), with values from 0 to 255."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def text_channels(text: str, size: int) -> np.ndarray:
    return np.array([text], f"<U{size}").view(np.uint32).astype(np.float32)


def texts_of(channels: np.ndarray) -> list[str]:
    """From [texts, most characters]."""
    return channels.astype(np.uint32, order="C").view(f"<U{channels.shape[1]}")[:, 0].tolist()
