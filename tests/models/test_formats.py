from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium import spaces

from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.parts import Part, text_channels
from bridgezone.envs.protocol import Role, View
from bridgezone.envs.zones import Zoned
from bridgezone.errors import InputError
from bridgezone.models import hub, vision
from bridgezone.models.autoencoder_config import AutoencoderConfig, VisionConfig
from bridgezone.models.config import ModelConfig
from bridgezone.models.features import node_inputs
from bridgezone.models.formats import ObservationReader
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.language import read_text_model
from bridgezone.models.layout import Layout
from bridgezone.models.memo import Memo
from bridgezone.models.node_names import describe_nodes
from bridgezone.models.observation_encoder import IMAGE_WIDTH, ImageEncoder
from bridgezone.models.pretraining import pretrained
from bridgezone.models.summaries import Summariser
from tests.models.scouting import ORDERS, Scouting, scout_sees
from tests.teams import untrained_team

SMALL = AutoencoderConfig(observations=800, epochs=20, batch_size=64, text_nodes=3, image_nodes=3)
ROLES = Scouting(1).roles
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(scope="module")
def autoencoder():
    return pretrained(SMALL, Scouting)


def view_of(share, copies=30):
    env = Scouting(copies)
    return (env if share == "none" else Zoned(env, ZoneConfig(share=share))).reset(range(copies))


def with_scout(view, order, colour):
    scouts = np.tile(scout_sees([0.1, 0.2, 0.3], order, colour), (len(view.alive), 1, 1))
    return replace(view, observations=view.observations | {"scout": scouts})


def role_of(part):
    return Role("a", ("a",), spaces.Box(0, 255, (part.size,)), spaces.Discrete(2), parts=(part,))


def noise(*shape):
    return np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)


def test_frames_are_compact_and_keep_numbers_and_pixels_exactly():
    view = view_of("none")
    frames = untrained_team(ROLES, ZoneConfig(share="none")).features(view)
    flat = view.observations["scout"]
    assert np.array_equal(frames["observations/scout"], flat[..., [0, 1, -1]])
    assert np.array_equal(frames["image2/scout"].reshape(30, 1, -1), flat[..., 42:-1])
    assert sum(x[0].nbytes for key, x in frames.items() if "scout" in key) == 12 + 384 + 360


def test_every_entry_of_a_mask_keeps_a_legal_value():
    role = Role("a", ("a",), spaces.Box(0, 1, (1,)), spaces.MultiDiscrete([2, 2]))
    masks, alive = np.array([[[1, 1, 0, 0]], [[0, 0, 0, 0]], [[0, 1, 0, 1]]], bool), np.ones((3, 1))
    view = View({"a": np.zeros((3, 1, 1), "f4")}, alive > 0, alive > 0, {"a": masks})
    frames = untrained_team((role,), ZoneConfig(share="none")).features(view)
    assert frames["masks/a"][:, 0].tolist() == [[1, 1, 1, 0], [1, 1, 1, 1], [0, 1, 0, 1]]
    assert masks.sum() == 4


def test_a_texts_embedding_is_its_own_and_near_its_paraphrases(tmp_path, monkeypatch):
    texts = ["The door is open.", "Someone opened the door.", "Fuel is running low, turn back!", ""]
    role, rows = role_of(Part("", "text", (40,))), np.stack([text_channels(t, 40) for t in texts])
    together = ObservationReader(ModelConfig())(role, rows)["text0"]
    monkeypatch.setenv("BRIDGEZONE_CACHE", str(tmp_path))
    assert np.array_equal(ObservationReader(ModelConfig())(role, rows[:1])["text0"], together[:1])
    likeness = np.corrcoef(together[:3])[0]
    assert likeness[1] > likeness[2] + 0.3
    assert not together[3].any()


