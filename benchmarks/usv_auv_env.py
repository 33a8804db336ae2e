"""Env steps per second of CPU time, with USBL fixes and no learning.

python benchmarks/usv_auv_env.py [--copies N]
"""

import argparse
import time

import numpy as np

from bridgezone.envs import usv_auv_v0
from bridgezone.envs.usv_auv import ScriptedPilot, UsvAuvEnv

CASES = {
    "planned": {"usv_control": "planned"},
    "planned by log det": {"usv_control": "planned", "objective": "logdet"},
    "learned": {},
    "learned, 4 AUVs, lossy links": {"auvs": 4, "links": {"usv_auv": 0.7, "auv_auv": 0.5}},
}


def batched(copies: int, **kwargs: object) -> float:
    """Over one whole episode with its restart, and including the scripted pilot's time."""
    env = UsvAuvEnv(copies, **kwargs)
    pilot = ScriptedPilot(env.config, 1.7)
    view = env.step(pilot.act(env.reset(range(copies)).observations)).view  # Compiles.
    start = time.process_time()
    for _ in range(env.config.max_cycles):
        view = env.step(pilot.act(view.observations)).view
    return copies * env.config.max_cycles / (time.process_time() - start)


def pettingzoo(steps: int = 10_000, **kwargs: object) -> float:
    """With random actions."""
    env = usv_auv_v0.parallel_env(**kwargs)
    env.reset(seed=0)
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, len(env.agents), 2)).astype("f4")
    start = time.process_time()
    for action in actions:
        env.step(dict(zip(env.agents, action, strict=True)))
        if not env.agents:
            env.reset()
    return steps / (time.process_time() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=256)
    copies = parser.parse_args().copies
    print(f"| USV | {copies} copies | One PettingZoo env |\n|---|---|---|")
    for label, kwargs in CASES.items():
        print(f"| {label} | {batched(copies, **kwargs):,.0f} | {pettingzoo(**kwargs):,.0f} |")


if __name__ == "__main__":
    main()
