"""Seeds side by side against one after another, and the memory of a long run.

    python benchmarks/scaling.py seeds|memory [EXPERIMENT] [key=value …]

Run it on a quiet machine. Times are of whole commands, start-up and evaluation included.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bridgezone.platform.loading import load_experiment
from bridgezone.platform.ray_start import usable_cpus

PROGRAM = str(Path(sys.executable).with_name("bridgezone"))
SEEDS, LONGER = 4, 10
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def seconds(*arguments: str) -> float:
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        subprocess.run([PROGRAM, "train", *arguments, "--out", out], check=True, **QUIET)
        return time.perf_counter() - started


def seeds(*experiment: str) -> None:
    # Fills the autoencoder's and numba's caches, so that no side pays for them.
    seconds(*experiment, "steps=20000", "evaluation.episodes=1")
    together = seconds(*experiment, f"--seeds={SEEDS}")
    print(f"{SEEDS} seeds on {usable_cpus()} CPUs: {together:.1f} s", flush=True)
    # A seed that reserves every CPU runs alone. This side too starts Ray and a trial only once.
    in_turn = seconds(*experiment, f"resources.cpus={usable_cpus()}", f"--seeds={SEEDS}")
    print(f"One at a time, in one command: {in_turn:.1f} s, {in_turn / together:.2f}× as long")
    apart = sum(seconds(*experiment, f"--seed={seed}") for seed in range(SEEDS))
    print(f"One command for each seed: {apart:.1f} s, {apart / together:.2f}× as long")


def memory(*experiment: str) -> None:
    steps = LONGER * load_experiment(experiment[0], experiment[1:]).steps
    tenths: dict[int, list[float]] = {}
    with tempfile.TemporaryDirectory() as out:
        command = [PROGRAM, "train", *experiment, f"steps={steps}", "--out", out]
        process = psutil.Popen(command, **QUIET)
        while process.poll() is None:
            time.sleep(1)
            with suppress(psutil.Error, FileNotFoundError):
                entry = json.loads(Path(out, "summary.json").read_text())["seeds"]["0"]
                family = [process, *process.children(recursive=True)]
                used = sum(member.memory_full_info().pss for member in family) / 1e6
                if 0 < entry["env_steps"] < steps:
                    tenths.setdefault(LONGER * entry["env_steps"] // steps, []).append(used)
        assert process.returncode == 0
    print(f"MB of all processes (PSS), in each tenth of {steps:,} steps:")
    for tenth, used in tenths.items():
        print(f"  {tenth + 1:>2}: median {statistics.median(used):,.0f}, most {max(used):,.0f}")


if __name__ == "__main__":
    {"seeds": seeds, "memory": memory}[sys.argv[1]](*(sys.argv[2:] or ["speaker_listener"]))