@pytest.mark.parametrize("shape", [(1, 1, 1), (7, 7, 3), (33, 35, 4), (96, 10, 3), (84, 84, 12)])
def test_the_cnn_takes_any_size_and_no_agents(shape):
    encoder = ImageEncoder(*shape)
    for agents in (2, 0):
        assert encoder(torch.from_numpy(noise(3, agents, *shape))).shape == (3, agents, IMAGE_WIDTH)


@pytest.mark.parametrize("share", ["none", "raw", "learned", "graph"])
def test_text_and_image_reach_their_agent_and_only_a_sharing_neighbour(autoencoder, share):
    team = untrained_team(ROLES, ZoneConfig(share=share), autoencoder)

    def scores(*seen):
        inputs = team.inputs(team.features(with_scout(view_of(share, 1), *seen)))
        return [network(inputs) for network in team.networks.values()]

    scout, base = scores(ORDERS[0], 0)
    for other in (scores(ORDERS[1], 0), scores(ORDERS[0], 1)):
        assert not torch.equal(other[0], scout)
        assert torch.equal(other[1], base) == (share == "none")
    scout.sum().backward()
    cnn = next(m for m in team.networks["scout"].modules() if isinstance(m, ImageEncoder))
    assert cnn.convolutions[0].weight.grad.any()


def test_every_format_becomes_named_nodes_of_one_hypergraph(autoencoder):
    features, view = untrained_team(ROLES, ZoneConfig(), autoencoder).features, view_of("graph")
    frames = features(view)
    assert frames["latents"].shape == (30, 9 + 4, 3)
    assert (frames["components"][:, 0] == frames["components"][:, 1]).all()
    scout, base = describe_nodes(features, frames)
    assert [node.name for node in scout[::2]] == [
        "speed[0]",
        "fuel[0]",
        "order: text 2",
        "camera: image 1",
        "camera: image 3",
    ]
    assert (base[3].name, scout[2].channels) == ("channel 3", (402,))
    assert node_inputs(frames, "scout")[5, 0, 2] == view.observations["scout"][5, 0, 402]
    for role in ROLES:
        values = node_inputs(frames, role.name)[5]
        assert autoencoder.decode(role.name, values) == pytest.approx(values, abs=0.15)
    assert features.statistics(frames)["gae/error"] < 0.05


def test_each_part_moves_only_its_own_nodes(autoencoder):
    features, view = untrained_team(ROLES, ZoneConfig(), autoencoder).features, view_of("graph", 1)
    plain, *others = (
        features(with_scout(view, ORDERS[order], colour))["latents"][0]
        for order, colour in [(0, 0), (1, 0), (0, 1)]
    )
    # Three texts or pictures span two components, so the third node is blank.
    assert [np.flatnonzero((x != plain).any(1)).tolist() for x in others] == [[3, 4], [6, 7]]


def test_summaries_are_the_principal_components():
    generator = np.random.default_rng(0)
    texts = (generator.normal(size=(300, 192)) * 0.7 ** np.arange(192) + 1).astype("f2")
    stored = {"observations": np.zeros((300, 0), "f4"), "text0": texts}
    summaries = Summariser.fit(SMALL, {"a": stored})("a", stored)
    expected = np.linalg.svd(texts - texts.mean(0, "f8"))[0][:, :3] * 300**0.5
    np.testing.assert_allclose(abs(summaries), abs(expected), atol=1e-3)


def test_parts_share_the_nodes_with_many_numbers():
    text = np.zeros((1, 192), "f2")
    stored = {"observations": np.zeros((1, 100), "f4")} | {f"text{i}": text for i in range(5)}
    totals = Summariser.fit(AutoencoderConfig(), {"a": stored}).totals
    assert totals == {"a": 15}
    sizes = np.diff(Layout(AutoencoderConfig(), {"a": 115}, totals).bounds["a"])
    assert (sizes[:17].sum(), sizes[17:].tolist()) == (100, [1] * 15)
    with pytest.raises(InputError, match=r"gae\.max_nodes leaves them 4"):
        Summariser.fit(AutoencoderConfig(max_nodes=8), {"a": stored})


