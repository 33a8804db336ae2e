"""The benchmark presets' work, done in turn by us, stock RLlib, BenchMARL and JaxMARL.

    make peers
    python -m benchmarks.training_speed [PRESET ...] [key=value ...] [--repeats N]

Every run is a process of its own. Speeds are env steps over the wall time between two rounds' ends,
from the first update on, with no evaluation between. A peer tries each of its settings in the first
repeat, and keeps the fastest. An override changes the work for every side, but `resources` are
ours alone. Linux only.

The peers' transitions are counted as they learn, and ours follow from the settings. Stock PPO's
include a masked step for each episode. BenchMARL's tasks are VMAS's, which are not quite mpe2's.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from benchmarks.peak_memory import peak_memory
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import roles_of
from bridgezone.platform.ray_start import usable_cpus

ROOT = Path(__file__).parents[1]
PRESETS = ["bench_ppo", "bench_dqn", "bench_sac"]
SHARED = ("algorithm.", "rollout.envs=", "rollout.length=", "model.hidden=", "steps=", "resources.")
NAMES = {
    "ours": "bridgezone",
    "rllib": "Stock RLlib",
    "benchmarl": "BenchMARL",
    "jaxmarl": "IPPO on JaxMARL",
}
HEADER = """
| Preset | Side | Env steps a second | Range | Ours ÷ it | Transitions a step | First update, s \
| Peak PSS, MB |
|---|---|---|---|---|---|---|---|"""


class Result(NamedTuple):
    speed: float
    transitions: float
    """Agent transitions learned from, for each env step."""
    first_update: float
    """Seconds from the start of the process."""
    memory: int


def work_of(preset, overrides):
    experiment = load_experiment(preset, overrides)
    return {
        "preset": preset,
        "overrides": overrides,
        "steps": experiment.steps,
        "env": experiment.env.id,
        "agents": sum(len(role.agents) for role in roles_of(experiment)),
        "envs": experiment.rollout.envs,
        "length": experiment.rollout.length,
        "hidden": experiment.model.hidden,
        "algorithm": experiment.algorithm.model_dump(),
    }


def settings_to_try(work):
    """By side. JAX takes every core by itself."""
    cpus, on_policy = usable_cpus(), work["algorithm"]["name"] == "ppo"
    return {
        "ours": [{}],
        "rllib": [{"runners": count} for count in ((0, cpus) if on_policy else (0,))],
        "benchmarl": [{"threads": count} for count in sorted({1, cpus})],
        "jaxmarl": [{}] if on_policy else [],
    }


def run(python, side, work, setting):
    command = [python, "-m", f"benchmarks.sides.{side}", json.dumps(work | setting)]
    unlimited = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        started = time.time()
        process = subprocess.Popen(command, cwd=ROOT, env=unlimited, stdout=out, stderr=errors)
        # Reading the sizes takes CPU time, and stalls the process that is read.
        memory = peak_memory(process, every=3)["all processes"]
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{errors.read()}\n{NAMES[side]} failed on {work['preset']}.")
        speed, transitions, first_update, note = json.loads(out.readlines()[-1])
    print(
        f"{work['preset']} seed {work['seed']}, {label(side, setting)}: {speed:,.0f} a second",
        note,
        file=sys.stderr,
    )
    return Result(speed, transitions, first_update - started, memory)


def label(side, setting):
    return ", ".join([NAMES[side], *(f"{name} {value}" for name, value in setting.items())])


def compare(work, pythons, repeats):
    """Returns the table's rows."""
    settings = {side: tried for side, tried in settings_to_try(work).items() if side in pythons}
    results = defaultdict(list)
    for seed in range(repeats):
        for side in filter(settings.get, settings):
            runs = [(run(pythons[side], side, work | {"seed": seed}, s), s) for s in settings[side]]
            result, fastest = max(runs, key=lambda pair: pair[0].speed)
            settings[side] = [fastest]
            results[side].append(result)
    medians = {
        side: Result(*map(statistics.median, zip(*runs, strict=True)))
        for side, runs in results.items()
    }
    return [
        f"| `{work['preset']}` | {label(side, settings[side][0])} | {median.speed:,.0f} "
        f"| {min(results[side]).speed:,.0f} to {max(results[side]).speed:,.0f} "
        f"| {medians['ours'].speed / median.speed:.1f} | {median.transitions:.1f} "
        f"| {median.first_update:.1f} | {median.memory / 1e6:,.0f} |"
        for side, median in medians.items()
    ]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="PRESET | key=value")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=6, help="for which a peer is timed")
    peers = list(NAMES)[1:]
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers)
    for peer in ("benchmarl", "jaxmarl"):
        default = ROOT / ".peers" / "bin" / "python"
        parser.add_argument(f"--{peer}", type=Path, default=default, metavar="PYTHON")
    arguments = parser.parse_args()
    pythons = {
        side: Path(getattr(arguments, side, sys.executable)).absolute()
        for side in ("ours", *arguments.peers)
    }
    for side, python in pythons.items():
        if not python.exists():
            parser.error(f"There is no {python}. Run make peers, or leave {side} out of --peers.")
    overrides = [word for word in arguments.words if "=" in word]
    if kept := [word for word in overrides if not word.startswith(SHARED)]:
        parser.error(f"The peers would not get {kept[0]}.")
    presets = [word for word in arguments.words if "=" not in word] or PRESETS
    if not set(presets) <= set(PRESETS):
        parser.error(f"The presets are {', '.join(PRESETS)}.")
    works = [work_of(preset, overrides) | {"seconds": arguments.seconds} for preset in presets]
    rows = [row for work in works for row in compare(work, pythons, arguments.repeats)]
    print(HEADER, *rows, sep="\n")


if __name__ == "__main__":
    main()
