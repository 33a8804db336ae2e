"""Final results: returns, metrics, the bytes that they cost, and which arm beats which."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bridgezone.reports.arms import BYTES, Arm, Task
from bridgezone.reports.plotting import (
    BASELINE_LINES,
    COLOURS,
    MARKERS,
    RETURN_AXIS,
    WIDTH,
    Picture,
    canvas,
    label,
    picture,
)
from bridgezone.reports.statistics import Estimate, probability

MOST_PANELS = 15
_DOTS = "Faint dots are seeds. Marks are means, with 95% bootstrap intervals."


def returns(task: Task) -> Picture | None:
    """Two views, since a distant baseline would hide how the arms differ."""
    if not task.scored:
        return None
    figure = canvas(0.75 + _rows_height(task))
    whole, *close = figure.subplots(1, 2 if task.baselines else 1, squeeze=False)[0]
    _intervals(whole, task, "return", baselines=True)
    _name_rows(whole, task)
    for axes in close:
        _intervals(axes, task, "return", baselines=False)
        axes.set(yticks=[], title="The arms, enlarged", xlabel=RETURN_AXIS)
    whole.set(title="Final return", xlabel=RETURN_AXIS)
    return picture(figure, f"Final returns. {_DOTS}")


def metrics(task: Task) -> Picture | None:
    names = [name for name in task.measures if any(name in arm.means for arm in task.scored)]
    names = names[:MOST_PANELS]
    if len(names) < 2 or len(task.scored) + len(task.baselines) < 2:
        return None
    columns = min(3, len(names))
    rows = -(-len(names) // columns)
    figure = canvas(rows * (0.55 + _rows_height(task)))
    for index, name in enumerate(names):
        axes = figure.add_subplot(rows, columns, index + 1, title=label(name, 24))
        _intervals(axes, task, name, baselines=True)
        axes.set_yticks([])
        if index % columns == 0:
            _name_rows(axes, task)
    return picture(figure, f"Metrics and costs. {_DOTS}")


def traffic(task: Task) -> Picture | None:
    arms = [arm for arm in task.scored if BYTES in arm.means]
    if len({arm.means[BYTES].value for arm in arms}) < 2:
        return None
    figure = canvas(max(2.5, 0.3 * len(arms)))
    axes = figure.add_subplot(xlabel="Bytes sent in one env step", ylabel=RETURN_AXIS)
    handles: list[Line2D] = []
    for arm in arms:
        index, x, y = task.drawn.index(arm), arm.means[BYTES], arm.means["return"]
        colour = COLOURS[index]
        axes.plot(_span(x), [y.value] * 2, [x.value] * 2, _span(y), color=colour)
        handles += axes.plot(x.value, y.value, MARKERS[index], color=colour, markersize=5)
    axes.grid()
    figure.legend(handles, [f" {label(arm.name)}" for arm in arms], loc="outside right center")
    return picture(figure, "Return against communication: means, with 95% bootstrap intervals.")


def improvement(task: Task) -> Picture | None:
    arms: Sequence[Arm] = sorted(task.scored, key=lambda arm: -arm.means["return"].value)
    if len(arms) < 3:
        return None
    chances = np.array(
        [[probability(a.values["return"], b.values["return"]) for b in arms] for a in arms]
    )
    np.fill_diagonal(chances, np.nan)
    names = [label(arm.name) for arm in arms]
    margin = 0.062 * max(len(line) for name in names for line in name.splitlines())
    side = min(0.42 * len(arms), WIDTH - margin - 0.4)
    figure = canvas(side + 0.7 * margin + 0.55, max(3, side + margin + 0.4))
    axes = figure.add_subplot(title="P(row beats column)")
    axes.pcolormesh(chances, cmap="RdBu", vmin=-0.15, vmax=1.15, edgecolors="white", linewidth=1)
    for row, column in np.argwhere(~np.isnan(chances)):
        chance = chances[row, column]
        ink = "white" if abs(chance - 0.5) > 0.38 else "black"
        axes.text(column + 0.5, row + 0.5, f"{chance:.2f}", color=ink, ha="center", va="center")
    middles = np.arange(len(arms)) + 0.5
    axes.set_xticks(middles, names, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(middles, names)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return picture(
        figure, "The chance that a seed of the row's arm has a higher return than the column's."
    )


def _intervals(axes: Axes, task: Task, measure: str, baselines: bool) -> None:
    """A row for each arm, and below them one for each baseline."""
    for row, arm in enumerate(task.scored):
        if estimate := arm.means.get(measure):
            index, values = task.drawn.index(arm), arm.values[measure]
            colour, faint = COLOURS[index], max(0.15, 0.5 - len(values) / 150)
            if len(values) > 1:
                heights = row + 0.2 + np.linspace(0, 0.14, len(values))
                axes.plot(values, heights, "o", color=colour, alpha=faint, ms=2.5, mew=0)
            axes.plot(_span(estimate), [row, row], color=colour, solid_capstyle="butt")
            axes.plot(estimate.value, row, MARKERS[index], color=colour)
    limits = axes.get_xlim()
    for index, baseline in enumerate(task.baselines):
        if (value := baseline.final.get(measure)) is not None:
            style = BASELINE_LINES[index]
            axes.axvline(value, **style, alpha=0.6, zorder=1)
            axes.plot(value, len(task.scored) + index, "o", color=style["color"], mfc="white")
    axes.set_ylim(len(task.scored) + len(task.baselines) - 0.4, -0.6)
    if not baselines:
        axes.set_xlim(limits)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.grid(axis="x")


def _name_rows(axes: Axes, task: Task) -> None:
    names = [arm.name for arm in task.scored] + [baseline.name for baseline in task.baselines]
    axes.set_yticks(range(len(names)), map(label, names))


def _rows_height(task: Task) -> float:
    wraps = any("\n" in label(arm.name) for arm in task.scored)
    return (len(task.scored) + len(task.baselines)) * (0.29 if wraps else 0.2)


def _span(estimate: Estimate) -> list[float]:
    return [estimate.value if end is None else end for end in (estimate.low, estimate.high)]
