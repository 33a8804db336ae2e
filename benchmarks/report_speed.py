"""Times `bridgezone report` on made-up runs, start-up included, with and without cached baselines.

Run it from the repository's root: python -m benchmarks.report_speed
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.made_up_runs import make_run

COMMAND = [sys.executable, "-c", "from bridgezone.platform.cli import main; main()", "report"]
RANDOM = np.random.default_rng(0)


def arms(folder: Path, count: int, seeds: int, preset: str = "speaker_listener") -> None:
    for arm in range(count):
        returns = RANDOM.normal(-8 - arm / 4, 0.5, seeds).tolist()
        lr = f"algorithm.lr={1e-3 * (arm + 1)}"
        make_run(folder / f"arm_{arm}", returns, lr, preset=preset, sent=50.0 * arm)


def job_array(folder: Path) -> None:
    for seed in range(100):
        make_run(folder / f"job_{seed}", {seed: RANDOM.normal(-8, 0.5)}, sent=50.0)


CASES = {
    "1 seed": lambda folder: arms(folder, 1, 1),
    "100 seeds: a job array": job_array,
    "100 seeds: 10 arms": lambda folder: arms(folder, 10, 10),
    "100 seeds: 5 USV/AUV arms": lambda folder: arms(folder, 5, 20, "usv_auv"),
    "1,000 seeds: 50 arms": lambda folder: arms(folder, 50, 20),
}


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(home: Path) -> str:
    cpu, wall = cpu_seconds(), time.perf_counter()
    subprocess.run(
        [*COMMAND, home / "runs", "--out", home / "report"],
        env=os.environ | {"BRIDGEZONE_CACHE": str(home / "cache")},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return f"{time.perf_counter() - wall:5.1f} s ({cpu_seconds() - cpu:4.1f} s of CPU)"


if __name__ == "__main__":
    for name, make in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            make(Path(folder) / "runs")
            print(f"{name:<28} first {timed(Path(folder))}   again {timed(Path(folder))}")
