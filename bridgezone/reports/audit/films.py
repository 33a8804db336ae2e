"""Pictures in, a GIF or an MP4 out, in bounded memory."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import imageio_ffmpeg
import numpy as np
from PIL import Image

MAX_FPS = 50
"""Viewers slow a faster GIF down."""
MAX_GIF_FRAMES = 300


class Gif:
    """A long episode keeps evenly spaced steps, and its last."""

    def __init__(self, fps: float, least_steps: int = 0) -> None:
        """Knowing `least_steps` spares the pictures that would be dropped later."""
        self.fps, self.stride = fps, 1 + least_steps // (MAX_GIF_FRAMES - 1)
        self._frames: dict[int, Image.Image] = {}

    def wants(self, step: int) -> bool:
        return step % self.stride == 0

    def add(self, step: int, picture: np.ndarray) -> None:
        if len(self._frames) == MAX_GIF_FRAMES:
            self.stride *= 2
            self._frames = {at: frame for at, frame in self._frames.items() if self.wants(at)}
        size = next(iter(self._frames.values())).size if self._frames else picture.shape[1::-1]
        image = Image.fromarray(picture).resize(size)
        self._frames[step] = image.quantize(method=Image.Quantize.FASTOCTREE)

    def finish(self) -> bytes:
        first, *rest = self._frames.values()
        content = io.BytesIO()
        first.save(
            content, "GIF", save_all=True, append_images=rest, duration=1000 / self.fps, loop=0
        )
        return content.getvalue()

    def close(self) -> None:
        self._frames.clear()


class Mp4:
    """Every step, as H.264."""

    def __init__(self, fps: float, least_steps: int = 0) -> None:
        self.fps = fps
        self._folder = TemporaryDirectory()
        self._path = Path(self._folder.name) / "film.mp4"
        self._writer: Any = None

    def wants(self, step: int) -> bool:
        return True

    def add(self, step: int, picture: np.ndarray) -> None:
        if self._writer is None:
            height, width, _ = picture.shape
            self._size = width + width % 2, height + height % 2  # H.264 needs even sides.
            self._writer = imageio_ffmpeg.write_frames(
                self._path,
                self._size,
                fps=self.fps,
                quality=6,
                macro_block_size=2,
                ffmpeg_log_level="error",
                output_params=["-preset", "veryfast"],
            )
            self._writer.send(None)
        self._writer.send(Image.fromarray(picture).resize(self._size).tobytes())

    def finish(self) -> bytes:
        self._writer.close()
        return self._path.read_bytes()

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()
        self._folder.cleanup()


FILMS: dict[str, type[Gif] | type[Mp4]] = {".gif": Gif, ".mp4": Mp4}
