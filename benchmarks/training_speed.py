"""Env steps a second of the benchmark presets, beside stock RLlib doing the same work.

    python benchmarks/training_speed.py [PRESET ...] [--repeats N]

Ours is the figure in summary.json, from a whole run on one core, less the warm-up steps before
learning starts. Stock RLlib is timed once warm, and for PPO with whichever is faster of no extra
runners and two.
"""

import argparse
import json
import logging
import statistics
import tempfile
from pathlib import Path
from unittest.mock import patch

import bridgezone
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import roles_of
from bridgezone.platform.ray_start import ray_session

STOCK_SECONDS = 12


def ours(preset, seed, folder):
    """Env steps a second, and the return."""
    run = bridgezone.train(preset, seeds=[seed], out=folder, quiet=True)
    warmup = getattr(load_experiment(preset).algorithm, "warmup", 0)
    steps, seconds, before = 0, 0.0, 0
    for line in map(json.loads, run.seed(seed).metrics.read_text().splitlines()):
        if before >= warmup:
            steps += line["env_steps"] - before
            seconds += (line["env_steps"] - before) / line["speed/steps_per_second"]
        before = line["env_steps"]
    return steps / seconds, run.seeds[seed]["evaluation"]["return"]


def transitions_per_step(experiment):
    settings = experiment.algorithm
    agents = sum(len(role.agents) for role in roles_of(experiment))
    if settings.name == "ppo":
        return agents * settings.epochs
    return agents * settings.batch_size / settings.update_every


def compare(preset, repeats, scratch):
    import stock_rllib

    experiment = load_experiment(preset)
    our_speeds, stock_speeds = [], []
    for seed in range(repeats):
        speed, final_return = ours(preset, seed, scratch / f"{preset}-{seed}")
        runners = (0, 2) if experiment.rollout.envs > 1 else (0,)
        stock, work = max(stock_rllib.measure(experiment, n, STOCK_SECONDS) for n in runners)
        our_speeds.append(speed)
        stock_speeds.append(stock)
        print(
            f"{preset} seed {seed}: ours {speed:,.0f} (return {final_return:.1f}), "
            f"stock {stock:,.1f}; transitions learned from for each env step: "
            f"ours {transitions_per_step(experiment):.1f}, stock {work:.1f}",
            flush=True,
        )
    speed, stock = statistics.median(our_speeds), statistics.median(stock_speeds)
    print(f"{preset} medians: ours {speed:,.0f}, stock {stock:,.1f}, ratio {speed / stock:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", default=["bench_ppo", "bench_dqn", "bench_sac"])
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with (
        ray_session(),
        tempfile.TemporaryDirectory() as scratch,
        # Keeps the folder that each stock Algorithm makes out of the user's home.
        patch("ray.tune.trainable.trainable.DEFAULT_STORAGE_PATH", scratch),
    ):
        for preset in arguments.presets:
            compare(preset, arguments.repeats, Path(scratch))


if __name__ == "__main__":
    main()
