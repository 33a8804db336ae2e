"""From run folders to a report."""

from pathlib import Path
from typing import NamedTuple

from bridgezone.platform.outputs import local_output
from bridgezone.platform.report_inputs import Runs, read_runs
from bridgezone.reports.grouping import group
from bridgezone.reports.tables import Table
from bridgezone.storage.report_folder import PAGE, ReportFolder


class Report(NamedTuple):
    page: Path
    tables: dict[str, Table]
    """By the name of the table's file, such as `results`."""
    notes: dict[str, list[str]]
    """What a reader must know, by task."""


def report(runs: Runs, *, out: str | Path = "report", baselines: bool = True) -> Report:
    """Writes index.html, with its figures and tables. Starts no Ray, and runs no user code.

    Args:
        runs: Runs, sweeps or folders that hold them. A mapping gives the arms your own names.
        out: A local folder. An earlier report in it is replaced, and no other file is.
        baselines: Whether to play the random and the scripted team.

    Raises:
        InputError: Before anything is written.
    """
    folder = ReportFolder(local_output(out))
    folder.check()
    tasks = group(read_runs(runs))

    # These are slow to import, so they wait until the input is known to be good.
    from bridgezone.platform.baselines import add_baselines
    from bridgezone.reports.page import contents

    for task in tasks if baselines else ():
        add_baselines(task)
    files, tables, notes = contents(tasks)
    folder.write(files)
    return Report(folder.path / PAGE, tables, notes)
