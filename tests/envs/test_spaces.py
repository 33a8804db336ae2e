"""Images, text and actions with several entries, through each adapter."""

from dataclasses import replace

import numpy as np
import pytest
import supersuit
from gymnasium import spaces
from pettingzoo.test import parallel_api_test

from bridgezone.envs import BridgingZone
from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.envs.from_pettingzoo import FromPettingZoo
from bridgezone.envs.parts import Part, texts_of
from bridgezone.envs.random_actions import random_actions
from bridgezone.envs.registry import make_env, most_copies
from bridgezone.envs.to_parallel import ParallelView
from bridgezone.errors import InputError
from tests.toy_envs import Dials, Echo


def picture(*shape):
    return spaces.Box(0, 255, shape, np.uint8)


def first(env, **settings):
    adapted = FromPettingZoo([env], **settings)
    return adapted.roles[0], adapted.reset([0]).observations["echo"][0, 0]


MIXED = spaces.Dict(
    camera=picture(3, 16, 20),
    said=spaces.Tuple([spaces.Text(6, charset="aé海 "), spaces.Discrete(2)]),
)


@pytest.mark.parametrize(
    ("shape", "canonical"),
    [
        ((20, 16, 3), lambda x: x),
        ((3, 20, 16), lambda x: np.moveaxis(x, 0, 2)),
        ((20, 16), lambda x: x[..., None]),
        ((2, 20, 16, 3), lambda x: np.concatenate(list(x), 2)),
        ((2, 3, 20, 16), lambda x: np.moveaxis(np.concatenate(list(x)), 0, 2)),
    ],
)
def test_images_become_height_width_and_colours(shape, canonical):
    env = Echo(picture(*shape))
    role, channels = first(env)
    expected = canonical(env.seen)
    assert role.parts == (Part("", "image", expected.shape),)
    np.testing.assert_array_equal(channels, expected.ravel())


@pytest.mark.parametrize(
    "space",
    [
        spaces.Box(0, 30, (7, 7, 3)),
        picture(7, 7, 3),
        picture(128),
        spaces.Box(0, 1, (19, 19, 17), bool),
        spaces.Box(-1, 1, (27, 20)),
        spaces.Box(-np.inf, np.inf, (40, 40)),
    ],
)
def test_grids_and_tables_are_numbers(space):
    assert first(Echo(space))[0].parts == ()


@pytest.mark.parametrize("low", [None, 0.0, -1.0])
def test_a_converted_or_normalised_image_reads_as_the_original(low):
    env = supersuit.dtype_v0(Echo(picture(32, 32, 3)), "float32")
    if low is not None:
        env = supersuit.normalize_obs_v0(env, env_min=low)
    role, channels = first(env)
    assert role.parts[0].kind == "image"
    np.testing.assert_allclose(channels, env.unwrapped.seen.ravel(), atol=1e-3)


def test_grey_stacked_frames_are_an_image():
    env = supersuit.frame_stack_v1(supersuit.color_reduction_v0(Echo(picture(20, 16, 3))), 3)
    assert first(env)[0].parts == (Part("", "image", (20, 16, 3)),)


def test_a_large_image_is_shrunk_by_averaging():
    env = Echo(picture(384, 192, 3))
    role, channels = first(env)
    assert role.parts[0].shape == (96, 48, 3)
    means = env.seen.reshape(96, 4, 48, 4, 3).mean((1, 3))
    np.testing.assert_allclose(channels, means.ravel(), atol=1)
    assert first(env, image_size=None)[0].parts[0].shape == (384, 192, 3)


def test_few_copies_of_an_env_that_draws_run_at_once():
    assert most_copies(EnvConfig(id="mpe/simple_tag")) == 100
    assert most_copies(EnvConfig(id="butterfly/pistonball")) <= 8


def test_pistonball_through_supersuit():
    wrappers = ["color_reduction_v0", {"resize_v1": {"x_size": 16, "y_size": 24}}, "frame_stack_v1"]
    config = EnvConfig(id="butterfly/pistonball", kwargs={"n_pistons": 4}, wrappers=wrappers)
    env = make_env(config, ZoneConfig(share="none"), 1, state=True)
    view = env.step(random_actions(env.roles, env.reset([0]), np.random.default_rng(0))).view
    assert env.roles[0].parts == (Part("", "image", (24, 16, 4)),)
    assert 0 < view.state.max() <= 1 and view.state.size <= 32 * 32 * 3


