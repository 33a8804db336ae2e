"""Bit patterns that label the nodes."""

import numpy as np


def binary_codes(count: int) -> np.ndarray:
    """float32 [count, bits]: 0 to count − 1, highest bit first, in as few bits as hold them."""
    return _bits(np.arange(count))


def gray_codes(count: int) -> np.ndarray:
    """As `binary_codes`, but consecutive rows differ in one bit."""
    numbers = np.arange(count)
    return _bits(numbers ^ numbers >> 1)


def _bits(numbers: np.ndarray) -> np.ndarray:
    width = max(1, (len(numbers) - 1).bit_length())
    return (numbers[:, None] >> np.arange(width)[::-1] & 1).astype(np.float32)
