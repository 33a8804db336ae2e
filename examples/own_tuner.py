"""A hand-written Tuner searches the learning rate and the width, and ASHA stops poor trials.

python examples/own_tuner.py
"""

from pathlib import Path

import bridgezone


def main(overrides=("steps=320000",)):
    with bridgezone.ray_session():  # Before Ray is imported, so that it stays off the network.
        from ray import tune

        from bridgezone.rllib import ExperimentAlgorithm, algorithm_config

        config = algorithm_config("spread", overrides)
        config.training(lr=tune.grid_search([3e-3, 1e-6])).debugging(seed=tune.grid_search([0, 1]))
        config.vary({"model.hidden": tune.choice([[64, 64], [128, 128]])})
        steps = config.experiment["steps"]
        asha = tune.schedulers.ASHAScheduler(
            "timesteps_total", max_t=steps, grace_period=steps // 2
        )
        results = tune.Tuner(
            ExperimentAlgorithm,
            param_space=config,
            tune_config=tune.TuneConfig(
                metric="evaluation/return",
                mode="max",
                scheduler=asha,
                reuse_actors=True,
                max_concurrent_trials=2,
            ),
            run_config=tune.RunConfig(storage_path=str(Path("runs").absolute())),
        ).fit()
        best = results.get_best_result()
        print(f"Best: lr {best.config['lr']}, return {best.metrics['evaluation/return']:.1f}")
        return results


if __name__ == "__main__":
    main()
