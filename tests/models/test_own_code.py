import shutil
from pathlib import Path

import numpy as np
import pytest

from bridgezone import user_code
from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.zones import Zoned
from bridgezone.errors import InputError
from bridgezone.graphs.config import ProximityConfig
from bridgezone.graphs.proximity import graph_builder
from bridgezone.models import vectorizers
from bridgezone.models.autoencoder_config import AutoencoderConfig, VectorizerConfig
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.pretraining import pretrained
from tests.models.drifting import Drifting, fresh_observations
from tests.teams import untrained_team

EXAMPLES = Path(__file__).parents[2] / "examples"
ROVERS = fresh_observations()["rover"]


def config_for(folder, **settings):
    return AutoencoderConfig(
        vectorizer={"name": f"{folder}/own_vectorizer.py:Waves"},
        graph={"builder": f"{folder}/own_graph_builder.py:lune_graph"},
        **{"observations": 600, "epochs": 1} | settings,
    )


def trains(config):
    calls = []
    pretrained(config, Drifting, lambda *call: calls.append(call))
    return bool(calls)


@pytest.fixture
def code(tmp_path):
    return shutil.copytree(EXAMPLES, tmp_path / "code")


@pytest.fixture(scope="module")
def autoencoder():
    return pretrained(config_for(EXAMPLES, epochs=30, batch_size=64), Drifting)


def test_the_examples_learn_and_give_the_frames_their_edges(autoencoder):
    assert autoencoder.reconstruction_error({"rover": ROVERS}) < 0.02
    env = Zoned(Drifting(20), ZoneConfig())
    view = env.reset(range(20))
    frames = untrained_team(env.roles, ZoneConfig(), autoencoder).features(view)
    clouds = autoencoder.encode("rover", view.observations["rover"][:, 0])[..., :2]
    for cloud, neighbours in zip(clouds, frames["neighbours"][:, 5:9], strict=True):
        apart = np.linalg.norm(cloud[:, None] - cloud, axis=2)
        for i, j in np.ndindex(4, 4):
            blocked = any(max(apart[i, k], apart[j, k]) < apart[i, j] for k in range(4))
            assert neighbours[i] >> j & 1 == (i != j and not blocked)


def test_a_saved_autoencoder_names_no_code_and_takes_it_from_a_config(autoencoder, code, tmp_path):
    autoencoder.save(tmp_path / "saved")
    assert ".py" not in (tmp_path / "saved/autoencoder.json").read_text()
    with pytest.raises(InputError, match=r"own gae\.vectorizer\.name"):
        FrozenAutoencoder.load(tmp_path / "saved")
    with user_code.allowing(False), pytest.raises(InputError, match="trust"):
        FrozenAutoencoder.load(tmp_path / "saved", config_for(code))
    loaded = FrozenAutoencoder.load(tmp_path / "saved", config_for(code))
    assert np.array_equal(
        loaded.encode("rover", 3 * ROVERS), autoencoder.encode("rover", 3 * ROVERS)
    )


def test_the_cache_follows_the_code_and_not_its_place(code):
    assert trains(config_for(EXAMPLES))
    assert not trains(config_for(code))
    for name in ("own_vectorizer.py", "own_graph_builder.py"):
        (code / name).write_text((code / name).read_text() + "EDITED = True\n")
        assert trains(config_for(code))
    (code / "own_graph_builder.py").write_text(
        "import reach\ndef lune_graph(p): return abs(p[:, None] - p[:, :, None]).sum(3) < reach.R"
    )
    for reach in ("1", "1.5"):
        (code / "reach.py").write_text(f"R = {reach}")
        assert trains(config_for(code))


def test_summaries_bypass_the_vectorizer():
    config = VectorizerConfig(name=f"{EXAMPLES}/own_vectorizer.py:Waves", precision=0)
    vectorizer = vectorizers.fit_vectorizer(config, [np.arange(5.0)])
    scaling = vectorizers.Scaling(np.float32([0, 1]), np.float32([1, 2]))
    rows, scales = vectorizer.look_up(np.float32([[3.2, 3.2]]), scaling, summaries=1)
    number, summary = scales[0, :, None] * vectorizer.table[rows[0]]
    assert number[0] == pytest.approx((3 - 2) / np.arange(5).std())
    assert summary == pytest.approx([1.1] * 7)


def test_the_table_of_values_is_bounded(autoencoder, monkeypatch):
    monkeypatch.setattr(vectorizers, "MAX_ADDED", 500)
    before = autoencoder.encode("rover", ROVERS + 10)
    for shift in range(20, 40):
        autoencoder.encode("rover", ROVERS + shift)
        assert len(autoencoder._model.vectorizer.table) < 800
    assert np.array_equal(autoencoder.encode("rover", ROVERS + 10), before)


def test_edges_are_made_symmetric_and_wrong_results_are_named(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(
        "import numpy as np\n"
        "def first(points): return np.broadcast_to(np.arange(3) == 0, (len(points), 3, 3))\n"
        "def same(given): return given\n"
    )
    star = graph_builder(ProximityConfig(builder=f"{file}:first"))(np.zeros((1, 3, 2)))
    assert star.tolist() == [[[0, 1, 1], [1, 0, 0], [1, 0, 0]]]
    with pytest.raises(InputError, match="must give bools of shape"):
        trains(AutoencoderConfig(graph={"builder": f"{file}:same"}, observations=100))
    with pytest.raises(InputError, match="must give finite vectors of shape"):
        trains(AutoencoderConfig(vectorizer={"name": f"{file}:same"}, observations=100))
