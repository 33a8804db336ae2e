"""The consoles. Markup is off, so that users' names and paths stay text."""

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn


def console(*, stderr: bool = False, quiet: bool = False) -> Console:
    return Console(
        stderr=stderr, quiet=quiet, markup=False, emoji=False, highlight=False, soft_wrap=True
    )


def progress_bars(*, quiet: bool) -> Progress:
    """On stderr. Each task needs a `note`."""
    errors = console(stderr=True, quiet=quiet)
    return Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[note]}"),
        console=errors,
        disable=not errors.is_terminal,
        refresh_per_second=2,
    )
