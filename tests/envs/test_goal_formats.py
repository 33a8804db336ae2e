import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

from bridgezone.envs.config import EnvConfig
from bridgezone.envs.mpe.goal_formats import COLOURS, SPEAKER
from bridgezone.envs.registry import make_pettingzoo
from bridgezone.errors import InputError

HELD_OUT = {"goal_as_text": {"held_out": True}}


def make(*wrappers, id="mpe/simple_speaker_listener_v4"):
    return make_pettingzoo(EnvConfig(id=id, wrappers=list(wrappers)))


def goals_and_sights(wrapper, episodes):
    env = make("mute", wrapper)
    for seed in range(episodes):
        seen = env.reset(seed=seed)[0][SPEAKER]
        assert seen in env.observation_space(SPEAKER)
        world = env.unwrapped.world
        yield world.landmarks.index(world.agents[0].goal_b), seen


def test_sentences_name_the_goal_and_held_out_ones_are_new():
    trained, held_out = (set(goals_and_sights(w, 300)) for w in ("goal_as_text", HELD_OUT))
    for goal, text in trained | held_out:
        assert [colour for colour in COLOURS if f" {colour} " in text] == [COLOURS[goal]]
    assert len(trained) > 140
    assert len(held_out) > 50
    assert not trained & held_out


def test_pictures_show_the_goal_and_all_differ():
    sights = list(goals_and_sights("goal_as_picture", 100))
    assert all(picture.mean((0, 1)).argmax() == goal for goal, picture in sights)
    assert len({picture.tobytes() for _, picture in sights}) == 100


@pytest.mark.parametrize("wrapper", ["goal_as_text", "goal_as_picture"])
def test_a_seed_gives_the_same_sight_and_leaves_the_world_alone(wrapper):
    env, plain = make("mute", wrapper), make("mute")
    parallel_api_test(env, num_cycles=30)
    first, again = env.reset(seed=3)[0], env.reset(seed=3)[0]
    assert np.array_equal(first[SPEAKER], again[SPEAKER])
    assert np.array_equal(first["listener_0"], plain.reset(seed=3)[0]["listener_0"])


def test_misuse_is_named():
    with pytest.raises(InputError, match="simple_speaker_listener_v4"):
        make("goal_as_text", id="mpe/simple_spread_v4")
    with pytest.raises(InputError, match="unchanged"):
        make("goal_as_text", "goal_as_picture")
    with pytest.raises(InputError, match="mute before"):
        make("goal_as_text", "mute")
