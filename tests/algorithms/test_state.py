"""Seeds, streams, remote runners, and going on from a checkpoint."""

import numpy as np
import pytest

from bridgezone.algorithms import seeds
from bridgezone.storage.checkpoints import Checkpoints
from tests.toy_tasks import experiment, train_to_the_end

pytestmark = pytest.mark.xdist_group("algorithms")

SMALL = {"steps": 600, "rollout.envs": 4, "rollout.length": 15, "evaluation.progress_episodes": 1}
SMALL_GAE = {"gae.observations": 400, "gae.epochs": 2}
OFF_POLICY = {"algorithm.warmup": 100, "algorithm.buffer": 200, "algorithm.batch_size": 16}
CASES = {
    "ddqn": ("speaker_listener", SMALL | SMALL_GAE | OFF_POLICY | {"model.dropout": 0.1}),
    "ppo": ("spread", SMALL),
    "sac": ("usv_auv_bridged", SMALL | SMALL_GAE | OFF_POLICY | {"env.kwargs.max_cycles": 40}),
}


def flat_weights(algorithm):
    return np.concatenate(
        [np.ravel(x) for role in algorithm.weights().values() for x in role.values()]
    )


@pytest.mark.parametrize("family", CASES)
def test_a_checkpoint_goes_on_to_the_same_weights(build_algorithm, tmp_path, family):
    """Saved mid-episode, with the replay buffer wrapped around."""
    unbroken = train_to_the_end(build_algorithm(*CASES[family]))
    first = build_algorithm(*CASES[family])
    while first.env_steps < 360:
        first.train()
    checkpoints = Checkpoints(tmp_path / "checkpoints")
    checkpoints.save(first.env_steps, first.get_arrays())
    second = build_algorithm(*CASES[family])
    second.set_arrays(checkpoints.latest())

    assert not np.array_equal(flat_weights(second), flat_weights(unbroken))
    assert np.array_equal(flat_weights(train_to_the_end(second)), flat_weights(unbroken))


def test_seeds_differ(build_algorithm):
    first, second = (train_to_the_end(build_algorithm(*CASES["ppo"], seed=seed)) for seed in (0, 1))
    assert not np.allclose(flat_weights(first), flat_weights(second))


def test_seeds_runners_and_envs_have_distinct_streams_that_evaluation_never_uses():
    used = [
        s for seed in range(3) for runner in (1, 2) for s in seeds.env_seeds(seed, 0, runner, 2)
    ]
    assert len(set(used)) == 12
    assert min(used) > 2 * seeds.PROGRESS_EVALUATION
    draws = {
        seeds.stream(seed, purpose, round_index, runner).integers(2**63)
        for seed in range(3)
        for purpose in seeds.Purpose
        for round_index in range(3)
        for runner in range(3)
    }
    assert len(draws) == 3**4


def test_remote_runners_learn_from_distinct_streams(build_algorithm):
    algorithm = build_algorithm(experiment("NameYourOwn", "ppo"), {"rollout.runners": 2})
    assert train_to_the_end(algorithm).play(0, 100)["return"] > 3.6

    copies = algorithm.env_runner_group.foreach_env_runner(
        lambda runner: [stream.random() for stream in runner.collector.env.streams],
        local_env_runner=False,
    )
    assert [len(each) for each in copies] == [10, 10]
    assert len(set(np.concatenate(copies))) == 20


def test_an_error_in_a_remote_runner_is_shown(build_algorithm):
    algorithm = build_algorithm(experiment("PaysNan", "ppo"), {"rollout.runners": 1})
    with pytest.raises(Exception, match="gave right_1 a reward"):
        algorithm.train()


def test_the_autoencoder_never_changes_and_stays_out_of_the_weights(build_algorithm):
    algorithm = build_algorithm(*CASES["ddqn"])
    teams = [algorithm.env_runner.team, algorithm.on_learner(lambda learner: learner.team)]
    observations = np.random.default_rng(0).normal(size=(50, 11)).astype(np.float32)
    before = teams[0].features.autoencoder.encode("listener", observations)
    weights = flat_weights(algorithm)

    train_to_the_end(algorithm)

    assert not np.array_equal(weights, flat_weights(algorithm))
    for team in teams:
        assert np.array_equal(team.features.autoencoder.encode("listener", observations), before)
    parts = {name.split(".")[1] for role in algorithm.weights().values() for name in role}
    assert parts == {"encoder", "head"}
