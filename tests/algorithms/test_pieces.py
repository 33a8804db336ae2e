"""PPO takes a large minibatch in pieces."""

import numpy as np
import pytest
import torch

from benchmarks.wide_jobs import Trainer
from bridgezone.algorithms import epochs


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm.name": "mappo", "zone.share": "raw", "env.kwargs.roles": 2},
        {"algorithm.gru": 8, "algorithm.gru_steps": 3},
    ],
)
def test_pieces_make_the_update_of_the_whole(monkeypatch, settings):
    def weights(learner):
        return torch.cat([optimizer.flat for optimizer in learner.optimizers.values()]).detach()

    results = []
    for rows in (10**6, 70):
        monkeypatch.setattr(epochs, "ROWS_AT_ONCE", rows)
        torch.manual_seed(0)
        trainer = Trainer(settings)
        trainer.sample()
        before = weights(trainer.learner)
        measures = trainer.learner.learn(trainer.rollout, 0)
        results.append((weights(trainer.learner) - before, measures))
    (whole, wanted), (pieces, measures) = results

    assert whole.abs().mean() > 1e-4
    assert 0 < (pieces - whole).abs().mean() < 1e-6
    assert measures == pytest.approx(wanted, rel=1e-4, abs=1e-6)


def test_a_batch_norm_gets_its_minibatch_whole(monkeypatch):
    monkeypatch.setattr(epochs, "ROWS_AT_ONCE", 70)
    counts = []
    for body in ("mlp", "tests.teams:NormalisingBody"):
        trainer = Trainer({"model.body": body})
        trainer.sample()
        epoch = epochs.Epoch(trainer.rollout, trainer.learner.team, None, np.random.default_rng(0))
        counts.append([piece.inputs.steps for piece in next(epoch.minibatches(1, 1)).pieces])
    assert counts == [[16] * 4, [64]]
