"""Every file of a report, from its tasks."""

import base64
import json
from collections.abc import Sequence
from importlib.metadata import version
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from bridgezone.reports import curve_figures, result_figures, result_tables
from bridgezone.reports.arms import Task
from bridgezone.reports.curves import Curve, curve_of
from bridgezone.reports.marl_eval import marl_eval
from bridgezone.reports.notes import cautions
from bridgezone.reports.plotting import Picture, paper_style
from bridgezone.reports.statistics import RESAMPLES
from bridgezone.reports.tables import Table, as_csv, as_latex, printable


class Contents(NamedTuple):
    files: dict[str, bytes]
    """By path in the report's folder."""
    tables: dict[str, Table]
    notes: dict[str, list[str]]
    """By task."""


def contents(tasks: Sequence[Task]) -> Contents:
    curves = {
        task.name: {
            (arm.name, tag): curve_of(arm, tag) for arm in task.arms for tag in curve_figures.PANELS
        }
        for task in tasks
    }
    tables = {
        "results": result_tables.results(tasks),
        "comparisons": result_tables.comparisons(tasks),
        "metrics": result_tables.metrics(tasks),
        **result_tables.settings(tasks),
        "unfinished": result_tables.unfinished(tasks),
        "seeds": result_tables.seeds(tasks),
    }
    tables = {name: table for name, table in tables.items() if any(table.rows.values())}
    notes = {task.name: list(map(printable, cautions(task))) for task in tasks}
    pictures = {
        task.name: _pictures(task, curves[task.name], f"-{number}" if len(tasks) > 1 else "")
        for number, task in enumerate(tasks, 1)
    }
    texts = {
        "index.html": _page(tasks, tables, notes, pictures),
        "marl_eval.json": json.dumps(marl_eval(tasks), allow_nan=False),
        "tables/curves.csv": as_csv(result_tables.curve_points(curves)),
        **{f"tables/{name}.csv": as_csv(table) for name, table in tables.items()},
        **{f"tables/{name}.tex": as_latex(table) for name, table in tables.items()},
    }
    files = {name: text.encode() for name, text in texts.items()}
    for of_task in pictures.values():
        for name, picture in of_task.items():
            files |= {f"figures/{name}.png": picture.png, f"figures/{name}.svg": picture.svg}
    return Contents(files, tables, notes)


def _pictures(task: Task, curves: dict[tuple[str, str], Curve], suffix: str) -> dict[str, Picture]:
    with paper_style():
        pictures = {
            "learning": curve_figures.learning(task, curves),
            "returns": result_figures.returns(task),
            "improvement": result_figures.improvement(task),
            "bytes": result_figures.traffic(task),
            "metrics": result_figures.metrics(task),
        }
    return {name + suffix: picture for name, picture in pictures.items() if picture}


def _page(
    tasks: Sequence[Task],
    tables: dict[str, Table],
    notes: dict[str, list[str]],
    pictures: dict[str, dict[str, Picture]],
) -> str:
    environment = Environment(
        loader=PackageLoader("bridgezone.reports", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    seeds = [seed for task in tasks for arm in task.arms for seed in arm.seeds]
    return environment.get_template("report.html.jinja").render(
        tasks=tasks,
        tables=tables,
        notes=notes,
        pictures=pictures,
        arms=sum(len(task.arms) for task in tasks),
        seeds=len(seeds),
        unfinished=sum(not seed.done for seed in seeds),
        resamples=f"{RESAMPLES:,}",
        version=version("bridgezone"),
    )
