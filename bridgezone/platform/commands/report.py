"""report."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer


def report(
    runs: Annotated[
        list[str],
        typer.Argument(metavar="[NAME=]RUN...", help="Runs, sweeps, or folders that hold them."),
    ],
    out: Annotated[Path, typer.Option(help="An earlier report here is replaced.")] = Path("report"),
    baselines: Annotated[bool, typer.Option(help="Play a random and a scripted team.")] = True,
) -> None:
    """Compare runs on one page, with its figures and tables as files. Starts no Ray."""
    from bridgezone.platform import reporting
    from bridgezone.platform.terminal import console
    from bridgezone.reports.result_tables import RETURN
    from bridgezone.reports.tables import for_terminal, printable

    with console(stderr=True).status("Making the report. For a slow env, try --no-baselines."):
        made = reporting.report(map(_named, runs), out=out, baselines=baselines)
    terminal = console()
    for task, table in for_terminal(made.tables["results"], ["Arm", "Seeds", "Mean"]).items():
        terminal.print(printable(task), table, *made.notes[task], "", sep="\n")
    terminal.print(f"{RETURN} Brackets are 95% intervals.\nWrote {made.page}")


def _named(text: str) -> str | tuple[str, str]:
    """A name and a folder may both hold a =, so what exists decides where the name ends."""
    for start in [0, *(sign.end() for sign in re.finditer("=", text))]:
        place = text[start:]
        if re.match(r"\w+://", place) or os.path.exists(os.path.expanduser(place)):  # noqa: PTH110, PTH111
            return (text[: start - 1], place) if start > 1 else place
    return text
