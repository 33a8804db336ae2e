"""Arrays as JSON values."""

import base64
import io
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

DIGITS = 5
PICTURE_SIDE = 420
_FEW = 48


def numbers(values: ArrayLike) -> Any:
    """Nested lists, to `DIGITS` significant digits. NaN and infinity become None."""
    array = np.asarray(values)
    if array.dtype.kind != "f":
        return array.tolist()
    return _short(array.tolist()) if array.size < _FEW else _rounded(array.astype(float)).tolist()


def _short(value: Any) -> Any:
    if isinstance(value, list):
        return [_short(each) for each in value]
    return float(f"{value:z.{DIGITS}g}") if value - value == 0 else None


def _rounded(array: np.ndarray) -> np.ndarray:
    """As `_short`, which is left with what arithmetic might round another way."""
    with np.errstate(all="ignore"):
        places = DIGITS - 1 - np.floor(np.log10(np.where(array == 0, 1, np.abs(array))))
        scale = 10.0 ** places.clip(0, 22)  # Higher powers are not exact.
        scaled = array * scale
        whole = np.rint(scaled)
        sure = (places >= 0) & (places <= 22) & (np.abs(scaled - whole) < 0.4999)
        result = (whole / scale + 0.0).astype(object)
    result[~sure] = _short(array[~sure].tolist())
    return result


def picture_url(picture: np.ndarray) -> str:
    """From [height, width, colours]. Stacked frames show their last colours."""
    pixels = picture[..., -3:] if picture.shape[2] % 3 == 0 else picture[..., :3]
    pixels = pixels if pixels.shape[2] == 3 else pixels[..., -1]
    image, content = Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), io.BytesIO()
    image.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    image.save(content, "WEBP", lossless=max(image.size) <= 128, method=0)
    return f"data:image/webp;base64,{base64.b64encode(content.getvalue()).decode()}"
