"""Our modules, envs and callback under RLlib's own PPO and DQN."""

import numpy as np
import pytest
import torch
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.sac import SACConfig
from ray.rllib.core.rl_module import MultiRLModule
from ray.tune.registry import register_env

from bridgezone.envs import BridgingZone, usv_auv_v0
from bridgezone.errors import InputError
from bridgezone.rllib import Task, ZoneEnv
from tests.toy_tasks import experiment

pytestmark = pytest.mark.xdist_group("algorithms")

BEST = 4.0


def ppo(steps=200):
    """With a higher rate or no entropy, a policy may settle before it has tried every answer."""
    config = PPOConfig().training(lr=2e-3, entropy_coeff=0.1, gamma=0.0)
    config.training(num_epochs=6, minibatch_size=100)
    return common(config.training(train_batch_size_per_learner=steps, use_kl_loss=False))


def dqn(steps=40):
    config = DQNConfig().training(
        lr=5e-3,
        gamma=0.0,
        train_batch_size_per_learner=32,
        num_steps_sampled_before_learning_starts=40,
        training_intensity=12,
        target_network_update_freq=20,
        epsilon=1.0,
    )
    config.reporting(min_time_s_per_iteration=0, min_sample_timesteps_per_iteration=steps)
    return common(config.env_runners(rollout_fragment_length=4))


def common(config):
    config.env_runners(num_env_runners=0, num_envs_per_env_runner=5)
    return config.debugging(seed=0, log_sys_usage=False)


@pytest.fixture
def build(local_ray):
    built = []

    def build(task, config):
        built.append(task.configure(config).build_algo())
        return built[-1]

    yield build
    for algorithm in built:
        algorithm.stop()


def greedy_returns(algorithm, episodes=50):
    runner = algorithm.env_runner
    played = runner.sample(num_episodes=episodes, explore=False)
    return {
        agent: np.mean([each.agent_episodes[agent].get_return() for each in played])
        for agent in played[0].agent_ids
    }


def train(algorithm, iterations):
    return [algorithm.train() for _ in range(iterations)][-1]


@pytest.mark.parametrize(("config", "iterations"), [(ppo, 8), (dqn, 12)])
def test_the_hypergraph_carries_a_secret(build, config, iterations):
    """Without it, the right agents can score only a third of the best."""
    algorithm = build(Task(experiment("NameTheLeaders", "ppo", "graph")), config())
    train(algorithm, iterations)
    assert min(greedy_returns(algorithm).values()) > 0.9 * BEST


@pytest.mark.parametrize("config", [ppo, dqn])
def test_no_illegal_action_is_taken(build, config):
    """The toy asserts it, and RLlib's check of envs would fail it."""
    algorithm = build(Task(experiment("BestIsIllegal", "ppo", "raw")), config(100))
    train(algorithm, 2)
    assert min(greedy_returns(algorithm, 5).values()) == BEST


def test_ppo_takes_masked_multi_discrete_actions(build):
    result = build(Task(experiment("TwoAnswers", "ppo")), ppo(100)).train()
    assert 0 < result["env_runners"]["return"] < BEST


def test_standardising_works(build):
    algorithm = build(Task(experiment("FarFromOne", "ppo"), {"model.standardise": True}), ppo())
    train(algorithm, 4)
    assert min(greedy_returns(algorithm).values()) > 0.9 * BEST


def test_the_autoencoder_is_outside_the_state_and_the_target(build, tmp_path):
    algorithm = build(Task(experiment("NameTheLeaders", "ppo", "graph")), dqn())
    train(algorithm, 2)
    learned = algorithm.learner_group._learner.module["right"]
    frozen = {id(p) for p in learned.features.autoencoder._model.parameters()}
    assert not frozen & {id(p) for p in learned.parameters()}
    assert {name.partition(".")[0] for name in learned.state_dict()} == {"network", "target"}
    assert not any(name.startswith("target") for name in learned.get_state(inference_only=True))

    algorithm.env_runner.module.save_to_path(tmp_path)
    seen, _ = algorithm.env_runner.env.envs[0].unwrapped.reset(seed=0)
    batch = {"obs": {key: value[None] for key, value in seen["right_0"].items()}}
    restored = MultiRLModule.from_checkpoint(tmp_path)["right"]
    assert torch.equal(*(m.compute_q_values(batch)["qf_preds"] for m in (learned, restored)))


def test_the_mission_in_a_hand_made_zone_with_a_remote_runner(local_ray):
    overrides = {"env.kwargs.max_cycles": 10, "zone.share": "graph"}
    task = Task("usv_auv", overrides | {"gae": {"observations": 200, "epochs": 1}})
    kwargs, radius = task.experiment.env.kwargs, task.experiment.zone.radius
    register_env(
        "mission", lambda _: ZoneEnv(BridgingZone(usv_auv_v0.parallel_env(**kwargs), radius=radius))
    )
    config = task.configure(ppo(100)).environment("mission").env_runners(num_env_runners=1)
    algorithm = config.build_algo()
    try:
        result = algorithm.train()
    finally:
        algorithm.stop()
    measured, agents = result["env_runners"], sum(len(role.agents) for role in task.roles)
    assert measured["return"] == pytest.approx(measured["episode_return_mean"] / agents)
    assert measured["visits"] >= 0
    assert 1 <= measured["zone/size"] <= agents
    assert result["timesteps_total"] == 100
    assert np.isfinite(result["learners"]["auv"]["total_loss"])


@pytest.mark.parametrize("config", [ppo, dqn])
def test_a_turn_based_game(build, config):
    task = Task("basic", {"env.id": "classic/tictactoe_v3"})
    measured = train(build(task, config(100)), 1)["env_runners"]
    # An illegal move would cost its player 1 and pay the other nothing.
    assert measured["return"] == 0
    assert measured["agent_episode_returns_mean"]["player_1"] != 0
    assert 5 <= measured["episode_len_min"] <= measured["episode_len_max"] <= 9


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"algorithm.gru": 8}, "cannot train a GRU"),
        ({"algorithm.name": "mappo"}, "cannot train a central critic"),
        ({"algorithm.name": "qmix"}, "cannot train a mixer"),
        ({"algorithm.lr": 0.1}, "override of algorithm would be ignored"),
        (["steps=5000"], "override of steps would be ignored"),
    ],
)
def test_what_cannot_work_is_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        Task(experiment("NameYourOwn", "ppo"), overrides)


def test_heads_that_do_not_exist_are_refused(local_ray):
    task = Task(experiment("NameYourOwn", "ppo"))
    with pytest.raises(InputError, match="not SACConfig"):
        task.configure(SACConfig())
    with pytest.raises(InputError, match="dueling=False"):
        task.configure(dqn()).training(dueling=True).build_algo()
    with pytest.raises(InputError, match="needs Discrete actions"):
        Task(experiment("NameYourOwn", "sac")).configure(dqn())
