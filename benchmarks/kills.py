"""Kills training at random moments, resumes it, and compares the weights with an unbroken run's.

    python benchmarks/kills.py [KILLS] [SEED]

The kills are dealt to one run of each algorithm family, and each is followed by a resume. They hit
either the command alone or every one of its processes. One in five comes during start-up. The
others come a random time after a random step, with a checkpoint due in every round.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

PROGRAM = str(Path(sys.executable).with_name("bridgezone"))
STEPS, ROUND = 6_000, 100
COMMON = [
    *(f"steps={STEPS}", f"checkpoint_every={ROUND}", "rollout.envs=10", "rollout.length=10"),
    *("evaluation.episodes=2", "evaluation.progress_episodes=1", "model.hidden=[32,32]"),
]
OFF_POLICY = ["algorithm.warmup=200", "algorithm.buffer=1000", "algorithm.batch_size=32"]
GAE = ["gae.observations=500", "gae.epochs=2"]
FAMILIES = {
    "ddqn": ["speaker_listener", *COMMON, *OFF_POLICY, *GAE],
    "ppo": ["spread", *COMMON, "algorithm.minibatches=2"],
    "sac": ["usv_auv", *COMMON, *OFF_POLICY, "env.kwargs.max_cycles=45"],
}


def start(family: str, run: Path) -> psutil.Popen:
    resumable = (run / "run.json").exists()
    arguments = ["resume", run] if resumable else ["train", *FAMILIES[family], "--out", run]
    return psutil.Popen([PROGRAM, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def logged(run: Path) -> list[int]:
    metrics = run / "seed_0" / "metrics.jsonl"
    lines = metrics.read_text().split("\n")[:-1] if metrics.exists() else []
    return [json.loads(line)["env_steps"] for line in lines]


def saved(run: Path) -> int:
    return max((int(path.stem) for path in run.glob("seed_0/checkpoints/0*")), default=0)


def kill(process: psutil.Popen, *, alone: bool) -> None:
    family = process.children(recursive=True)
    process.kill()
    process.wait()
    # Ray's workers follow a dead command within seconds, and its agents within a minute.
    if alone:
        time.sleep(3)
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()


def break_repeatedly(family: str, run: Path, kills: int, chance: random.Random) -> None:
    """Each kill aims at a step in its own share of the run, so that the last is in time."""
    for number in range(kills):
        process, alone = start(family, run), chance.random() < 0.5
        if early := chance.random() < 0.2:
            time.sleep(chance.uniform(0, 8))
        else:
            goal = max(saved(run) + 1, 0.9 * STEPS * (number + chance.random()) / kills)
            while saved(run) < goal and process.poll() is None:
                time.sleep(0.01)
            time.sleep(chance.uniform(0, 0.1))
        if process.poll() is not None:
            raise SystemExit(f"{family}: the command ended with {process.returncode}, unkilled")
        kill(process, alone=alone)
        torn = any(run.glob("seed_0/checkpoints/.*"))
        print(
            f"{family}: killed {'the command' if alone else 'every process'}"
            f"{' in start-up' * early}{' while it wrote a checkpoint' * torn}, with a checkpoint "
            f"at {saved(run):,} and metrics to {max(logged(run), default=0):,}",
            flush=True,
        )


def main(kills: int = 20, seed: int = 0) -> None:
    chance, equal = random.Random(seed), []
    with tempfile.TemporaryDirectory() as scratch:
        for index, family in enumerate(FAMILIES):
            whole, broken = Path(scratch, family), Path(scratch, f"{family}_broken")
            assert start(family, whole).wait() == 0
            break_repeatedly(family, broken, len(range(index, kills, len(FAMILIES))), chance)
            assert start(family, broken).wait() == 0
            first, second = (run / "seed_0" / "policy.safetensors" for run in (whole, broken))
            weights, steps = (
                first.read_bytes() == second.read_bytes(),
                logged(whole) == logged(broken),
            )
            print(f"{family}: same weights: {weights}. Same steps logged: {steps}.", flush=True)
            equal += [weights, steps]
    sys.exit(not all(equal))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
