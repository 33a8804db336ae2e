"""Learning curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import EngFormatter, MaxNLocator

from bridgezone.reports.arms import PROGRESS_RETURN, TRAINING_RETURN, Task
from bridgezone.reports.curves import Curve
from bridgezone.reports.plotting import (
    BASELINE_LINES,
    RETURN_AXIS,
    Picture,
    add_legend,
    canvas,
    label,
    look,
    picture,
)

PANELS = {PROGRESS_RETURN: "Greedy evaluation", TRAINING_RETURN: "Training, with exploration"}
_MOST_MARKERS = 10


def learning(task: Task, curves: dict[tuple[str, str], Curve]) -> Picture | None:
    """`curves` are by the arm's name and the tag."""
    shown = {key: curve for key, curve in curves.items() if curve.seeds or curve.strays}
    tags = [tag for tag in PANELS if any((arm.name, tag) in shown for arm in task.drawn)]
    if not tags:
        return None
    legend: list[tuple[str, dict[str, Any]]] = []
    figure = canvas(2.7)
    panels = dict(zip(tags, figure.subplots(1, len(tags), squeeze=False)[0], strict=True))
    for arm in task.drawn:
        style = look(task, arm)
        own = [tag for tag in tags if (arm.name, tag) in shown]
        for tag in own:
            _draw(panels[tag], shown[arm.name, tag], style)
        if own:
            legend.append((f"{label(arm.name)} (n = {len(arm.finished)})", style))
    for baseline, style in zip(task.baselines, BASELINE_LINES, strict=False):
        if baseline.progress is not None and PROGRESS_RETURN in panels:
            panels[PROGRESS_RETURN].axhline(baseline.progress, **style)
            legend.append((baseline.name, style))
    if any(curve.strays for curve in shown.values()):
        legend.append(("a seed outside the mean", {"color": "0.4", "lw": 0.6, "marker": "x"}))
    for tag, axes in panels.items():
        axes.set(title=PANELS[tag], xlabel="Env steps", ylabel=RETURN_AXIS, xlim=(0, None))
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=True))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid()

    longest = max(len(line) for name, _ in legend for line in name.splitlines())
    columns = min(len(legend), max(2, 120 // (longest + 7)))
    lines = max(name.count("\n") for name, _ in legend) + 1.4
    figure.set_figheight(2.6 + 0.125 * lines * -(-len(legend) // columns))
    add_legend(figure, legend, loc="outside lower center", ncols=columns)
    return picture(
        figure,
        "Learning curves: the mean over the n finished seeds, with its 95% bootstrap interval. "
        "Evaluation on the way has its own episodes, on which the baselines here were measured.",
    )


def _draw(axes: Axes, curve: Curve, style: dict[str, Any]) -> None:
    colour = style["color"]
    every = -(-len(curve.steps) // _MOST_MARKERS) or 1
    axes.plot(curve.steps, curve.mean, markevery=slice(None, None, -every), ms=3, **style)
    if curve.band and len(curve.steps) == 1:
        axes.vlines(curve.steps, *curve.band, color=colour, alpha=0.3, linewidth=4)
    elif curve.band:
        axes.fill_between(curve.steps, *curve.band, color=colour, alpha=0.2, linewidth=0)
    if strays := [np.array(list(series.items())) for series in curve.strays]:
        axes.add_collection(LineCollection(strays, color=colour, linewidth=0.6, alpha=0.7))
        axes.plot(*np.array([line[-1] for line in strays]).T, "x", color=colour)
