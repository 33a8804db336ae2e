"""TensorBoard's event files. Tune's own logger would write every number in a result."""

import io
import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from bridgezone.storage import remote


class Events:
    """A new event file. It has no thread and no buffer, so a kill loses nothing that was added."""

    def __init__(self, folder: Path, *, after: int = 0) -> None:
        """The folder's points beyond the step `after` are dropped: they will be repeated."""
        folder.mkdir(parents=True, exist_ok=True)
        self.path = folder / f"events.out.tfevents.{time.time():.6f}"
        self._write(file_version="brain.Event:2")
        self._write(step=after + 1, session_log=SessionLog(status=SessionLog.START))

    def add_scalars(self, scalars: Mapping[str, float], step: int) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        self._write(step=step, summary=Summary(value=values))

    def add_picture(self, tag: str, picture: np.ndarray, step: int) -> None:
        from PIL import Image

        Image.fromarray(picture).save(png := io.BytesIO(), "PNG")
        height, width, colours = picture.shape
        image = Summary.Image(
            height=height, width=width, colorspace=colours, encoded_image_string=png.getvalue()
        )
        self._write(step=step, summary=Summary(value=[Summary.Value(tag=tag, image=image)]))

    def add_settings(self, settings: Mapping[str, Any]) -> None:
        """For the HParams tab, which finds the metrics by itself."""
        from tensorboard.plugins.hparams.summary_v2 import hparams_pb

        shown = {
            key: value if isinstance(value, int | float | str) else json.dumps(value)
            for key, value in settings.items()
        }
        self._write(summary=hparams_pb(shown))

    def _write(self, **fields: Any) -> None:
        with self.path.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())


def write_pretraining(folder: Path, epochs: Sequence[Mapping[str, Any]]) -> None:
    """The autoencoder's curves, against its epochs."""
    events = Events(folder)
    for number, epoch in enumerate(epochs, 1):
        scalars = {
            "pretraining/loss": epoch["training"]["loss"],
            "pretraining/held_out_loss": epoch["held_out"]["loss"],
            "pretraining/held_out_error": epoch["held_out"]["mae"],
        }
        events.add_scalars(scalars, number)
    remote.upload(events.path)
