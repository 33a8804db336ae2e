"""What the graph autoencoder is pretrained on, and so where the cache keeps it. Needs no torch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from bridgezone.envs.protocol import BatchedEnv
from bridgezone.models import hub
from bridgezone.models.autoencoder_config import AutoencoderConfig
from bridgezone.models.collection import collect
from bridgezone.models.config import ModelConfig
from bridgezone.models.formats import NUMBERS, ObservationReader, Stored
from bridgezone.models.own_code import code_digest, without_code
from bridgezone.models.vectorizers import Vectorizer, fit_vectorizer
from bridgezone.storage.autoencoders import cache_entry, fingerprint

VERSION = 3
"""Part of the cache key. Raise it with any change that gives other weights from the same data."""


@dataclass(frozen=True)
class PretrainingData:
    config: AutoencoderConfig
    vectorizer: Vectorizer
    training: Mapping[str, Stored]
    held_out: Mapping[str, Stored]
    reader: ObservationReader
    generator: np.random.Generator
    """Training goes on with the stream that collected the data."""

    @classmethod
    def collect(
        cls, config: AutoencoderConfig, make_env: Callable[[int], BatchedEnv], model: ModelConfig
    ) -> Self:
        generator = np.random.default_rng(np.random.SeedSequence(config.seed, spawn_key=(2**31,)))
        reader = ObservationReader(model)
        samples = collect(make_env, config.observations, generator, reader)
        training, held_out = (part.stored() for part in samples.split(generator))
        numbers = (part[NUMBERS] for part in training.values())
        vectorizer = fit_vectorizer(config.vectorizer, numbers)
        return cls(config, vectorizer, training, held_out, reader, generator)

    def cache_entry(self) -> Path:
        """Keyed by the images' pixels, so that finding it takes no call of the vision model."""
        description = {
            "version": VERSION,
            "config": without_code(self.config),
            "code": code_digest(self.config),
            "vision": hub.Pretrained.named(self.config.vision.model, "gae.vision.model").identity,
            "roles": list(self.training),
        }
        arrays = {
            f"{index}.{key}.{role}": array
            for index, observations in enumerate((self.training, self.held_out))
            for role, stored in observations.items()
            for key, array in stored.items()
        }
        return cache_entry(fingerprint(description, arrays | self.vectorizer.state))
