"""The pretrained graph autoencoder, as RL uses it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from bridgezone.envs.protocol import ByRole
from bridgezone.models.autoencoder import GraphAutoencoder
from bridgezone.models.autoencoder_config import AutoencoderConfig
from bridgezone.models.frozen_encoder import FrozenEncoder
from bridgezone.models.isolation import isolated_torch
from bridgezone.models.vectorizers import VECTORIZERS, Scaling
from bridgezone.storage.autoencoders import read_autoencoder, write_autoencoder


class FrozenAutoencoder:
    """Arrays in, arrays out. It is no `nn.Module`, so no optimiser or `state_dict` can reach it."""

    def __init__(
        self, model: GraphAutoencoder, statistics: Mapping[str, Scaling], report: dict[str, Any]
    ) -> None:
        self.config = model.config
        self.channels = model.layout.channels
        self.nodes = model.layout.nodes
        self.report = report
        """Each epoch's losses, the held-out errors and the latents' spread."""
        self._model = model.requires_grad_(False)
        self._encoder = FrozenEncoder(model)
        self._statistics = statistics

    def encode(self, role: str, observations: np.ndarray) -> np.ndarray:
        """[M, channels] to float32 [M, nodes, latent]. A latent needs only its node's values."""
        return self._encoder(role, observations)

    def codes(self, role: str) -> np.ndarray:
        """float32 [nodes, bits]: the Gray code of each node's number among all the roles' nodes."""
        return self._model.layout.gray[self._model.layout.numbers[role]].copy()

    def latent_statistics(self, role: str) -> tuple[np.ndarray, np.ndarray]:
        """The training set's mean and a spread that is safe to divide by: [nodes, latent] each."""
        mean, spread = self._statistics[role]
        return mean.copy(), spread.copy()

    def reconstruction_error(self, observations: ByRole) -> float:
        """Mean absolute error of decoded [M, channels] values, in their own units. NaN for none."""
        given = {
            role: np.asarray(rows, np.float32) for role, rows in observations.items() if len(rows)
        }
        return float(self._model.measure(self._model.prepare(given)).mae) if given else np.nan

    def save(self, folder: Path | str) -> None:
        model = self._model
        arrays = {f"weights.{name}": tensor.numpy() for name, tensor in model.state_dict().items()}
        arrays |= {f"vectorizer.{name}": array for name, array in model.vectorizer.state.items()}
        for role in self.channels:
            arrays[f"values.{role}"] = np.stack(model.scalings[role])
            arrays[f"latents.{role}"] = np.stack(self._statistics[role])
        config = self.config.model_dump(mode="json")
        description = {"config": config, "channels": self.channels, "report": self.report}
        write_autoencoder(Path(folder), description, arrays)

    @classmethod
    def load(cls, folder: Path | str) -> Self:
        description, arrays = read_autoencoder(Path(folder))
        config = AutoencoderConfig.model_validate(description["config"])

        def part(prefix: str) -> dict[str, np.ndarray]:
            return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

        scalings, statistics = (
            {role: Scaling(*arrays[f"{prefix}.{role}"]) for role in description["channels"]}
            for prefix in ("values", "latents")
        )
        vectorizer = VECTORIZERS[config.vectorizer.name](config.vectorizer, part("vectorizer."))
        with isolated_torch():
            model = GraphAutoencoder(config, scalings, vectorizer)
        model.load_state_dict(
            {name: torch.tensor(array) for name, array in part("weights.").items()}
        )
        return cls(model, statistics, description["report"])

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A target network shares it."""
        return self
