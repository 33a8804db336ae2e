"""Every algorithm learns, through the real RLlib Algorithm."""

import numpy as np
import pytest
import torch

from bridgezone.errors import InputError
from tests.toy_tasks import experiment, train_to_the_end

pytestmark = pytest.mark.xdist_group("algorithms")

BEST = 4.0
ALGORITHMS = ["dqn", "ddqn", "vdn", "qmix", "ppo", "mappo", "ddpg", "td3", "sac"]


def final_return(algorithm):
    return train_to_the_end(algorithm).play(0, 100)["return"]


def learned_values(algorithm, actions=None):
    """The right role's value of its first observations, by whatever critic the family has."""
    team = algorithm.on_learner(lambda learner: learner.team)
    view = algorithm.env_runner.collector.env.observe()
    inputs, network = team.inputs(team.features(view)), team.networks["right"]
    with torch.no_grad():
        features = network.encoder(inputs)
        if hasattr(network, "critics"):
            actions = actions or {
                r: torch.zeros(inputs.steps, n, 1) for r, n in inputs.counts.items()
            }
            situation = network.situation(features, inputs, actions)
            return network.action_values(situation, actions["right"]).mean().item()
        return (
            (network.values(features, inputs) if hasattr(network, "critic") else network(inputs))
            .mean()
            .item()
        )


@pytest.mark.parametrize("name", ALGORITHMS)
def test_learns_its_own_secret(build_algorithm, name):
    assert final_return(build_algorithm(experiment("NameYourOwn", name))) > 0.9 * BEST


def test_ppo_learns_continuous_actions(build_algorithm):
    config = experiment("NameYourOwn", "ppo", continuous=True, steps=8_000)
    assert final_return(build_algorithm(config)) > 0.9 * BEST


@pytest.mark.parametrize("name", ["ddpg", "td3", "sac"])
def test_learns_with_a_central_critic(build_algorithm, name):
    algorithm = build_algorithm(experiment("NameYourOwn", name), {"algorithm.central_critic": True})
    assert final_return(algorithm) > 0.9 * BEST


@pytest.mark.parametrize(("central", "gap"), [(True, 1.0), (False, 0.0)])
def test_only_a_central_critic_credits_another_agents_action(build_algorithm, central, gap):
    config = experiment("PaidForTheLeadersMove", "ddpg")
    overrides = {"algorithm.central_critic": central, "algorithm.warmup": 1_000}
    algorithm = train_to_the_end(build_algorithm(config, overrides))
    high, low = (
        learned_values(
            algorithm, {"left": torch.full((20, 1, 1), x), "right": torch.zeros(20, 2, 1)}
        )
        for x in (0.5, -0.5)
    )
    assert high - low == pytest.approx(gap, abs=0.1)


@pytest.mark.parametrize(
    ("name", "share"),
    [
        ("ddqn", "raw"),
        ("ddqn", "graph"),
        ("ddqn", "both"),
        ("ppo", "graph"),
        ("sac", "graph"),
        ("mappo", "learned"),
        ("vdn", "learned"),
    ],
)
def test_the_zone_carries_a_secret(build_algorithm, name, share):
    config = experiment("NameTheLeaders", name, share, steps=6_000)
    # At the toys' usual rate, PPO settles on a wrong answer in about one seed of ten.
    overrides = {"algorithm.lr": 2e-3} if name == "ppo" else {}
    assert final_return(build_algorithm(config, overrides)) > 0.9 * BEST


def test_without_sharing_the_secret_is_kept(build_algorithm):
    algorithm = train_to_the_end(build_algorithm(experiment("NameTheLeaders", "ddqn")))
    by_role = algorithm.play(0, 500)["return_by_role"]
    assert by_role["left"] == BEST
    assert by_role["right"] == pytest.approx(BEST / 3, abs=0.15)


@pytest.mark.parametrize("name", ["ddqn", "ppo", "td3"])
@pytest.mark.parametrize(("ending", "value"), [("truncated", 2.0), ("terminated", 1.0)])
def test_a_time_limit_is_bootstrapped_and_a_termination_is_not(
    build_algorithm, name, ending, value
):
    """A reward of 1 with γ = 0.5, in episodes of one step."""
    algorithm = build_algorithm(experiment("AlwaysPaid", name, length=1, ending=ending))
    assert learned_values(train_to_the_end(algorithm)) == pytest.approx(value, abs=0.05)


@pytest.mark.parametrize("name", ["ddqn", "ppo"])
def test_no_illegal_action_is_taken(build_algorithm, name):
    assert final_return(build_algorithm(experiment("BestIsIllegal", name, steps=2_000))) == BEST


@pytest.mark.parametrize("name", ["dqn", "ddqn"])
def test_an_illegal_action_has_no_say_in_the_target(build_algorithm, name):
    algorithm = build_algorithm(experiment("BestIsIllegal", name, steps=400))
    learner = train_to_the_end(algorithm).on_learner(lambda learner: learner)
    batch = learner.draw(32, np.random.default_rng(0))
    before = learner.loss(batch, "left").item()
    for network in (learner.networks["left"], learner.targets["left"]):
        network.head.output.bias.data[0] += 100
    assert learner.loss(batch, "left").item() == before


@pytest.mark.parametrize(
    ("task", "message"),
    [("PaysNan", "right_1 a reward .* step 1 "), ("ShowsNan", "right_0 an observation .* step 3 ")],
)
def test_nan_is_refused_with_its_agent_and_step(build_algorithm, task, message):
    algorithm = build_algorithm(experiment(task, "ppo"))
    with pytest.raises(InputError, match=message):
        algorithm.train()
    with pytest.raises(InputError, match=message):
        algorithm.play(0, 3)


def test_an_infinite_metric_is_null(build_algorithm):
    assert build_algorithm(experiment("NeverArrives", "ppo")).play(0, 3)["time"] is None


def test_a_run_shorter_than_its_warmup_still_learns(build_algorithm):
    algorithm = build_algorithm(experiment("NameYourOwn", "dqn"), {"algorithm.warmup": 10**6})
    assert final_return(algorithm) > 0.9 * BEST


def test_long_waits_between_decisions_do_not_flush_the_replay(build_algorithm):
    config = experiment("SeldomActs", "dqn", length=100, steps=10_000)
    algorithm = build_algorithm(config, {"algorithm.buffer": 400, "algorithm.update_every": 500})
    assert (
        train_to_the_end(algorithm).on_learner(lambda learner: len(learner.replay)) == 10_000 / 50
    )


def test_ppo_takes_rounds_in_which_no_transition_ends(build_algorithm):
    algorithm = build_algorithm(experiment("SeldomActs", "ppo", length=100, steps=2_000))
    assert train_to_the_end(algorithm).env_steps == 2_000


def test_a_replay_buffer_that_cannot_fit_is_refused_with_its_size(build_algorithm):
    with pytest.raises(InputError, match=r"needs [\d,.]+ GB.*algorithm.buffer"):
        build_algorithm(experiment("AlwaysPaid", "dqn"), {"algorithm.buffer": 10**12}).train()
