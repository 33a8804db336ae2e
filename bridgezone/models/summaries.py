"""Text and images as a few numbers each: the principal components of their embeddings.

The autoencoder gives each component a node, as it does a number. This is the format invariance of
"Bridging Heterogeneous Agents", section 4.2.
"""

from collections.abc import Mapping

import numpy as np
import torch

from bridgezone.models.autoencoder_config import AutoencoderConfig
from bridgezone.models.formats import NUMBERS, Stored
from bridgezone.models.isolation import isolated_torch
from bridgezone.models.layout import component_counts
from bridgezone.models.vision import ImageEmbedder

FITTED_ON = 2000
AT_ONCE = 512

Projections = dict[str, dict[str, np.ndarray]]
"""By role and part's key, float32 [1 + components, embedding's size]: the mean, then the axes."""


class Summariser:
    def __init__(self, config: AutoencoderConfig, projections: Projections) -> None:
        self.projections = projections
        self._embed_images = ImageEmbedder(config.vision)

    @classmethod
    def fit(cls, config: AutoencoderConfig, observations: Mapping[str, Stored]) -> "Summariser":
        summariser = cls(config, {})
        for role, stored in observations.items():
            parts = {key: part for key, part in stored.items() if key != NUMBERS}
            if not parts:
                continue
            kinds = ["image" if _is_image(part) else "text" for part in parts.values()]
            counts = component_counts(config, role, kinds, stored[NUMBERS].shape[1])
            projections = summariser.projections[role] = {}
            for (key, part), count in zip(parts.items(), counts, strict=True):
                projections[key] = _principal_axes(summariser._embeddings(_some_of(part)), count)
        return summariser

    def counts(self, role: str) -> dict[str, int]:
        """The components of each of the role's parts."""
        return {key: len(rows) - 1 for key, rows in self.projections.get(role, {}).items()}

    @property
    def totals(self) -> dict[str, int]:
        """The components of each role that has text or images."""
        return {role: sum(self.counts(role).values()) for role in self.projections}

    def __call__(self, role: str, stored: Stored) -> np.ndarray:
        """float32 [..., the components of all the role's parts]."""
        *shape, _ = stored[NUMBERS].shape
        summaries = np.empty((np.prod(shape), self.totals.get(role, 0)), np.float32)
        column = 0
        for key, projection in self.projections.get(role, {}).items():
            part = stored[key].reshape(-1, *stored[key].shape[len(shape) :])
            mean, axes = projection[0], projection[1:]
            for row in range(0, len(part), AT_ONCE):
                centred = self._embeddings(part[row : row + AT_ONCE]) - mean
                # Unlike a matrix product, this rounds a row alike in any batch.
                components = np.einsum("ik,jk->ij", centred, axes)
                summaries[row : row + AT_ONCE, column : column + len(axes)] = components
            column += len(axes)
        return summaries.reshape(*shape, column)

    def values(self, role: str, stored: Stored) -> np.ndarray:
        """What the autoencoder reads: the role's numbers, and then its summaries."""
        return np.concatenate([stored[NUMBERS], self(role, stored)], -1)

    def _embeddings(self, part: np.ndarray) -> np.ndarray:
        return self._embed_images(part) if _is_image(part) else part.astype(np.float32)


def _is_image(part: np.ndarray) -> bool:
    return part.dtype == np.uint8


def _some_of(part: np.ndarray) -> np.ndarray:
    """A role that never appeared has one blank."""
    if not len(part):
        return np.zeros((1, *part.shape[1:]), part.dtype)
    return part[:: -(-len(part) // FITTED_ON)]


def _principal_axes(embeddings: np.ndarray, count: int) -> np.ndarray:
    """The mean, then axes that give unit variance. An axis along which nothing varies is zero."""
    mean = embeddings.mean(0, np.float64)
    with isolated_torch():
        centred = torch.from_numpy(embeddings - mean)
        _, sizes, axes = torch.svd_lowrank(centred, min(4 * count, *centred.shape), niter=4)
    spreads = sizes.numpy()[:count] / np.sqrt(len(embeddings))
    varying = np.flatnonzero(spreads > 1e-4 * np.linalg.norm(mean))
    projection = np.zeros((1 + count, len(mean)), np.float32)
    projection[0], projection[1 + varying] = mean, axes.numpy().T[varying] / spreads[varying, None]
    return projection
