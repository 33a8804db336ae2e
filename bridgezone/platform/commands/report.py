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

    named: list[str | tuple[str, str]] = []
    for text in runs:
        match = None if os.path.lexists(text) else re.fullmatch(r"([^=]+)=(.+)", text)
        named.append((match[1], match[2]) if match and "://" not in match[1] else text)
    made = reporting.report(named, out=out, baselines=baselines)
    terminal = console()
    for task, table in for_terminal(
        made.tables["results"], ["Arm", "Seeds", "Mean", "IQM"]
    ).items():
        terminal.print(printable(task), table, *made.notes[task], "", sep="\n")
    terminal.print(f"{RETURN} Brackets are 95% intervals.\nWrote {made.page}")