@pytest.mark.parametrize("id", ["butterfly/pistonball", "butterfly/cooperative_pong"])
def test_an_env_that_observes_its_screen_draws_it(id):
    env = make_env(EnvConfig(id=id), ZoneConfig(share="none"), 1)
    view, generator, seen = env.reset([0]), np.random.default_rng(0), set()
    for _ in range(3):
        view = env.step(random_actions(env.roles, view, generator)).view
        seen.add(b"".join(x.tobytes() for x in view.observations.values()))
    assert len(seen) == 3


def test_a_nested_observation_is_cut_into_named_parts():
    env = Echo(MIXED)
    role, channels = first(env)
    assert [(part.name, part.kind) for part in role.parts] == [
        ("camera", "image"),
        ("said.0", "text"),
        ("said.1", "numbers"),
    ]
    assert texts_of(channels[None, role.spans[1][1]]) == [env.seen["said"][0]]
    assert channels in role.observation_space
    np.testing.assert_array_equal(BridgingZone(env).reset(seed=0)[0]["echo_0"]["own"], channels)


@pytest.mark.parametrize("text", ["much too long", 3, None])
def test_bad_text_names_the_agent_and_the_step(text):
    env = FromPettingZoo([Echo(spaces.Text(5), fault={"observation": text})])
    env.reset([0])
    with pytest.raises(InputError, match=r"echo_0, at step 2.*at most 5 characters"):
        for _ in range(2):
            env.step({"echo": np.zeros((1, 1), int)})


def test_parts_survive_the_way_to_pettingzoo_and_back():
    batched = FromPettingZoo([Echo(spaces.Dict(a=picture(16, 16, 3), b=spaces.Text(4)))])
    small = Part("a", "image", (4, 64, 3))
    batched.roles = (replace(batched.roles[0], parts=(small, batched.roles[0].parts[1])),)
    shown = ParallelView(batched, "echo")
    assert shown.reset(seed=1)[0]["echo_0"] in shown.observation_space("echo_0")
    role, channels = first(shown)
    assert role.parts == batched.roles[0].parts
    np.testing.assert_array_equal(channels, batched.reset([0]).observations["echo"][0, 0])


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (spaces.MultiDiscrete([[2, 3], [2, 2]], start=[[0, -1], [5, 0]]), [[1, -1], [6, 1]]),
        (spaces.MultiBinary(4), [1, 0, 1, 1]),
    ],
)
def test_actions_with_entries_take_the_envs_form(space, expected):
    env = FromPettingZoo([Echo(action_space=space)])
    env.reset([0])
    env.step({"echo": np.array([[[1, 0, 1, 1]]])})
    assert env.envs[0].action.tolist() == expected and env.envs[0].action in space
    with pytest.raises(InputError, match="does not fit"):
        env.step({"echo": np.array([[[2, 0, 1, 1]]])})


@pytest.mark.parametrize("mask_in_info", [False, True])
def test_random_actions_are_uniform_over_each_entrys_legal_values(mask_in_info):
    env = FromPettingZoo([Dials(mask_in_info) for _ in range(50)])
    view, generator, chosen = env.reset(range(50)), np.random.default_rng(0), []
    for _ in range(20):
        actions = random_actions(env.roles, view, generator)
        chosen.append(actions["dial"].reshape(-1, 2))
        view = env.step(actions).view
    for entry, shares in zip(
        np.concatenate(chosen).T, ([0, 0.5, 0.5], [0.5, 0, 0.5, 0]), strict=True
    ):
        assert np.bincount(entry, minlength=len(shares)) / len(entry) == pytest.approx(
            shares, abs=0.05
        )


def test_masks_of_several_entries_pass_through_the_adapters():
    shown = ParallelView(FromPettingZoo([Dials()]), "dials")
    _, infos = shown.reset(seed=0)
    assert [mask.tolist() for mask in infos["dial_0"]["action_mask"]] == [[0, 1, 1], [1, 0, 1, 0]]
    zoned = BridgingZone(shown)
    assert zoned.reset(seed=0)[0]["dial_0"]["action_mask"].tolist() == [0, 1, 1, 1, 0, 1, 0]
    parallel_api_test(ParallelView(FromPettingZoo([Echo(MIXED, spaces.MultiBinary(2))]), "echo"), 9)
