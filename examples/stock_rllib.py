"""RLlib's own PPO trains our modules. The speaker is muted, so the hypergraph carries the goal.

python examples/stock_rllib.py
"""

import bridgezone


def main(iterations=40, overrides=()):
    with bridgezone.ray_session():  # Before Ray is imported, so that it stays off the network.
        from ray.rllib.algorithms.ppo import PPOConfig

        from bridgezone.rllib import Task

        config = Task("speaker_listener_muted", overrides).configure(PPOConfig())
        config.env_runners(num_env_runners=0, num_envs_per_env_runner=20).debugging(seed=0)
        config.training(lr=2e-3, gamma=0.85, lambda_=0.9, vf_clip_param=float("inf"), grad_clip=10)
        config.training(train_batch_size_per_learner=1000, minibatch_size=250, num_epochs=6)
        algorithm = config.build_algo()
        for _ in range(iterations):
            result = algorithm.train()
            print(
                f"{result['timesteps_total']} steps: return {result['env_runners']['return']:.1f}"
            )
        algorithm.stop()
        return result


if __name__ == "__main__":
    main()
