"""Image embeddings from a Hugging Face vision model, which is loaded on first use."""

import hashlib
import inspect
import math
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bridgezone.errors import InputError
from bridgezone.models import hub
from bridgezone.models.autoencoder_config import VisionConfig
from bridgezone.models.isolation import isolated_torch
from bridgezone.models.memo import Memo

BATCH = 8
GRID = 2
REMEMBERED = 20_000


class ImageEmbedder:
    """The model's first, middle and last hidden states, each averaged over a 2 × 2 grid.

    The early ones keep colour and position, which a classifier's last one learns to ignore.
    """

    def __init__(self, config: VisionConfig) -> None:
        self.model, self._size = hub.Pretrained.named(config.model, "gae.vision.model"), config.size

    def __call__(self, images: np.ndarray) -> np.ndarray:
        """uint8 [images, height, width, colours] to float32 [images, size].

        Colours past three are a stack of frames, which are embedded one by one.
        """
        count, height, width, colours = images.shape
        each = 1 if colours % 3 else 3
        frames = images.reshape(count, height, width, -1, each).transpose(0, 3, 4, 1, 2)
        frames = np.ascontiguousarray(frames).reshape(-1, each, height, width)
        keys = [(frame.shape, hashlib.sha256(frame).digest()) for frame in frames]
        found = _memo(self.model, self._size).get(keys, lambda new: self._embed(frames[new]))
        return found.reshape(count, -1).astype(np.float32)

    def _embed(self, frames: np.ndarray) -> np.ndarray:
        network, mean, spread, options = hub.load(self.model, read_vision_model)
        # In batches of one size, a frame's last digits do not depend on the frames around it.
        padded = np.pad(frames, [(0, -len(frames) % BATCH), (0, 0), (0, 0), (0, 0)])
        embeddings = []
        with isolated_torch(), torch.no_grad():
            for batch in torch.from_numpy(padded).split(BATCH):
                pixels = batch.to(mean.device) / 255
                pixels = functional.interpolate(pixels, self._size, mode="bilinear", antialias=True)
                pixels = ((pixels - mean) / spread).contiguous(memory_format=torch.channels_last)
                try:
                    states = network(pixels, output_hidden_states=True, **options).hidden_states
                except (ValueError, RuntimeError) as error:
                    raise InputError(
                        f"{self.model.name} failed on images of gae.vision.size={self._size}: "
                        f"{error}"
                    ) from None
                chosen = states[0], states[len(states) // 2], states[-1]
                embeddings.append(torch.cat([_pooled(state) for state in chosen], 1))
        return torch.cat(embeddings)[: len(frames)].half().numpy(force=True)


@lru_cache(maxsize=2)
def _memo(model: hub.Pretrained, size: int) -> Memo:
    """One for the whole process. Images are too many and too varied for the disk cache."""
    return Memo(REMEMBERED)


def _pooled(state: Tensor) -> Tensor:
    """From a CNN's [images, features, height, width] or a transformer's [images, tokens, features].

    The result has unit length, so that each depth counts alike.
    """
    if state.dim() == 3:
        # The patches come after any class and register tokens.
        side = math.isqrt(state.shape[1])
        state = state[:, -side * side :].mT.unflatten(2, (side, side))
    return functional.normalize(functional.adaptive_avg_pool2d(state, GRID).flatten(1))


def read_vision_model(name: str, **options: Any) -> tuple[Any, Tensor, Tensor, dict[str, bool]]:
    """The network, the mean and spread of its pixels, and what its `forward` needs."""
    from transformers import ImageProcessingMixin

    network = hub.read_network(name, **options)
    network = getattr(network, "vision_model", network).to(memory_format=torch.channels_last)
    settings, _ = ImageProcessingMixin.get_image_processor_dict(name, **options)
    device = next(network.parameters()).device
    mean, spread = (
        torch.tensor(settings.get(key, 0.5), device=device).expand(3)[:, None, None]
        for key in ("image_mean", "image_std")
    )
    any_size = {"interpolate_pos_encoding"} & inspect.signature(network.forward).parameters.keys()
    return network, mean, spread, dict.fromkeys(any_size, True)
