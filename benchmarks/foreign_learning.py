"""Learning on two of PettingZoo's own envs, beside random play. The figures are in docs/envs.md.

    python benchmarks/foreign_learning.py [tictactoe] [pursuit] [--seeds N] [--out DIR]

Each is a preset. Seeds train one at a time, so that the CPU time of each, with its evaluations and
with Ray's own processes, can be told apart.
"""

import argparse
import statistics
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

import bridgezone
from bridgezone.envs.config import EnvConfig
from bridgezone.envs.registry import make_pettingzoo
from bridgezone.platform.loading import load_experiment

GAMES = 1000


@contextmanager
def cpu_clock():
    """Yields a function that gives the CPU seconds since, of this process and all below it."""
    me, used, stop = psutil.Process(), {}, threading.Event()

    def read():
        for process in [me, *me.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                used[process] = sum(process.cpu_times()[:2])
        return sum(used.values())

    def watch():
        while not stop.wait(1):
            read()

    before = read()
    threading.Thread(target=watch).start()
    try:
        yield lambda: read() - before
    finally:
        stop.set()


def trained(preset, seed, folder):
    with cpu_clock() as seconds:
        run = bridgezone.train(preset, seeds=[seed], out=folder, quiet=True)
        return run, seconds()


def against_random(policy, side, games):
    """Shares of wins and losses for the policy as player `side`, and its illegal moves."""
    env = policy.wrap(make_pettingzoo(EnvConfig(id="classic/tictactoe")))
    me, random = env.possible_agents[side], np.random.default_rng(side)
    results, illegal = [], 0
    for game in range(games):
        env.reset(seed=game)
        policy.reset()
        for agent in env.agent_iter():
            observation, reward, terminated, truncated, _ = env.last()
            legal = np.flatnonzero(observation["action_mask"])
            if terminated or truncated:
                results += [reward] if agent == me else []
                env.step(None)
                continue
            action = policy.act({me: observation})[me] if agent == me else random.choice(legal)
            illegal += action not in legal
            env.step(action)
    return np.mean(np.equal(results, 1)), np.mean(np.equal(results, -1)), illegal


def tictactoe(seeds, out):
    for seed in seeds:
        run, seconds = trained("tictactoe", seed, out / f"tictactoe_{seed}")
        policy = bridgezone.load_policy(run.path)
        wins, losses, illegal = zip(
            *(against_random(policy, side, GAMES) for side in (0, 1)), strict=True
        )
        print(
            f"tictactoe seed {seed}: wins {np.mean(wins):.1%} (moving first {wins[0]:.1%}, second "
            f"{wins[1]:.1%}), losses {np.mean(losses):.1%}, illegal moves {sum(illegal)}, "
            f"{seconds:.0f} CPU seconds",
            flush=True,
        )


def random_return(env, seed):
    env.reset(seed=seed)
    random, total = np.random.default_rng(seed), 0.0
    while env.agents:
        actions = {agent: random.integers(env.action_space(agent).n) for agent in env.agents}
        total += statistics.fmean(env.step(actions)[1].values())
    return total


def pursuit(seeds, out):
    experiment = load_experiment("pursuit")
    env = make_pettingzoo(experiment.env)
    returns = [random_return(env, seed) for seed in range(experiment.evaluation.episodes)]
    print(
        f"pursuit at random: {statistics.fmean(returns):.1f}, standard deviation "
        f"{statistics.stdev(returns):.1f}, best episode {max(returns):.1f}",
        flush=True,
    )
    for seed in seeds:
        run, seconds = trained("pursuit", seed, out / f"pursuit_{seed}")
        found = run.seeds[seed]["evaluation"]["return"]
        print(f"pursuit seed {seed}: {found:.1f}, {seconds:.0f} CPU seconds", flush=True)


def main():
    studies = {"tictactoe": tictactoe, "pursuit": pursuit}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(studies))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("runs/foreign_learning"))
    arguments = parser.parse_args()
    if unknown := set(arguments.studies) - set(studies):
        parser.error(f"unknown studies: {', '.join(sorted(unknown))}")
    for name in arguments.studies or studies:
        studies[name](range(arguments.seeds), arguments.out)


if __name__ == "__main__":
    main()
