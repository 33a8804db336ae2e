import copy
from functools import partial

import numpy as np
import pytest
import torch

from bridgezone.errors import InputError
from bridgezone.graphs.proximity import knn_gabriel
from bridgezone.models.autoencoder import GraphAutoencoder
from bridgezone.models.autoencoder_config import AutoencoderConfig
from bridgezone.models.codes import gray_codes
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.frozen_encoder import FrozenEncoder
from bridgezone.models.node_batches import Nodes, batches
from bridgezone.models.pretraining import pretrained
from bridgezone.models.vectorizers import Scaling, Vectorizer
from tests.models.drifting import QUICK, Drifting, fresh_observations

FRESH = fresh_observations()


@pytest.fixture(scope="module")
def frozen():
    return pretrained(AutoencoderConfig(observations=2000, epochs=15, batch_size=64), Drifting)


def untrained(observations, **settings):
    torch.manual_seed(0)
    config = AutoencoderConfig(**settings)
    scalings = {role: Scaling.of(values) for role, values in observations.items()}
    return GraphAutoencoder(config, scalings, Vectorizer())


def standardised_latents(frozen, role, observations):
    mean, spread = frozen.latent_statistics(role)
    return (frozen.encode(role, observations) - mean) / spread


@pytest.mark.parametrize(
    "settings", [{}, {"hidden": 70, "latent": 5, "code": "binary"}, {"max_nodes": 3, "hidden": 9}]
)
def test_compiled_encoder_matches_torch(settings):
    observations = fresh_observations(width=11)
    model = untrained(observations, **settings)
    for role, nodes in model.prepare(observations).items():
        flat = Nodes(*(array.reshape(-1, model.layout.slots) for array in nodes))
        expected = model.encode(flat, np.tile(np.r_[model.layout.numbers[role]], 200)).detach()
        latents = FrozenEncoder(model)(role, observations[role])
        np.testing.assert_allclose(latents.reshape(expected.shape), expected, atol=1e-5)


def test_edge_term_is_the_graphs_length_and_has_a_gradient():
    observations = {role: values[:8] for role, values in fresh_observations(width=11).items()}
    model = untrained(observations)
    length = model(model.prepare(observations)).edge_length
    totals = [
        sum(np.linalg.norm(cloud[i] - cloud[j]) for i, j in knn_gabriel(cloud))
        for role, values in observations.items()
        for cloud in FrozenEncoder(model)(role, values)[..., :2]
    ]
    assert length.item() == pytest.approx(np.mean(totals), rel=1e-4)
    length.backward()
    # Scaling the positions keeps the graph and scales the length, so this derivative is known.
    last = model.to_latent.weight
    assert (last.grad * last).sum().item() == pytest.approx(length.item(), rel=1e-4)
    assert all(parameter.grad.isfinite().all() for parameter in model.middle.parameters())


def test_error_is_in_the_datas_own_units():
    observations = fresh_observations(width=7, scale=50)
    model = untrained(observations, max_nodes=3)
    for parameter in model.value_branch.head.parameters():
        torch.nn.init.zeros_(parameter)
    from_mean = np.concatenate([abs(v - v.mean(0)).ravel() for v in observations.values()])
    assert model.measure(model.prepare(observations)).mae == pytest.approx(from_mean.mean(), 1e-4)


@pytest.mark.parametrize("size", [1, 3, 128])
def test_batches_hold_each_observation_once(size):
    prepared = {role: Nodes(*[np.arange(n)] * 4) for role, n in {"a": 5, "b": 0, "c": 11}.items()}
    dealt = list(batches(prepared, size, np.random.default_rng(0)))
    assert all(0 < sum(len(part.rows) for part in batch.values()) <= size for batch in dealt)
    for role, nodes in prepared.items():
        assert sorted(np.concatenate([batch[role].rows for batch in dealt])) == list(nodes.rows)


def test_fresh_observations_are_reconstructed(frozen):
    assert frozen.reconstruction_error(FRESH) < 0.01
    assert frozen.report["held_out"]["mae"] < 0.01


