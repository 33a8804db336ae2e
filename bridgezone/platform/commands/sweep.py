"""sweep."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from bridgezone.platform.commands.options import (
    Address,
    ExperimentName,
    Overrides,
    RunOut,
    SeedCount,
    SeedList,
    chosen_seeds,
)
from bridgezone.platform.terminal import console


def sweep(
    experiment: ExperimentName,
    overrides: Overrides = None,
    seeds: SeedCount = None,
    seed: SeedList = None,
    out: RunOut = None,
    address: Address = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="If --out holds this sweep, continue it.")
    ] = False,
) -> None:
    """Compare arms, a grid or a search over seeds, and confirm the winner."""
    from bridgezone.platform.sweeps import running

    chosen = chosen_seeds(seeds, seed)
    show(
        lambda: running.sweep(
            experiment,
            seeds=chosen,
            overrides=overrides or (),
            out=out,
            address=address,
            resume=resume,
        )
    )


def show(start: Callable[[], Any]) -> None:
    """Starts or resumes a sweep, and prints its ranking however it ends."""
    from bridgezone.platform.sweeps.results import print_ranking
    from bridgezone.platform.sweeps.running import SweepFailed, SweepInterrupted

    stop: SweepFailed | SweepInterrupted | None = None
    try:
        folder = start()
    except (SweepFailed, SweepInterrupted) as error:
        folder, stop = error.sweep, error
    print_ranking(folder)
    console().print(f"\nSweep folder: {folder.location}")
    if folder.winners:
        console().print(f"Best config:  {next(iter(folder.winners.values()))}, in best.yaml there")
    if stop:
        console(stderr=True).print(str(stop))
        raise typer.Exit(130 if isinstance(stop, SweepInterrupted) else 1)
