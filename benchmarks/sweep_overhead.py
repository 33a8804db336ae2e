"""What a sweep costs beyond training, and whether its memory grows.

    python benchmarks/sweep_overhead.py [key=value ...]

A search of 100 tiny trials, one at a time, through the command line. Each reports 50 times and
writes 5 checkpoints, as a long one does. A trial's overhead is the time from the end of the last
trial to its own end, less its sampling and learning. So it includes choosing the config, making the
run folder, building the Algorithm, and six evaluations of one episode.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil

from bridgezone.platform.ray_start import usable_cpus
from bridgezone.storage.sweep_folder import Sweep

SEARCH = {
    "steps": 1_000,
    "env": {"id": "mpe/simple_speaker_listener_v4"},
    "zone": {"share": "none"},
    "algorithm": {"name": "ppo", "epochs": 1, "minibatches": 1},
    "rollout": {"envs": 10, "length": 2},
    "evaluation": {"episodes": 1, "progress_episodes": 1},
    "resources": {"cpus": usable_cpus()},
    "sweep": {
        "seeds": 1,
        "confirm": 0,
        "trials": 100,
        "search": {
            "algorithm.lr": {"low": 1e-4, "high": 1e-2, "log": True},
            "algorithm.gamma": {"low": 0.7, "high": 0.99},
        },
    },
}


def usage(driver):
    """Resident megabytes, and the CPU seconds of all processes."""
    now = {"driver": 0.0, "trial": 0.0, "all": 0.0, "cpu": 0.0}
    for process in [driver, *driver.children(recursive=True)]:
        with suppress(psutil.Error):
            size = process.memory_info().rss / 1e6
            now["all"] += size
            now["cpu"] += sum(process.cpu_times()[:2])
            if process is driver:
                now["driver"] = size
            elif "SeedTrial" in " ".join(process.cmdline()):
                now["trial"] += size
    return now


def watch(driver, out):
    """The usage when each tenth config is begun."""
    usages, number = {}, 9
    while driver.poll() is None:
        if (out / f"config-{number:03d}").exists():
            usages[number + 1] = usage(driver)
            number += 10
        time.sleep(0.02)
    return usages


def main():
    with tempfile.TemporaryDirectory() as scratch:
        config, out = Path(scratch, "search.json"), Path(scratch, "out")
        config.write_text(json.dumps(SEARCH))
        command = [Path(sys.executable).with_name("bridgezone"), "sweep", config, *sys.argv[1:]]
        started = time.perf_counter()
        with psutil.Popen([*command, "--out", out], stdout=subprocess.DEVNULL) as driver:
            usages = watch(driver, out)
        seconds = time.perf_counter() - started
        if driver.returncode:
            sys.exit(driver.returncode)
        sweep = Sweep.open(out)
        runs = [sweep.run(config.name) for config in sweep.configs]
        ends = [run.seed(0).policy.stat().st_mtime for run in runs]
        training = [run.seeds[0]["env_steps"] / run.seeds[0]["steps_per_second"] for run in runs]

    gaps = [end - last for last, end in pairwise(ends)]
    overheads = [gap - trained for gap, trained in zip(gaps, training[1:], strict=True)]
    print(f"{len(runs)} trials in {seconds:.1f} s, of which {sum(training):.1f} s trained")
    print(f"Overhead of a trial: {statistics.fmean(overheads):.3f} s, at most {max(overheads):.3f}")
    print(f"With starting and stopping Ray: {(seconds - sum(training)) / len(runs):.3f} s")
    print("| Trial | Driver, MB | Trial's process, MB | All processes, MB | CPU seconds so far |")
    for number, now in usages.items():
        print(f"| {number} | " + " | ".join(f"{value:,.1f}" for value in now.values()) + " |")


if __name__ == "__main__":
    main()