def test_values_well_outside_the_training_range_are_reconstructed(frozen):
    mean = FRESH["rover"].mean(0)
    assert frozen.reconstruction_error({"rover": mean + 3 * (FRESH["rover"] - mean)}) < 0.02


def test_every_varying_value_can_be_read_linearly_from_its_node(frozen):
    for role, values in FRESH.items():
        latents = standardised_latents(frozen, role, values)
        for node in np.flatnonzero(values.std(0)):
            inputs, value = np.c_[latents[:, node], np.ones(200)], values[:, node]
            assert (inputs @ np.linalg.lstsq(inputs, value)[0] - value).std() < 0.05 * value.std()
            assert 0.7 < latents[:, node].std(0).max() < 1.4


def test_a_channel_that_was_blank_stays_tame_when_it_varies(frozen):
    unmuted = FRESH["guide"].copy()
    unmuted[:, 4] = 1
    assert 0.05 < abs(standardised_latents(frozen, "guide", unmuted)[:, 4]).max() < 5


def test_a_latent_depends_on_its_own_values_alone(frozen):
    values = FRESH["rover"]
    latents = frozen.encode("rover", values)
    assert (latents.shape, latents.dtype) == ((200, 4, 3), np.float32)
    assert np.array_equal(frozen.encode("rover", values[7:8]), latents[7:8])
    changed = values.copy()
    changed[:, 1] += 1
    same = (frozen.encode("rover", changed) == latents).all((0, 2))
    assert same.tolist() == [True, False, True, True]
    assert frozen.encode("rover", values[:0]).shape == (0, 4, 3)
    with pytest.raises(ValueError, match="4 channels"):
        frozen.encode("rover", values[:, :3])


def test_outputs_never_change_while_its_owner_trains(frozen):
    before = frozen.encode("rover", FRESH["rover"]), frozen.reconstruction_error(FRESH)
    owner = torch.nn.Linear(3, 1)
    owner.autoencoder = frozen
    optimizer = torch.optim.AdamW(owner.train().parameters(), lr=0.1)
    for _ in range(3):
        latents = torch.from_numpy(frozen.encode("rover", FRESH["rover"]))
        owner(latents.mul_(2)).sum().backward()
        optimizer.step()
    assert set(owner.state_dict()) == {"weight", "bias"}
    assert copy.deepcopy(owner).autoencoder is frozen
    assert np.array_equal(frozen.encode("rover", FRESH["rover"]), before[0])
    assert frozen.reconstruction_error(FRESH) == before[1]


def test_saved_folder_gives_the_same_bits(frozen, tmp_path):
    frozen.save(tmp_path / "a")
    loaded = FrozenAutoencoder.load((tmp_path / "a").rename(tmp_path / "moved"))
    assert (loaded.config, loaded.report) == (frozen.config, frozen.report)
    assert loaded.reconstruction_error(FRESH) == frozen.reconstruction_error(FRESH)
    for role, values in FRESH.items():
        assert np.array_equal(loaded.encode(role, values), frozen.encode(role, values))
        assert np.array_equal(loaded.latent_statistics(role), frozen.latent_statistics(role))
    with pytest.raises(InputError, match="missing"):
        FrozenAutoencoder.load(tmp_path / "a")


@pytest.mark.parametrize("code", ["gray", "binary", "none"])
def test_wide_observations_are_grouped(code):
    config = QUICK.model_copy(update={"max_nodes": 6, "code": code, "epochs": 1})
    frozen = pretrained(config, partial(Drifting, width=20))
    assert (frozen.channels, frozen.nodes) == ({"guide": 5, "rover": 20}, {"guide": 5, "rover": 6})
    assert np.array_equal(np.r_[frozen.codes("guide"), frozen.codes("rover")], gray_codes(11))
    latents = frozen.encode("rover", np.r_[np.zeros((1, 20)), np.eye(20)])
    moved = (latents[1:] != latents[0]).any(2)
    assert (moved.sum(1) == 1).all()
    assert moved.sum(0).tolist() == [3, 3, 4, 3, 3, 4]
