"""train and resume."""

import shlex
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bridgezone.platform.commands.options import (
    Address,
    ExperimentName,
    Overrides,
    RunOut,
    RunPath,
    SeedCount,
    SeedList,
    chosen_seeds,
)
from bridgezone.platform.terminal import console

if TYPE_CHECKING:
    from bridgezone.storage.run_folder import Run


def train(
    experiment: ExperimentName,
    overrides: Overrides = None,
    seeds: SeedCount = None,
    seed: SeedList = None,
    out: RunOut = None,
    address: Address = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="If --out holds this experiment's run, continue it.")
    ] = False,
) -> None:
    """Train seeds in parallel, and evaluate each."""
    from bridgezone.platform import training

    chosen = chosen_seeds(seeds, seed)
    _report(
        lambda: training.train(
            experiment,
            seeds=1 if chosen is None else chosen,
            overrides=overrides or (),
            out=out,
            address=address,
            resume=resume,
        )
    )


def resume(
    run: RunPath, overrides: Overrides = None, seeds: SeedCount = None, address: Address = None
) -> None:
    """Continue a run or a sweep from its checkpoints, or give it more steps or seeds."""
    from bridgezone.platform import training
    from bridgezone.storage.sweep_folder import Sweep

    start = partial(training.resume, run, seeds=seeds, overrides=overrides or (), address=address)
    if Sweep.at(run).exists():
        from bridgezone.platform.commands.sweep import show

        show(start)
    else:
        _report(start)


def _report(start: Callable[[], "Run"]) -> None:
    from bridgezone.platform.results import print_results
    from bridgezone.platform.training import Interrupted, SeedsFailed

    try:
        run = start()
    except (SeedsFailed, Interrupted) as stop:
        print_results(stop.run.summary["seeds"])
        console(stderr=True).print(str(stop))
        raise typer.Exit(130 if isinstance(stop, Interrupted) else 1) from None
    print_results(run.summary["seeds"])
    console().print(f"\nRun folder: {run.location}")
    if any(run.path.glob("*/events.out.tfevents.*")):
        # Beside our own program, since the virtual environment may not be active.
        program = Path(sys.executable).with_name("tensorboard")
        command = [str(program) if program.exists() else program.name, "--logdir", run.location]
        console().print(f"Curves:     {shlex.join(command)}")
