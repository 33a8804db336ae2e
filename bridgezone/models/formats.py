"""From an observation's flat channels to the compact arrays that frames store."""

import math
from collections.abc import Mapping

import numpy as np

from bridgezone.envs.parts import Part, texts_of
from bridgezone.envs.protocol import Role
from bridgezone.models.config import ModelConfig
from bridgezone.models.language import TextEmbedder
from bridgezone.models.memo import Memo

NUMBERS = "observations"
TEXT_WIDTH = 192
REMEMBERED_TEXTS = 50_000

Stored = Mapping[str, np.ndarray]
"""One role's observations. `NUMBERS` holds all its numbers, as float32 [..., numbers]. Each other
part has a key: text is float16 [..., TEXT_WIDTH], and an image uint8 [..., height, width, colours].
"""


def keyed_parts(role: Role) -> dict[str, tuple[Part, slice]]:
    """The text and the images, by their keys in `Stored`."""
    spans = enumerate(role.spans)
    return {f"{part.kind}{i}": (part, span) for i, (part, span) in spans if part.kind != "numbers"}


def number_channels(role: Role) -> np.ndarray:
    spans = [span for part, span in role.spans if part.kind == "numbers"]
    return np.r_[0:0, *spans]


class ObservationReader:
    def __init__(self, config: ModelConfig, texts: Mapping[str, np.ndarray] = {}) -> None:
        """`texts` are embeddings made before, for which the language model is then not needed."""
        self._embed = TextEmbedder(config.text_model, "model.text_model", batch=1)
        self._texts = Memo(REMEMBERED_TEXTS)
        self._texts.arrays.update(texts.items())

    @property
    def texts(self) -> dict[str, np.ndarray]:
        """The embeddings that it has in memory."""
        return {str(text): vector for text, vector in self._texts.arrays.items()}

    def __call__(self, role: Role, observations: np.ndarray) -> Stored:
        """From float32 [..., channels]."""
        parts = keyed_parts(role) if role.parts else {}
        if not parts:
            return {NUMBERS: observations}
        stored = {NUMBERS: observations.take(number_channels(role), -1)}
        rows = observations.reshape(-1, role.channels)
        for key, (part, span) in parts.items():
            channels = rows[:, span]
            if part.kind == "text":
                read = self._text(channels)
            else:
                read = np.rint(channels).clip(0, 255).astype(np.uint8).reshape(-1, *part.shape)
            stored[key] = read.reshape(*observations.shape[:-1], *read.shape[1:])
        return stored

    def _text(self, channels: np.ndarray) -> np.ndarray:
        embeddings = np.zeros((len(channels), TEXT_WIDTH), np.float16)
        # An empty text, as of an agent that is not alive, may have no token to embed.
        written = channels.any(1)
        if texts := texts_of(channels[written]):
            embeddings[written] = self._texts.get(
                texts, lambda new: map(_folded, self._embed([texts[place] for place in new]))
            )
        return embeddings


def _folded(embedding: np.ndarray) -> np.ndarray:
    """TEXT_WIDTH values near ±1, whatever the model's width and scale.

    A few of GPT-2's dimensions are 80 times the size of the rest, and arcsinh tames them.
    """
    tamed = np.arcsinh(embedding / (np.median(abs(embedding)) or 1))
    folds = np.pad(tamed, (0, -len(tamed) % TEXT_WIDTH)).reshape(-1, TEXT_WIDTH)
    return (folds.sum(0) / math.sqrt(len(folds))).astype(np.float16)
