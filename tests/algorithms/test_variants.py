"""What central critics, mixers, memory and the other options can do that the plain forms cannot."""

import copy

import numpy as np
import pytest
import torch

from bridgezone.envs.config import ZoneConfig
from bridgezone.errors import InputError
from bridgezone.storage.checkpoints import Checkpoints
from tests.teams import untrained_blueprint
from tests.toy_tasks import Relay, experiment, train_to_the_end

pytestmark = pytest.mark.xdist_group("algorithms")

BEST = 4.0


def final_return(algorithm):
    return train_to_the_end(algorithm).play(0, 100)["return"]


@pytest.mark.parametrize(("name", "paid"), [("vdn", 7), ("qmix", 8)])
def test_qmix_solves_a_game_that_vdn_cannot_represent(build_algorithm, name, paid):
    overrides = {"algorithm.gamma": 0.99, "algorithm.epsilon_end": 1}
    assert final_return(build_algorithm(experiment("TwoStepGame", name), overrides)) == paid


@pytest.mark.parametrize("name", ["ppo", "mappo"])
def test_a_gru_solves_a_task_that_needs_memory(build_algorithm, name):
    config = experiment("Recall", name, steps=6_000)
    assert final_return(build_algorithm(config, {"algorithm.gru": 16})) > 0.95 * BEST


def test_without_a_gru_only_the_first_answer_is_known(build_algorithm):
    algorithm = build_algorithm(experiment("Recall", "ppo"))
    assert final_return(algorithm) == pytest.approx(1 + 3 / 3, abs=0.3)


def test_a_checkpoint_holds_the_memory(build_algorithm, tmp_path):
    config, gru = experiment("Recall", "mappo", steps=800, length=7), {"algorithm.gru": 8}
    first, second = build_algorithm(config, gru), build_algorithm(config, gru)
    first.train()
    Checkpoints(tmp_path).save(first.env_steps, first.get_arrays())
    second.set_arrays(Checkpoints(tmp_path).latest())
    np.testing.assert_equal(train_to_the_end(second).weights(), train_to_the_end(first).weights())


@pytest.mark.parametrize(
    ("name", "in_state", "knows"),
    [("ppo", False, False), ("mappo", False, True), ("mappo", True, True), ("ddpg", True, True)],
)
def test_a_central_critic_reads_the_others_and_the_state(build_algorithm, name, in_state, knows):
    config = experiment("PaidTheLeadersSecret", name, in_state=in_state, steps=3_000)
    central = {"algorithm.central_critic": True} if name == "ddpg" else {}
    algorithm = train_to_the_end(build_algorithm(config, central | {"algorithm.gamma": 0}))
    team = algorithm.on_learner(lambda learner: learner.team)
    env = algorithm.env_runner.collector.env
    inputs, network = team.inputs(team.features(env.observe())), team.networks["right"]
    with torch.no_grad():
        if name == "ddpg":
            actions = {role: torch.zeros(20, count, 1) for role, count in inputs.counts.items()}
            situation = network.situation(network.encoder(inputs), inputs, actions)
            values = network.action_values(situation, actions["right"])[0]
        else:
            values = network.values(network.features(inputs), inputs)
    error = np.abs(values.numpy() - env.secrets[:, :1]).mean()
    assert error < 0.1 if knows else error > 0.3


@pytest.mark.parametrize("name", ["ddqn", "qmix", "ppo"])
def test_multi_discrete_actions_with_masks(build_algorithm, name):
    assert final_return(build_algorithm(experiment("TwoAnswers", name))) > 0.95 * BEST


@pytest.mark.parametrize("name", ["ddqn", "ppo"])
def test_standardising_makes_any_units_learnable(build_algorithm, name):
    algorithm = build_algorithm(experiment("FarFromOne", name), {"model.standardise": True})
    assert final_return(algorithm) > 0.95 * BEST


def test_a_warm_start_plays_as_its_source_and_refuses_other_shapes(build_algorithm):
    config = experiment("NameYourOwn", "ddqn", steps=2_000)
    trained = train_to_the_end(build_algorithm(config))
    weights = trained.on_learner(lambda learner: learner.network_arrays())
    fresh = build_algorithm(config, seed=1)
    assert fresh.play(0, 20) != trained.play(0, 20)
    fresh.warm_start(weights)
    assert fresh.play(0, 20) == trained.play(0, 20)
    np.testing.assert_equal(fresh.get_arrays()["learner"]["targets"], weights)
    with pytest.raises(InputError, match=r"left's head.hidden.0.bias is \(32,\) in them"):
        build_algorithm(config, {"model.hidden": [8, 8]}).warm_start(weights)


def test_restoring_into_a_used_algorithm_repeats_what_followed(build_algorithm):
    config = experiment("Recall", "ddqn", steps=2_000)
    algorithm = build_algorithm(config, {"algorithm.buffer": 500})
    while algorithm.env_steps < 800:
        algorithm.train()
    saved = copy.deepcopy(algorithm.get_arrays())
    first = copy.deepcopy(train_to_the_end(algorithm).weights())
    algorithm.set_arrays(saved)
    np.testing.assert_equal(train_to_the_end(algorithm).weights(), first)


def test_a_body_may_have_frozen_layers_and_running_statistics(build_algorithm):
    config, body = experiment("FarFromOne", "ddqn"), {"model.body": "tests.teams:NormalisingBody"}
    algorithm = build_algorithm(config, body)
    before = algorithm.weights()["left"]["network.head.body.1.weight"].copy()
    assert final_return(algorithm) > 0.9 * BEST
    state = algorithm.get_arrays()["learner"]
    assert np.array_equal(state["networks"]["left"]["head.body.1.weight"], before)
    assert state["targets"]["left"]["head.body.0.running_mean"] == pytest.approx(5000, abs=1)


def test_vdn_values_a_relay_of_agents_that_wait_leave_and_join(build_algorithm):
    """The team of 3 slots is paid 3, 6 and 12 on its three steps, and γ is a half."""
    algorithm = train_to_the_end(build_algorithm(experiment("Relay", "vdn")))
    team, env = algorithm.on_learner(lambda learner: learner.team), Relay(1)
    view = env.reset([0])
    for playing, wanted in [([0, 1], 3 + 6 / 2 + 12 / 4), ([1], 6 + 12 / 2), ([1, 2], 12)]:
        inputs = team.inputs(team.features(view))
        values = torch.cat([network(inputs).mean(-1) for network in team.networks.values()], 1)
        assert values[0, playing].sum().item() == pytest.approx(wanted, abs=0.2)
        view = env.step({}).view


def test_opponents_are_mixed_apart():
    roles = Relay(1).roles
    apart = untrained_blueprint(roles, ZoneConfig(teams=[["left"], ["right"]]))
    assert apart.teammates("right") == ["right"]
    assert untrained_blueprint(roles, ZoneConfig()).teammates("right") == ["left", "right"]
    with pytest.raises(InputError, match="role right are not known to be on one team"):
        untrained_blueprint(roles, ZoneConfig(teams=[["left", "right_0"]])).teammates("right")
