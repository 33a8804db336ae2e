"""The look of the report's figures, and their files."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from bridgezone.reports.arms import Arm, Task
from bridgezone.reports.tables import printable

WIDTH = 6.75
"""Inches: the text width of a two-column paper."""
# Okabe and Ito's colours first, which stay apart under colour blindness.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#117733", "#aa4499", "#661100"),
)
_MARKERS = "osD^vPX<>ph*"
RETURN_AXIS = "Return (mean over agents)"
BASELINE_LINES: tuple[dict[str, Any], ...] = (
    {"color": "0.5", "linestyle": (0, (1, 1.5)), "linewidth": 1.2},
    {"color": "0.15", "linestyle": (0, (5, 2)), "linewidth": 0.9},
)

_STYLE = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "0.91",
    "grid.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "legend.frameon": False,
    "text.parse_math": False,  # A $ in a user's name starts no formula.
    "svg.hashsalt": "bridgezone",  # The same figure makes the same file.
}


class Picture(NamedTuple):
    caption: str
    png: bytes
    svg: bytes


@contextmanager
def paper_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def canvas(height: float, width: float = WIDTH) -> Figure:
    return Figure((width, height), layout="constrained")


def add_legend(figure: Figure, entries: Sequence[tuple[str, dict[str, Any]]], **place: Any) -> None:
    """Each entry is a name and the style of its line."""
    handles = [Line2D([], [], **style) for _, style in entries]
    legend = figure.legend(handles, ["-"] * len(entries), **place)
    # Given to the legend at first, a name that starts with _ could be left out.
    for text, (name, _) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(name)


def look(task: Task, arm: Arm) -> dict[str, Any]:
    index = task.palette.index(arm.name)
    return {"color": _COLOURS[index], "marker": _MARKERS[index]}


def picture(figure: Figure, caption: str) -> Picture:
    png, svg = io.BytesIO(), io.BytesIO()
    # Laid out once. With an engine set, each save would do it again, and draw twice.
    ConstrainedLayoutEngine(wspace=0.05, hspace=0.04).execute(figure)
    figure.set_layout_engine(None)
    figure.savefig(png, format="png", dpi=200)
    figure.savefig(svg, format="svg", metadata={"Date": None})
    return Picture(caption, png.getvalue(), svg.getvalue())


def label(name: str, width: int = 28) -> str:
    """On at most two lines. The middle of a longer name goes, as names often differ at the end."""
    name = " ".join(printable(name).split())
    if len(name) > 2 * width:
        name = f"{name[: width - 1]}…{name[-width:]}"
    lines = textwrap.wrap(name, width)
    return "\n".join(lines if len(lines) <= 2 else (name[:width], name[width:]))
