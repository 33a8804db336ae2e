"""What training on a foreign env costs, beside the env and the networks alone, and stock RLlib.

    python benchmarks/foreign_env.py [ENV_ID ...] [--seconds S] [--repeats N] [--stock-runners N]

All of them do the work of the preset basic, on envs with Discrete actions. The env alone is
PettingZoo's parallel env with random actions. The networks alone are plain torch MLPs that make
the same forward passes and Adam steps, with a squared error for a loss. Times are this process's
CPU time or, with --stock-runners, wall time, which needs a quiet machine.
"""

import argparse
import logging
import statistics
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

import numpy as np
import torch
from torch import nn

from bridgezone.envs.registry import make_pettingzoo
from bridgezone.platform.jobs import job_of
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import make_plan
from bridgezone.platform.ray_start import ray_session

BESIDE_STOCK = "mpe/simple_tag_v4"


def per_step(work, seconds, clock):
    """Microseconds for each env step, once warm. `work` returns how many it made."""
    work()
    steps, started = 0, clock()
    while clock() - started < seconds:
        steps += work()
    return (clock() - started) / steps * 1e6


def env_alone(plan):
    env, random = make_pettingzoo(plan.experiment.env), np.random.default_rng(0)
    counts = {agent: env.action_space(agent).n for agent in env.possible_agents}
    choices = {agent: random.integers(count, size=100).tolist() for agent, count in counts.items()}
    env.reset(seed=0)

    def work():
        for step in range(100):
            env.step({agent: choices[agent][step] for agent in env.agents})
            if not env.agents:
                env.reset()
        return 100

    return work


def mlp(*widths):
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def networks_alone(plan):
    experiment, parts = plan.experiment, []
    rollout, ppo, hidden = experiment.rollout, experiment.algorithm, experiment.model.hidden
    for role in plan.roles:
        actor, critic = (mlp(role.channels, *hidden, n) for n in (role.action_space.n, 1))
        optimiser = torch.optim.Adam([*actor.parameters(), *critic.parameters()], fused=True)
        seen = torch.randn(rollout.steps * len(role.agents), role.channels)
        parts.append((actor, critic, optimiser, seen))

    def work():
        for actor, critic, optimiser, seen in parts:
            with torch.no_grad():
                for step in seen.chunk(rollout.length):
                    actor(step)
                critic(seen)
            for batch in seen.chunk(ppo.minibatches) * ppo.epochs:
                optimiser.zero_grad()
                (actor(batch).square().mean() + critic(batch).square().mean()).backward()
                optimiser.step()
        return rollout.steps

    return work


def training(plan, seconds, clock):
    job = job_of(plan.experiment, plan.roles, plan.state_size, Path())
    config = resolve_name(job.algorithm.algorithm_class).get_default_config()
    algorithm = config.for_job(job).build_algo()

    def work():
        before = algorithm.env_steps
        algorithm.train()
        return algorithm.env_steps - before

    try:
        return per_step(work, seconds, clock)
    finally:
        algorithm.stop()


def compare(id, arguments):
    import stock_rllib

    seconds, runners = arguments.seconds, arguments.stock_runners
    clock = time.perf_counter if runners else time.process_time
    # No evaluation falls within the time.
    plan = make_plan(load_experiment("basic", {"env.id": id, "evaluate_every": 100_000}))
    rows = []
    for _ in range(arguments.repeats):
        row = {
            "env": per_step(env_alone(plan), seconds, clock),
            "networks": per_step(networks_alone(plan), seconds / 4, clock),
            "training": training(plan, seconds, clock),
        }
        if plan.experiment.env.id == BESIDE_STOCK:
            speeds = [stock_rllib.measure(plan.experiment, n, seconds, clock) for n in {0, runners}]
            row["stock RLlib"] = 1e6 / max(speeds)[0]
        rows.append(row)
        print(f"{id}, µs a step: " + ", ".join(f"{k} {v:,.0f}" for k, v in row.items()), flush=True)
    median = {name: statistics.median(row[name] for row in rows) for name in rows[0]}
    overhead = median["training"] / (median["env"] + median["networks"])
    print(f"{id}: training takes {overhead:.2f} times the env and the networks alone")
    if "stock RLlib" in median:
        print(f"{id}: {median['stock RLlib'] / median['training']:.1f} times as fast as stock")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("envs", nargs="*", default=[BESIDE_STOCK, "sisl/pursuit"])
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--stock-runners", type=int, default=0)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    with (
        ray_session(),
        tempfile.TemporaryDirectory() as scratch,
        # Keeps the folder that each Algorithm makes out of the user's home.
        patch("ray.tune.trainable.trainable.DEFAULT_STORAGE_PATH", scratch),
    ):
        for id in arguments.envs:
            compare(id, arguments)


if __name__ == "__main__":
    main()
