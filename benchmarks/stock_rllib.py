"""The benchmark presets' work, by RLlib's own algorithms on mpe2. Import after starting Ray."""

import time

from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.sac import SACConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune.registry import register_env

from benchmarks.sides import Stopwatch
from bridgezone.envs.registry import make_pettingzoo
from bridgezone.platform.plan import roles_of


def configure(experiment, runners):
    settings, rollout, hidden = experiment.algorithm, experiment.rollout, experiment.model.hidden
    register_env("task", lambda _: ParallelPettingZooEnv(make_pettingzoo(experiment.env)))
    roles = roles_of(experiment)
    role_of = {agent: role.name for role in roles for agent in role.agents}
    largest = max(len(role.agents) for role in roles)
    if settings.name == "ppo":
        config = PPOConfig().training(
            lr=settings.lr,
            train_batch_size_per_learner=rollout.steps,
            num_epochs=settings.epochs,
            # It adds a masked step to each episode, for the last value. With a size that left
            # those out, it would make an extra update.
            minibatch_size=rollout.envs * (rollout.length + 1) * largest // settings.minibatches,
            use_kl_loss=False,
        )
    else:
        config = (
            DQNConfig().training(lr=settings.lr, dueling=False, double_q=False)
            if settings.name == "dqn"
            else SACConfig()
        )
        config.training(
            train_batch_size_per_learner=settings.batch_size,
            training_intensity=settings.batch_size / settings.update_every,
            num_steps_sampled_before_learning_starts=settings.warmup,
            replay_buffer_config={
                "type": "MultiAgentEpisodeReplayBuffer",
                "capacity": settings.buffer,
            },
        )
    # DQN's and SAC's modules end with a head of their own, which counts as the last hidden layer.
    body = len(hidden) if settings.name == "ppo" else -1
    model = DefaultModelConfig(
        fcnet_hiddens=hidden[:body],
        fcnet_activation="relu",
        head_fcnet_hiddens=hidden[body:],
        head_fcnet_activation="relu",
        vf_share_layers=False,
    )
    return (
        config.environment("task")
        .training(gamma=settings.gamma)
        .env_runners(
            num_env_runners=runners,
            num_envs_per_env_runner=rollout.envs // max(runners, 1),
            rollout_fragment_length=rollout.length,
        )
        .multi_agent(
            policies=[role.name for role in roles],
            policy_mapping_fn=lambda agent, *_, **__: role_of[agent],
        )
        .rl_module(model_config=model)
        .reporting(min_time_s_per_iteration=0, min_sample_timesteps_per_iteration=100)
        .debugging(log_sys_usage=False)
    )


def train(experiment, runners, watch):
    algorithm = configure(experiment, runners).build_algo()
    try:
        while True:
            result = algorithm.train()
            totals = result.get("learners", {}).get("__all_modules__", {})
            trained = totals.get("num_module_steps_trained_lifetime", 0)
            if watch.lap(result["num_env_steps_sampled_lifetime"], trained):
                return
    finally:
        algorithm.stop()


def measure(experiment, runners, seconds, clock=time.perf_counter):
    """Env steps a second once warm, and the agent transitions learned from for each env step."""
    watch = Stopwatch(seconds, clock)
    train(experiment, runners, watch)
    return watch.rates()
