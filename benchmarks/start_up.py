"""What the training commands cost apart from learning, in seconds of wall time with warm caches.

    python benchmarks/start_up.py [commands] [checkpoints]

Each command is the median of three, on a `speaker_listener` of one round and one episode.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from bridgezone.storage.checkpoints import Checkpoints

PROGRAM = Path(sys.executable).with_name("bridgezone")
ROUND = 250
TINY = {
    "extends": "speaker_listener",
    "steps": ROUND,
    "evaluation": {"episodes": 1, "progress_episodes": 1},
}
TWO_CONFIGS = {"grid": {"algorithm.lr": [1e-3, 2e-3]}, "seeds": 1, "confirm": 0}
COMMANDS = {
    "`--help`": "--help",
    "`list`": "list",
    "`check`": "check tiny.json",
    "`pretrain`, cached": "pretrain tiny.json",
    "`train`": "train tiny.json --out run{repeat}",
    "`resume`": f"resume run{{repeat}} steps={2 * ROUND}",
    "`sweep` of two seeds": "sweep sweep.json",
}


def seconds(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def commands(folder):
    def run(words):
        subprocess.run([PROGRAM, *words.split()], cwd=folder, check=True, capture_output=True)

    (folder / "tiny.json").write_text(json.dumps(TINY))
    (folder / "sweep.json").write_text(json.dumps(TINY | {"sweep": TWO_CONFIGS}))
    for name, words in COMMANDS.items():
        times = [seconds(partial(run, words.format(repeat=repeat))) for repeat in range(3)]
        print(f"| {name} | {statistics.median(times):.2f} |", flush=True)


def checkpoints(folder):
    from benchmarks.wide_jobs import Trainer

    for steps in (100_000, 1_000_000):
        settings = {"algorithm.name": "ddqn", "algorithm.buffer": steps, "zone.share": "graph"}
        settings |= {"env.id": "mpe/simple_speaker_listener_v4"}
        trainer = Trainer(settings | {"rollout.envs": 256, "rollout.length": 25})
        trainer.sample()
        learner, saved = trainer.learner, Checkpoints(folder)
        while learner.replay.steps.added < steps:
            learner.replay.add(trainer.rollout)
        write = seconds(partial(saved.save, steps, learner.get_arrays()))
        read = seconds(lambda: learner.set_arrays(saved.latest()))  # noqa: B023
        name = f"A checkpoint with a replay of {steps:,} steps"
        size = saved.path(steps).stat().st_size / 1e6
        print(f"| {name}, {size:,.0f} MB | {write:.2f} to write, {read:.2f} to read |", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("commands", "checkpoints"):
        with tempfile.TemporaryDirectory() as scratch:
            {"commands": commands, "checkpoints": checkpoints}[part](Path(scratch))
