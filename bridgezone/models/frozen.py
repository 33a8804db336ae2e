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
from bridgezone.models.own_code import with_code, without_code
from bridgezone.models.summaries import Summariser
from bridgezone.models.vectorizers import Scaling, restore_vectorizer
from bridgezone.storage.autoencoders import read_autoencoder, write_autoencoder


class FrozenAutoencoder:
    """Arrays in, arrays out. It is no `nn.Module`, so no optimiser or `state_dict` can reach it."""

    def __init__(
        self,
        model: GraphAutoencoder,
        statistics: Mapping[str, Scaling],
        report: dict[str, Any],
        summariser: Summariser,
    ) -> None:
        self.config = model.config
        self.channels = model.layout.channels
        """By role, the values that it reads: the numbers, then the text's and images' summaries."""
        self.nodes, self.bounds = model.layout.nodes, model.layout.bounds
        self.summariser, self.adjacency = summariser, model.adjacency
        self.texts: dict[str, np.ndarray] = {}
        """The embeddings that pretraining made, so that no other machine has to."""
        self.report = report
        """Each epoch's losses, the held-out errors and the latents' spread."""
        self._model = model.requires_grad_(False)
        self._encoder = FrozenEncoder(model)
        self._statistics = statistics

    def encode(self, role: str, observations: np.ndarray) -> np.ndarray:
        """[M, channels] to float32 [M, nodes, latent]. A latent needs only its node's values."""
        return self._encoder(role, observations)

    def decode(self, role: str, observations: np.ndarray) -> np.ndarray:
        """[M, channels], after a round trip through their graphs."""
        return self._model.decode(role, np.asarray(observations, np.float32))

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
        projections = self.summariser.projections
        for role, parts in projections.items():
            arrays |= {f"projections.{key}.{role}": rows for key, rows in parts.items()}
        if self.texts:
            arrays["texts"] = np.stack(list(self.texts.values()))
        description = {
            "config": without_code(self.config),
            "channels": self.channels,
            "parts": {role: list(parts) for role, parts in projections.items()},
            "report": self.report,
            "texts": list(self.texts),
        }
        write_autoencoder(Path(folder), description, arrays)

    @classmethod
    def load(cls, folder: Path | str, config: AutoencoderConfig | None = None) -> Self:
        """`config` only says where a user's vectorizer or graph builder is, if one was used."""
        description, arrays = read_autoencoder(Path(folder))
        config = with_code(description["config"], config)

        def part(prefix: str) -> dict[str, np.ndarray]:
            return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

        scalings, statistics = (
            {role: Scaling(*arrays[f"{prefix}.{role}"]) for role in description["channels"]}
            for prefix in ("values", "latents")
        )
        vectorizer = restore_vectorizer(config.vectorizer, part("vectorizer."))
        projections = {
            role: {key: arrays[f"projections.{key}.{role}"] for key in keys}
            for role, keys in description.get("parts", {}).items()
        }
        summariser = Summariser(config, projections)
        with isolated_torch():
            model = GraphAutoencoder(config, scalings, vectorizer, summariser.totals)
        model.load_state_dict(
            {name: torch.tensor(array) for name, array in part("weights.").items()}
        )
        loaded = cls(model, statistics, description["report"], summariser)
        loaded.texts = dict(zip(description.get("texts", ()), arrays.get("texts", ()), strict=True))
        return loaded

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A target network shares it."""
        return self
