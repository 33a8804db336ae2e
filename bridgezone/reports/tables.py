"""A table, and its forms as CSV, as LaTeX and for the terminal. Users' text stays text in each."""

import csv
import io
import math
import re
from dataclasses import dataclass, field
from statistics import median
from typing import Literal, NamedTuple

import rich.box
import rich.table

from bridgezone.reports.statistics import Estimate

Cell = str | int | float | Estimate | None

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
_LATEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*`"}  # After \\ or !, these would be syntax.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


class Shown(NamedTuple):
    """A cell, rounded for reading."""

    text: str
    interval: str = ""
    numeric: bool = False


@dataclass
class Table:
    title: str
    caption: str
    header: list[str]
    rows: dict[str, list[list[Cell]]]
    """By task."""
    formats: dict[str, str] = field(default_factory=dict)
    """By heading. Other columns get about four significant digits."""

    def columns(self) -> list[list[Cell]]:
        every = [row for rows in self.rows.values() for row in rows]
        return [[row[index] for row in every] for index in range(len(self.header))]

    def numeric(self) -> list[bool]:
        return [not any(isinstance(cell, str) for cell in column) for column in self.columns()]

    def estimated(self) -> list[bool]:
        return [any(isinstance(cell, Estimate) for cell in column) for column in self.columns()]

    def shown(self) -> dict[str, list[list[Shown]]]:
        shown = {}
        for task, rows in self.rows.items():
            if rows:
                columns = zip(self.header, zip(*rows, strict=True), strict=True)
                formats = [self.formats.get(name) or _format(cells) for name, cells in columns]
                shown[task] = [list(map(_show, row, formats)) for row in rows]
        return shown


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def as_csv(table: Table) -> str:
    """Unrounded. An estimate takes three columns."""
    wide = table.estimated()
    header = ["Task"]
    for name, is_wide in zip(table.header, wide, strict=True):
        header += [name, f"{name} low", f"{name} high"] if is_wide else [name]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_csv_cell, header))
    for task, rows in table.rows.items():
        for row in rows:
            cells: list[Cell] = [task]
            for cell, is_wide in zip(row, wide, strict=True):
                padding = [None, None] if is_wide else []
                cells += cell if isinstance(cell, Estimate) else [cell, *padding]
            writer.writerow(map(_csv_cell, cells))
    return text.getvalue()


def as_latex(table: Table) -> str:
    """A `tabular` for the booktabs package, under its caption as a comment."""
    wide = table.estimated()
    alignment, header = "", []
    for name, numeric, is_wide in zip(table.header, table.numeric(), wide, strict=True):
        alignment += r"r@{\,}l" if is_wide else "r" if numeric else "l"
        header.append(_span(2, "c", _latex_text(name)) if is_wide else _latex_text(name))
    lines = [f"% {printable(table.caption)}", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    lines.append(" & ".join(header) + r" \\")
    for task, rows in table.shown().items():
        heading = _span(len(wide) + sum(wide), "l", rf"\emph{{{_latex_text(task)}}}")
        lines += [r"\midrule", heading + r" \\"]
        lines += [" & ".join(map(_latex_cell, row, wide)) + r" \\" for row in rows]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def for_terminal(table: Table, headings: list[str]) -> dict[str, rich.table.Table]:
    """Some of the columns for each task, and then the last one's interval."""
    columns, numeric = list(map(table.header.index, headings)), table.numeric()
    tables = {}
    for task, rows in table.shown().items():
        tables[task] = grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False)
        for index in columns:
            side: Literal["left", "right"] = "right" if numeric[index] else "left"
            grid.add_column(table.header[index], justify=side, overflow="fold")
        grid.add_column("")
        for row in rows:
            grid.add_row(*(row[index].text for index in columns), row[columns[-1]].interval)
    return tables


def _format(cells: tuple[Cell, ...]) -> str:
    """The same decimals for a whole column."""
    values = [cell.value if isinstance(cell, Estimate) else cell for cell in cells]
    sizes = [abs(value) for value in values if isinstance(value, float) and value]
    scale = math.floor(math.log10(median(sizes))) if sizes else 3
    return f"z,.{max(0, 3 - scale)}f" if -5 < scale < 9 else ".3e"


def _show(cell: Cell, form: str) -> Shown:
    if cell is None or isinstance(cell, str):
        return Shown(printable(cell or ""))
    if isinstance(cell, int):
        return Shown(f"{cell:,}", numeric=True)
    value, low, high = cell if isinstance(cell, Estimate) else Estimate(cell)
    return Shown(f"{value:{form}}", "" if low == high else f"[{low:{form}}, {high:{form}}]", True)


def _csv_cell(cell: Cell) -> Cell:
    """A spreadsheet reads what follows an apostrophe as text, and not as a formula."""
    if not isinstance(cell, str):
        return cell
    text = printable(cell)
    is_formula = text.lstrip().startswith(tuple("=+-@")) and not _NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text


def _latex_text(text: str) -> str:
    return printable(text).translate(_LATEX).replace("--", "-{}-")


def _latex_cell(cell: Shown, wide: bool) -> str:
    """An interval has a column of its own, so that the values line up."""
    text = _latex_math(cell.text) if cell.numeric else _latex_text(cell.text)
    interval = rf"{{\footnotesize {_latex_math(cell.interval)}}}" if cell.interval else ""
    return f"{text} & {interval}" if wide else text


def _latex_math(text: str) -> str:
    text = re.sub(r",(?=\d)", "{,}", text)
    return "$" + re.sub(r"e([-+]\d+)", lambda e: rf"\times 10^{{{int(e[1])}}}", text) + "$"


def _span(columns: int, side: str, text: str) -> str:
    return rf"\multicolumn{{{columns}}}{{{side}}}{{{text}}}"