def test_a_frame_is_embedded_once_and_alike_in_any_batch(monkeypatch):
    embed, images = vision.ImageEmbedder(VisionConfig()), noise(11, 20, 20, 1)
    together = embed(images)
    vision._memo.cache_clear()
    assert np.array_equal(embed(images[9:10]), together[9:10])
    embed(images[:2])
    monkeypatch.setattr(hub, "load", lambda *_: pytest.fail("it has seen these frames"))
    stack = np.concatenate(images[[1, 9]], -1)[None]
    assert np.array_equal(embed(stack)[0], together[[1, 9]].ravel())


def test_a_vision_transformer_in_a_folder_serves_at_another_size(tmp_path):
    from transformers import ViTConfig, ViTModel

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2}
    ViTModel(ViTConfig(num_attention_heads=1, **sizes)).save_pretrained(tmp_path)
    config = VisionConfig(model=str(tmp_path))
    with pytest.raises(InputError, match=r"gae\.vision\.model"):
        vision.ImageEmbedder(config)(noise(2, 9, 9, 3))
    (tmp_path / "preprocessor_config.json").write_text('{"image_mean": [0.4, 0.5, 0.6]}')
    embeddings = vision.ImageEmbedder(config)(noise(2, 9, 9, 3))
    assert embeddings.shape == (2, 3 * 4 * 8)
    assert not np.array_equal(*embeddings)


def test_another_machine_needs_no_language_model_for_known_texts(
    autoencoder, tmp_path, monkeypatch
):
    view = view_of("graph")
    expected = untrained_team(ROLES, ZoneConfig(), autoencoder).features(view)
    autoencoder.save(tmp_path / "shipped")
    monkeypatch.setenv("BRIDGEZONE_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(hub, "load", lambda *_: pytest.fail("a model was loaded"))
    loaded = FrozenAutoencoder.load(tmp_path / "shipped")
    frames = untrained_team(ROLES, ZoneConfig(), loaded).features(view)
    assert all(np.array_equal(frames[key], expected[key]) for key in expected)


def test_a_cached_autoencoder_is_found_without_the_models(autoencoder, monkeypatch):
    vision._memo.cache_clear()
    monkeypatch.setattr(hub, "load", lambda *_: pytest.fail("a model was loaded"))
    assert pretrained(SMALL, Scouting).report == autoencoder.report


def test_the_memo_is_bounded_and_keeps_what_is_in_use():
    memo, computed = Memo(3), []

    def get(*keys):
        def compute(places):
            computed.extend(keys[place] for place in places)
            return [np.array(keys[place]) for place in places]

        assert memo.get(keys, compute).tolist() == list(keys)

    for keys in [(1, 2, 1), (3, 1), (4,), (1, 2), (5, 6, 7, 8)]:
        get(*keys)
    assert (computed, list(memo.arrays)) == ([1, 2, 3, 4, 2, 5, 6, 7, 8], [6, 7, 8])


@cuda
def test_on_a_gpu_the_models_run_there_and_pretraining_learns(tmp_path, monkeypatch):
    monkeypatch.setenv("BRIDGEZONE_CACHE", str(tmp_path))
    text = hub.Pretrained.named(ModelConfig().text_model, "model.text_model")
    assert hub.load(text, read_text_model)[1].device.type == "cuda"
    images = vision.ImageEmbedder(VisionConfig()).model
    assert hub.load(images, vision.read_vision_model)[0].device.type == "cuda"
    torch.cuda.reset_peak_memory_stats()
    trained = pretrained(SMALL, Scouting)
    assert torch.cuda.max_memory_allocated() > torch.cuda.memory_allocated()
    features = untrained_team(ROLES, ZoneConfig(), trained).features
    assert features.statistics(features(view_of("graph")))["gae/error"] < 0.05
