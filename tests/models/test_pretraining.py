from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from gymnasium import spaces

from bridgezone.envs.protocol import Role, View
from bridgezone.envs.random_actions import random_actions
from bridgezone.errors import InputError
from bridgezone.models import pretraining_data
from bridgezone.models.collection import collect
from bridgezone.models.config import ModelConfig
from bridgezone.models.formats import ObservationReader
from bridgezone.models.pretraining import pretrained
from tests.models.drifting import QUICK, Drifting, fresh_observations

ROVERS = fresh_observations()["rover"]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BRIDGEZONE_CACHE", str(tmp_path))


def run(make_env=Drifting, **changes):
    """The latents, and whether training ran."""
    calls = []
    frozen = pretrained(QUICK.model_copy(update=changes), make_env, lambda *c: calls.append(c))
    return frozen.encode("rover", ROVERS).tobytes(), bool(calls)


def collected(env_class=Drifting, count=600, **options):
    envs = []

    def make_env(copies):
        envs.append(env_class(copies, **options))
        return envs[0]

    return collect(
        make_env, count, np.random.default_rng(0), ObservationReader(ModelConfig())
    ), envs[0]


def test_cached_result_is_the_cold_one():
    latents, trained = run()
    assert trained
    assert run() == (latents, False)


def test_whatever_determines_the_result_is_in_the_key(monkeypatch):
    latents, _ = run()
    for other, trained in (run(seed=1), run(lr=1e-3), run(partial(Drifting, scale=1.001))):
        assert trained
        assert other != latents
    monkeypatch.setattr(pretraining_data, "VERSION", -1)
    assert run() == (latents, True)


@pytest.mark.parametrize("suffix", ["json", "safetensors"])
@pytest.mark.parametrize("damage", [lambda b: b[:50], lambda b: b.replace(b"rover", b"rovex", 1)])
def test_a_damaged_entry_is_retrained(tmp_path, suffix, damage):
    latents, _ = run(epochs=1)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert run(epochs=1) == (latents, True)
    assert run(epochs=1) == (latents, False)


def test_torchs_global_state_is_neither_used_nor_changed(tmp_path, monkeypatch):
    latents, _ = run()
    monkeypatch.setenv("BRIDGEZONE_CACHE", str(tmp_path / "other"))
    state, threads = torch.manual_seed(123).get_state(), torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        with torch.no_grad():
            assert [run(), run()] == [(latents, True), (latents, False)]
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
    assert torch.equal(torch.get_rng_state(), state)


def test_weights_anneal_and_the_edge_term_shortens_edges():
    plain, pulled = (
        pretrained(QUICK.model_copy(update={"epochs": 5, "edge_weight": weight}), Drifting).report
        for weight in (0, 0.1)
    )
    assert pulled["held_out"]["edge_length"] < 0.5 * plain["held_out"]["edge_length"]
    for epoch, w1 in zip(pulled["epochs"], [0.5, 0.4, 0.3, 0.2, 0.1], strict=True):
        terms = epoch["training"]
        expected = w1 * terms["kl"] + (1 - w1) * terms["value"] + 0.1 * terms["edge_length"]
        assert terms["loss"] == pytest.approx(expected, rel=1e-5)


def test_held_out_episodes_are_whole_and_only_live_agents_count():
    samples, env = collected()
    assert sum(map(len, samples.observations.values())) == 600
    training, held_out = (
        set(part.stored()["rover"]["observations"][:, 0])
        for part in samples.split(np.random.default_rng(0))
    )
    assert len(training | held_out) >= 64
    assert len(held_out) == round(0.1 * len(training | held_out))
    assert not training & held_out
    assert min(training | held_out) >= 1
    assert all(2**31 <= seed < 2**32 for seed in env.seeds)
    assert env.closed


def test_long_episodes_are_many_and_sampled_throughout():
    rovers = collected(length=1000)[0].stored()["rover"]["observations"]
    assert len(set(rovers[:, 0])) >= 60
    assert np.histogram(rovers[:, 1], 4, (0, 1))[0].min() > 0.15 * len(rovers)


def test_a_foreign_env_that_never_ends_gets_few_steps():
    class Foreign(Drifting):
        def snapshot(self):
            return None

    assert collected(Foreign, length=10**9)[1].steps == 250


def test_a_role_that_never_appears_can_still_be_encoded():
    class NoRovers(Drifting):
        def observe(self):
            view = super().observe()
            return replace(view, alive=view.alive & [True, False, False])

    frozen = pretrained(QUICK, NoRovers)
    mean, spread = frozen.latent_statistics("rover")
    assert abs((frozen.encode("rover", ROVERS) - mean) / spread).max() < 20


def test_unusable_input_is_refused():
    with pytest.raises(InputError, match="r0 holds NaN or infinity at step 0"):
        run(partial(Drifting, scale=np.nan))
    with pytest.raises(InputError, match=r"gae\.observations to 2,684,354"):
        run(partial(Drifting, width=100), observations=10**7)
    with pytest.raises(InputError, match=r"Lower gae\.lr"):
        run(lr=1e20)


def test_random_actions_are_legal_and_uniform():
    box = spaces.Box(np.float32([2, 1, -np.inf, -np.inf]), np.float32([4, np.inf, -1, np.inf]))
    kinds = {"masked": spaces.Discrete(4), "free": spaces.Discrete(2), "box": box}
    roles = [Role(name, (name,), box, space) for name, space in kinds.items()]
    alive = np.ones((4000, 3), bool)
    view = View({}, alive, alive, {"masked": np.tile([False, True, False, True], (4000, 1, 1))})
    actions = random_actions(roles, view, np.random.default_rng(0))
    assert np.bincount(actions["masked"][:, 0])[::2].tolist() == [0, 0]
    assert [actions["masked"].mean(), actions["free"].mean()] == pytest.approx([2, 0.5], abs=0.05)
    assert all(box.contains(action) for action in actions["box"][:, 0])
    assert actions["box"].mean((0, 1)) == pytest.approx([3, 1.8, -1.8, 0], abs=0.05)
