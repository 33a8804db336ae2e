import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch

from bridgezone.errors import InputError
from bridgezone.models import hub, language
from bridgezone.models.autoencoder_config import VectorizerConfig
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.pretraining import pretrained
from bridgezone.models.vectorizers import Scaling, as_texts, fit_vectorizer, rounded
from bridgezone.storage import embeddings
from bridgezone.storage.embeddings import EmbeddingStore
from tests.models.drifting import QUICK, Drifting, fresh_observations

GPT2 = VectorizerConfig(name="language", precision=1)
Embedder = partial(language.TextEmbedder, setting="the.key", batch=128)


def test_scaling_standardises_faint_signals_and_leaves_constants_alone():
    noise = np.random.default_rng(0).standard_normal(5000)
    rare = np.arange(5000) == 0
    samples = np.c_[1e-6 * noise, 1e4 + noise, 0 * noise, 0.15 + 1e-8 * np.sign(noise), rare]
    scaling = Scaling.of(samples.astype("f4"))
    standard = scaling.standardised(samples)
    np.testing.assert_allclose(
        standard[:, :2].T, [(noise - noise.mean()) / noise.std()] * 2, atol=1e-3
    )
    assert scaling.spread[2:4].tolist() == [1, 1]
    assert standard[0, 4] == pytest.approx(10)


def test_texts_have_the_precision_and_no_negative_zero():
    values = np.float32([-0.004, -0.0, 0.15, -1.236, 123456])
    assert as_texts(rounded(values, 2), 2) == ["0.00", "0.00", "0.15", "-1.24", "123456.00"]
    assert as_texts(rounded(values, 0), 0) == ["0", "0", "0", "-1", "123456"]


def test_each_text_is_embedded_once():
    asked = []

    def embed(texts):
        asked.extend(texts)
        return np.float32(texts)[:, None]

    texts = [str(number) for number in range(2500)]
    EmbeddingStore("once").vectors(["7", "3", "7"], embed)
    assert EmbeddingStore("once").vectors(texts, embed).ravel().tolist() == list(range(2500))
    assert sorted(asked) == sorted(texts)


def test_the_embedding_cache_drops_its_oldest(monkeypatch):
    monkeypatch.setattr(embeddings, "MAX_TEXTS", 3)
    store = EmbeddingStore("bounded")
    assert store.vectors(list("abcde"), lambda texts: np.ones((len(texts), 1))).sum() == 5
    again = store.vectors(list("abcde"), lambda texts: np.zeros((len(texts), 1)))
    assert again.ravel().tolist() == [0, 0, 1, 1, 1]


def test_writers_that_race_end_with_the_same_vectors():
    all_have_missed = threading.Barrier(4, timeout=30)

    def write(writer):
        def embed(texts):
            all_have_missed.wait()
            return np.full((len(texts), 2), writer)

        return EmbeddingStore("race").vectors(["a", "b"], embed).tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(write, range(4)))) == 1


def test_a_damaged_embedding_cache_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("BRIDGEZONE_CACHE", str(tmp_path))
    read = partial(EmbeddingStore("model").vectors, ["a"], lambda texts: np.ones((1, 2)))
    read()
    (file,) = tmp_path.rglob("*.sqlite")
    file.write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match=file.name):
        read()


def test_too_many_distinct_values_are_refused():
    with pytest.raises(InputError, match=r"gae\.vectorizer\.precision"):
        fit_vectorizer(GPT2, [np.arange(60_000, dtype="f4")])


def test_padded_batch_matches_transformers_text_by_text(capfd):
    texts = ["0.5", "-12345.678", "the green landmark"]
    vectors = Embedder(GPT2.model)(texts)
    assert capfd.readouterr() == ("", "")

    from transformers import AutoModel, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(GPT2.model, local_files_only=True)
    model = AutoModel.from_pretrained(GPT2.model, local_files_only=True)
    for text, vector in zip(texts, vectors, strict=True):
        with torch.no_grad():
            expected = model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0)
        np.testing.assert_allclose(vector, expected, rtol=1e-4, atol=1e-3)


def test_gpt2_autoencoder_learns_and_ignores_what_was_asked_before(tmp_path, monkeypatch):
    frozen = pretrained(QUICK.model_copy(update={"vectorizer": GPT2, "epochs": 30}), Drifting)
    fresh = fresh_observations()
    # Rounding to one decimal place alone costs 0.025 on a smooth channel.
    assert frozen.reconstruction_error({"rover": fresh["rover"]}) < 0.05
    far = np.float32([[50, -50, 0.5, 0.5], [60, -60, 0.5, 0.52]])
    expected = frozen.encode("rover", far)
    assert (expected[0] == expected[1]).all(1).tolist() == [False, False, True, True]
    with pytest.raises(InputError, match="NaN"):
        frozen.encode("rover", far * np.nan)

    frozen.save(tmp_path)
    monkeypatch.setenv("BRIDGEZONE_CACHE", str(tmp_path / "another machine's"))
    monkeypatch.setattr(hub, "load", lambda *_: pytest.fail("the folder carries these values"))
    loaded = FrozenAutoencoder.load(tmp_path)
    assert np.array_equal(loaded.encode("rover", far[1:]), expected[1:])
    assert np.array_equal(loaded.encode("rover", far), expected)


def test_a_folder_serves_as_a_model_and_new_weights_get_new_vectors(tmp_path):
    from transformers import GPT2Config, GPT2Model

    def save_random_model():
        GPT2Model(GPT2Config(n_embd=8, n_layer=1, n_head=1)).save_pretrained(tmp_path)

    save_random_model()
    with pytest.raises(InputError, match="tokenizer"):
        Embedder(str(tmp_path))(["1.0"])
    hub.load(hub.Pretrained.named(GPT2.model, "the.key"), language.read_text_model)[
        0
    ].save_pretrained(tmp_path)
    before = Embedder(str(tmp_path))(["1.0"])
    assert before.shape == (1, 8)
    save_random_model()
    assert not np.array_equal(Embedder(str(tmp_path))(["1.0"]), before)


def test_offline_a_cached_model_loads_and_another_is_named():
    hub.download(GPT2.model)
    script = f"""
import sys
from bridgezone.errors import InputError
from bridgezone.models.language import TextEmbedder
assert "transformers" not in sys.modules
assert TextEmbedder("{GPT2.model}", "the.key", 1)(["offline"]).shape == (1, 768)
try:
    TextEmbedder("nobody/absent", "the.key", 1)(["offline"])
except InputError as error:
    print(error)
"""
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=offline, capture_output=True, text=True
    )
    assert done.stderr == ""
    assert "nobody/absent" in done.stdout
    assert "the.key" in done.stdout
