import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test, render_test
from pettingzoo.utils import parallel_to_aec

from bridgezone.envs.mpe.reference import Reference
from bridgezone.envs.mpe.speaker_listener import SpeakerListener
from bridgezone.envs.mpe.spread import Spread
from bridgezone.envs.to_parallel import ParallelView
from bridgezone.errors import InputError
from tests.toy_envs import Fleet


def sample(env):
    return {agent: env.action_space(agent).sample() for agent in env.agents}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("batched", [SpeakerListener, Reference, Spread, Fleet])
def test_pettingzoo_api_and_seeds(batched):
    parallel_api_test(ParallelView(batched(1), "test"))
    parallel_seed_test(lambda: ParallelView(batched(1), "test"))


@pytest.mark.parametrize("batched", [SpeakerListener, Reference, Spread])
def test_pettingzoo_render(batched):
    render_test(lambda render_mode: parallel_to_aec(ParallelView(batched(1), "test", render_mode)))


def test_an_unseeded_reset_goes_on_with_the_stream():
    def starts(*seeds):
        env = ParallelView(Spread(1), "test")
        assert env.state_space.shape == (54,)
        return [tuple(env.reset(seed=seed)[0]["agent_0"]) for seed in seeds]

    first, second, again = starts(5, None, 5)
    assert first == again != second
    assert starts(5, None) == [first, second]
    assert starts(None) != starts(None)


def test_agents_end_and_join_and_the_last_infos_hold_metrics():
    env = ParallelView(Fleet(1, divers=2), "test")
    env.reset(seed=0)
    history = []
    while env.agents:
        _, _, terminations, truncations, infos = env.step(sample(env))
        history.append(([a for a in terminations if terminations[a]], env.agents))
        assert all(("metrics" in info) == (not env.agents) for info in infos.values())
    assert history[1:3] == [(["diver_0"], ["boat_0"]), ([], ["boat_0", "diver_1"])]
    assert truncations == {"boat_0": True, "diver_1": True}
    assert infos["boat_0"] == {"metrics": {"catch": env.batched.noise.sum()}}
    assert infos["diver_1"]["action_mask"].sum() == 2
    with pytest.raises(InputError, match="reset"):
        env.step({})


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ({"boat_0": [0, 0]}, "no action for diver_0"),
        ({"boat_0": 0.5, "diver_0": 0}, "action of boat_0"),
        ({"boat_0": [0, 0], "diver_0": np.nan}, "action of diver_0"),
        ({"boat0": [0, 0], "diver_0": 0}, "Did you mean boat_0"),
    ],
)
def test_bad_actions_are_refused(actions, message):
    env = ParallelView(Fleet(1, divers=2), "test")
    env.reset(seed=0)
    with pytest.raises(InputError, match=message):
        env.step(actions)


def test_bad_arguments_are_refused():
    with pytest.raises(InputError, match="one copy"):
        ParallelView(Fleet(2), "test")
    with pytest.raises(InputError, match="rgb_array"):
        ParallelView(Fleet(1), "test", "rgb")
