"""Trains and evaluates the stock envs from the command line, for a few steps each.

    python benchmarks/every_env.py [ENV_ID ...] [--out DIR]

It shows that they run, not that they learn. Envs with simultaneous moves run with and without the
graph. The commands go through the command line's own parser, in one process and on one Ray.
"""

import argparse
import json
import math
import sys
import tempfile
import time
from pathlib import Path

from typer.testing import CliRunner

from bridgezone.envs.registry import known_ids
from bridgezone.platform.cli import app
from bridgezone.platform.ray_start import ray_session

SHORT = ["env.kwargs.max_cycles=10"]
SUPERSUIT = json.dumps(
    [
        {"color_reduction_v0": {"mode": "B"}},
        {"resize_v1": {"x_size": 32, "y_size": 32}},
        {"frame_stack_v1": {"stack_size": 3}},
    ]
)
TURN_BASED = "classic/tictactoe"
ENVS = {
    **{id: [] for id in known_ids() if id.startswith("mpe/")},
    "sisl/pursuit": SHORT,
    "sisl/multiwalker": SHORT,
    "butterfly/knights_archers_zombies": SHORT,
    "butterfly/pistonball": [*SHORT, f"env.wrappers={SUPERSUIT}"],
    TURN_BASED: [],
}
TINY = [
    "steps=64",
    "evaluate_every=64",
    "rollout={envs: 2, length: 16}",
    "evaluation={episodes: 2, progress_episodes: 1}",
]
SHARING = {"none": [], "graph": ["zone.share=graph", "gae={observations: 200, epochs: 1}"]}


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    if result.exit_code:
        raise RuntimeError(f"{result.output[-1000:]} {result.exception!r}")
    return result.stdout


def train_and_evaluate(id, share, folder):
    """The return, which `evaluate` must find as training did."""
    command("train", "basic", f"env.id={id}", *ENVS[id], *TINY, *SHARING[share], "--out", folder)
    reports = command("evaluate", folder, "--json"), (folder / "summary.json").read_text()
    found, saved = (json.loads(text)["seeds"]["0"]["evaluation"]["return"] for text in reports)
    if not math.isclose(found, saved, rel_tol=1e-6):
        raise RuntimeError(f"evaluate gave {found}, and training {saved}")
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("envs", nargs="*", default=list(ENVS))
    parser.add_argument("--out", type=Path)
    arguments, failures = parser.parse_args(), 0
    with ray_session(), tempfile.TemporaryDirectory() as scratch:
        for id in arguments.envs:
            for share in ["none"] if id == TURN_BASED else SHARING:
                folder = (arguments.out or Path(scratch)) / f"{id.replace('/', '-')}-{share}"
                started = time.perf_counter()
                try:
                    outcome = f"return {train_and_evaluate(id, share, folder):.2f}"
                except RuntimeError as error:
                    outcome, failures = f"FAILED: {error}", failures + 1
                seconds = time.perf_counter() - started
                print(f"{id}, zone.share={share}: {outcome} ({seconds:.0f} s)", flush=True)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
