"""Several learners, and a learner's device."""

import numpy as np
import pytest
import torch

from bridgezone.algorithms.replay import Replay
from tests.toy_tasks import experiment, train_to_the_end

pytestmark = pytest.mark.xdist_group("algorithms")

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

# Odd sizes, so that the two shares are unequal.
CASES = {
    "mappo": {"algorithm.gru": 8, "algorithm.gru_steps": 4, "model.standardise": True},
    "qmix": {"algorithm.batch_size": 33},
    "sac": {"algorithm.batch_size": 33, "algorithm.central_critic": True},
}


def flat(tree):
    if isinstance(tree, dict):
        return np.concatenate([flat(tree[key]) for key in sorted(tree)])
    return np.ravel(tree)


@pytest.mark.parametrize("name", CASES)
def test_two_learners_make_the_update_of_one(build_algorithm, name):
    config = experiment("NameTheLeaders", name, "raw", steps=400)
    one, two = (build_algorithm(config, CASES[name], learners=count) for count in (0, 2))
    before, rollout = flat(one.weights()), one.env_runner.sample(exploration=1.0).rollout
    measures = [each.on_learners(lambda learner: learner.learn(rollout, 1)) for each in (one, two)]
    states = two.learner_group.foreach_learner(lambda learner: learner.network_arrays())
    first, second = (flat(state.get()) for state in states)
    alone = flat(one.on_learner(lambda learner: learner.network_arrays()))

    assert np.array_equal(first, second)
    assert np.abs(flat(one.weights()) - before).mean() > 1e-3
    assert np.abs(first - alone).mean() < 1e-6
    assert measures[1] == pytest.approx(measures[0], rel=1e-4, abs=1e-6)
    assert train_to_the_end(two).env_steps == 400


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_a_replay_on_a_device_holds_the_same(build_algorithm, device):
    runner = build_algorithm(experiment("NameYourOwn", "dqn", "raw")).env_runner
    host, there, restored = (Replay(300, 10, d) for d in (None, *[torch.device(device)] * 2))
    for _ in range(2):
        rollout = runner.sample(exploration=1.0).rollout
        host.add(rollout)
        there.add(rollout)
    restored.set_state(there.get_state())
    wanted, got = (each.sample(50, np.random.default_rng(0)) for each in (host, restored))

    assert got.now["observations/left"].device.type == got.rewards.device.type == device
    torch.testing.assert_close(*(as_tensors(x._asdict()) for x in (got, wanted)), rtol=0, atol=0)


def as_tensors(tree):
    if isinstance(tree, dict):
        return {key: as_tensors(value) for key, value in tree.items()}
    return torch.as_tensor(tree).cpu()


@needs_cuda
@pytest.mark.parametrize(
    ("name", "share"), [("mappo", "graph"), ("qmix", "learned"), ("ddqn", "graph"), ("sac", "raw")]
)
def test_learns_on_a_gpu(build_algorithm, name, share):
    algorithm = build_algorithm(experiment("NameTheLeaders", name, share, steps=6_000), gpus=0.5)
    assert algorithm.on_learner(lambda learner: learner.device.type) == "cuda"
    assert train_to_the_end(algorithm).play(0, 100)["return"] > 3.6
