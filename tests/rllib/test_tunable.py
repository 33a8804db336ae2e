"""Our algorithms under RLlib's config methods. tests/test_examples.py has them under a Tuner."""

import pickle

import numpy as np
import pytest
from ray import tune
from ray.rllib.callbacks.callbacks import RLlibCallback

from bridgezone.errors import InputError
from bridgezone.rllib import ExperimentAlgorithm, algorithm_config
from tests.toy_tasks import experiment, train_to_the_end

pytestmark = [pytest.mark.xdist_group("algorithms"), pytest.mark.usefixtures("local_ray")]


def small(name="ppo", share="none"):
    return experiment("Recall", name, share, steps=1_000)


def same_weights(first, second):
    first, second = (each.weights()["right"] for each in (first, second))
    return all(np.array_equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("name", ["ppo", "ddqn", "sac"])
def test_it_trains_just_as_its_family_does(build_algorithm, name):
    config = algorithm_config(small(name)).training(lr=0.02, gamma=0.7, grad_clip=None)
    config.debugging(seed=3).vary({"model.hidden": np.array([8])})
    ours = train_to_the_end(ExperimentAlgorithm(config.to_dict()))
    changes = {"algorithm": {"lr": 0.02, "gamma": 0.7, "grad_clip": None}, "model.hidden": [8]}
    assert same_weights(ours, train_to_the_end(build_algorithm(small(name), changes, seed=3)))


def test_a_checkpoint_loses_nothing(tmp_path):
    config = algorithm_config(small("ddqn", "graph"))
    whole, second_half = config.build_algo(), config.build_algo()
    result = [whole.train() for _ in range(3)][-1]
    assert result["timesteps_total"] == 600
    second_half.restore(whole.save(str(tmp_path)))
    assert same_weights(train_to_the_end(whole), train_to_the_end(second_half))
    assert len(pickle.dumps(result)) < 20_000


def test_a_job_takes_its_autoencoder_to_other_processes():
    config = algorithm_config(small(share="graph"))
    config.validate()
    sent = pickle.loads(pickle.dumps(config.job))
    assert vars(sent)["_frozen"].report == config.job.load_autoencoder().report


def test_the_family_and_the_sharing_can_be_varied():
    config = algorithm_config(small(share="graph"))
    algorithm = config.vary({"algorithm.name": "vdn", "zone.share": "raw"}).build_algo()
    result = train_to_the_end(algorithm).train()
    assert result["done"]
    assert algorithm.on_learner(lambda learner: len(learner.replay)) == 1_000
    assert list(algorithm.env_runner.team.networks["left"].encoder.branches) == ["raw"]


class OnEpisodes(RLlibCallback):
    def on_episode_end(self, **kwargs):
        pass


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.training(num_epochs=9), "ignore RLlib's num_epochs"),
        (lambda c: c.training(train_batch_size_per_learner=9), "train_batch_size_per_learner"),
        (lambda c: c.environment("CartPole-v1"), "ignore RLlib's env"),
        (lambda c: c.evaluation(evaluation_interval=1), "evaluation_interval"),
        (lambda c: c.rl_module(model_config={"fcnet_hiddens": [4]}), "model_config"),
        (lambda c: c.multi_agent(policy_mapping_fn=print), "policy_mapping_fn"),
        (lambda c: c.update_from_dict({"learning_rate": 1}), "learning_rate"),
        (lambda c: c.callbacks(on_episode_end=print), "callbacks_on_episode_end"),
        (lambda c: c.callbacks(OnEpisodes), "OnEpisodes.on_episode_end would never be called"),
        (lambda c: c.training(lr=0.1).vary({"algorithm.lr": 0.2}), "one setting"),
        (lambda c: c.training(lr=-0.5), r"algorithm\.lr"),
        (lambda c: c.vary({"algorithm.learning_rate": 0.2}), "learning_rate"),
        (lambda c: c.vary({"algorithm.lr": tune.uniform(0, 1)}), r"needs a tune\.Tuner"),
        (lambda c: c.vary({"resources.learners": 2}), r"Use config\.learners"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        change(algorithm_config(small())).build_algo()


def test_a_family_refuses_a_learning_rate_beside_its_job(build_algorithm):
    config = build_algorithm(small()).config.copy(copy_frozen=False)
    with pytest.raises(InputError, match="ignore RLlib's lr"):
        config.training(lr=0.5).build_algo()
