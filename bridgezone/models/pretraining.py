"""Pretraining of the graph autoencoder, and its cache.

"Bridging Heterogeneous Agents: A Neuro-Symbolic Knowledge Transfer Approach", Eq. 10 and section
4.6:

    loss = w1(t) · KL + w2(t) · value error + λ · edge length,    w1 + w2 = 1
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bridgezone.envs.protocol import BatchedEnv, ByRole
from bridgezone.errors import InputError
from bridgezone.models.autoencoder import GraphAutoencoder, Terms
from bridgezone.models.autoencoder_config import AutoencoderConfig
from bridgezone.models.config import ModelConfig
from bridgezone.models.formats import Stored
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.frozen_encoder import FrozenEncoder
from bridgezone.models.isolation import best_device, isolated_torch
from bridgezone.models.node_batches import batches, stretched
from bridgezone.models.pretraining_data import PretrainingData
from bridgezone.models.summaries import Summariser
from bridgezone.models.vectorizers import Scaling, Vectorizer

FIRST_LABEL_WEIGHT, LAST_LABEL_WEIGHT = 0.5, 0.1
# Shares of the training: the first has stretched values, and over the last the rate falls to zero.
STRETCHING, DECAYING = 0.5, 2 / 3
DIVERGED = "Pretraining of the autoencoder diverged. Lower gae.lr."

Progress = Callable[[int, int], None]


def pretrained(
    config: AutoencoderConfig,
    make_env: Callable[[int], BatchedEnv],
    progress: Progress | None = None,
    model: ModelConfig | None = None,
) -> FrozenAutoencoder:
    """The autoencoder for an env: from the cache, or trained now and cached.

    The data are collected either way and are part of the key, so an edited env gets a new one.

    Args:
        make_env: gives a batched env with at most that many copies. It is closed afterwards.
        progress: called with the epochs done and their total, only if there is training to do.
        model: says how text and images are read.
    """
    data = PretrainingData.collect(config, make_env, model or ModelConfig())
    return pretrained_on(data, progress)


def pretrained_on(data: PretrainingData, progress: Progress | None = None) -> FrozenAutoencoder:
    config, entry = data.config, data.cache_entry()
    with suppress(InputError):
        return FrozenAutoencoder.load(entry, config)
    autoencoder = train(
        config, data.vectorizer, data.training, data.held_out, data.generator, progress
    )
    autoencoder.texts = data.reader.texts
    # A cache that cannot be written costs only time.
    with suppress(OSError):
        autoencoder.save(entry)
    return autoencoder


def train(
    config: AutoencoderConfig,
    vectorizer: Vectorizer,
    training_set: Mapping[str, Stored],
    held_out_set: Mapping[str, Stored],
    generator: np.random.Generator,
    progress: Progress | None = None,
) -> FrozenAutoencoder:
    """Train on each role's M observations, on the GPU if there is one."""
    progress = progress or (lambda *_: None)
    progress(0, config.epochs)
    summariser = Summariser.fit(config, training_set)
    training, held_out = (
        {role: summariser.values(role, stored) for role, stored in observations.items()}
        for observations in (training_set, held_out_set)
    )
    scalings = {role: Scaling.of(values) for role, values in training.items()}
    with isolated_torch(int(generator.integers(2**63))), torch.enable_grad():
        model = GraphAutoencoder(config, scalings, vectorizer, summariser.totals)
        report = _optimise(model.to(best_device()), training, held_out, generator, progress)
    model.cpu()
    encode = FrozenEncoder(model)
    latents = {role: encode(role, values) for role, values in training.items()}
    every_latent = np.concatenate([part.reshape(-1, config.latent) for part in latents.values()])
    report["latent_spread"] = every_latent.std(0, np.float64).tolist()
    return FrozenAutoencoder(model, _latent_statistics(latents), report, summariser)


def _loss(terms: Terms, label_weight: float, edge_weight: float) -> Tensor:
    reconstruction = label_weight * terms.kl + (1 - label_weight) * terms.value
    return reconstruction + edge_weight * terms.edge_length


def _optimise(
    model: GraphAutoencoder,
    training: ByRole,
    held_out: ByRole,
    generator: np.random.Generator,
    progress: Progress,
) -> dict[str, Any]:
    config, parameters = model.config, tuple(model.parameters())
    training_nodes, held_out_nodes = model.prepare(training), model.prepare(held_out)
    optimizer = torch.optim.Adam(parameters, config.lr, fused=True)
    updates = -(-sum(map(len, training.values())) // config.batch_size)
    epochs: list[dict[str, Any]] = []
    for label_weight in np.linspace(LAST_LABEL_WEIGHT, FIRST_LABEL_WEIGHT, config.epochs)[
        ::-1
    ].tolist():
        seen = []
        for index, batch in enumerate(batches(training_nodes, config.batch_size, generator)):
            done = (len(epochs) + index / updates) / config.epochs
            optimizer.param_groups[0]["lr"] = config.lr * min(1, (1 - done) / DECAYING)
            terms = model(stretched(batch, generator) if done < STRETCHING else batch)
            optimizer.zero_grad()
            _loss(terms, label_weight, config.edge_weight).backward()
            if not torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True).isfinite():
                raise InputError(DIVERGED)
            optimizer.step()
            seen.append(torch.stack(terms).detach())
        trained, tested = Terms(*torch.stack(seen).mean(0)), model.measure(held_out_nodes)
        if not torch.stack(tested).isfinite().all():
            raise InputError(DIVERGED)
        epochs.append(
            {
                "label_weight": label_weight,
                "lr": optimizer.param_groups[0]["lr"],
                "training": _figures(trained, label_weight, config.edge_weight),
                # Fixed weights, so that the annealing does not pass for progress.
                "held_out": _figures(tested, LAST_LABEL_WEIGHT, config.edge_weight),
            }
        )
        progress(len(epochs), config.epochs)
    return {"epochs": epochs, "held_out": epochs[-1]["held_out"]}


def _figures(terms: Terms, label_weight: float, edge_weight: float) -> dict[str, float]:
    figures = {"loss": _loss(terms, label_weight, edge_weight), **terms._asdict()}
    return {name: float(figure) for name, figure in figures.items()}


def _latent_statistics(latents: ByRole) -> dict[str, Scaling]:
    """A latent that hardly moved borrows a spread, so that it stays tame if it moves in RL."""
    samples = {role: part if len(part) else part.sum(0)[None] for role, part in latents.items()}
    spreads = {role: part.std(0, np.float64) for role, part in samples.items()}
    widest = max(spread.max() for spread in spreads.values())
    statistics = {}
    for role, part in samples.items():
        mean, spread = Scaling.of(part)
        own = spreads[role].max(1, keepdims=True)
        spread = np.where(spreads[role] > 0.1 * own, spread, 0.1 * own)
        # Values are standardised, so even a faint signal moves its node far more than this.
        spread = np.where(own > 1e-4 * widest + 1e-6, spread, widest if widest > 1e-6 else 1)
        statistics[role] = Scaling(mean, spread.astype(np.float32))
    return statistics
