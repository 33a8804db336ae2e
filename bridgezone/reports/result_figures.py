"""Final results: returns, metrics, the bytes that they cost, and which arm beats which."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bridgezone.reports.arms import BYTES, SPEED, Arm, Task
from bridgezone.reports.plotting import (
    BASELINE_LINES,
    RETURN_AXIS,
    WIDTH,
    Picture,
    add_legend,
    canvas,
    label,
    look,
    picture,
)
from bridgezone.reports.statistics import Estimate, probability

MOST_PANELS = 15
_DOTS = "Faint dots are seeds. Marks are means, with 95% bootstrap intervals."


def returns(task: Task) -> Picture | None:
    """With a second view if the first baseline, the random team, is far from all the rest."""
    if not task.scored:
        return None
    near = [value for arm in task.scored for value in arm.values["return"]]
    scores = [baseline.final["return"] for baseline in task.baselines]
    enlarge = 0 < 3 * np.ptp(near + scores[1:]) < np.ptp(near + scores)
    figure = canvas(0.75 + _rows_height(task))
    whole, *close = figure.subplots(1, 1 + enlarge, squeeze=False)[0]
    _intervals(whole, task, "return")
    _name_rows(whole, task)
    whole.set(title="Final return", xlabel=RETURN_AXIS)
    for axes in close:
        _intervals(axes, task, "return", first_baseline=1)
        axes.set(yticks=[], title="Enlarged", xlabel=RETURN_AXIS)
    return picture(figure, f"Final returns. {_DOTS}")


def metrics(task: Task) -> Picture | None:
    names = [name for name in task.measures if any(name in arm.means for arm in task.scored)]
    names = names[:MOST_PANELS]
    if set(names) <= {BYTES, SPEED} or len(task.scored) + len(task.baselines) < 2:
        return None
    columns = min(3, len(names))
    rows = -(-len(names) // columns)
    figure = canvas(rows * (0.55 + _rows_height(task)))
    for index, name in enumerate(names):
        axes = figure.add_subplot(rows, columns, index + 1, title=label(name, 24))
        _intervals(axes, task, name)
        axes.set_yticks([])
        if index % columns == 0:
            _name_rows(axes, task)
    return picture(figure, f"Metrics and costs. {_DOTS}")


def traffic(task: Task) -> Picture | None:
    arms = [arm for arm in task.scored if BYTES in arm.means]
    if len({arm.means[BYTES].value for arm in arms}) < 2:
        return None
    figure = canvas(max(2.5, 0.3 + 0.34 * len(arms)))
    axes = figure.add_subplot(xlabel="Bytes sent in one env step", ylabel=RETURN_AXIS)
    for arm in arms:
        style, x, y = look(task, arm), arm.means[BYTES], arm.means["return"]
        axes.plot(_span(x), [y.value] * 2, [x.value] * 2, _span(y), color=style["color"])
        axes.plot(x.value, y.value, **style, markersize=5)
    axes.grid()
    legend = [(label(arm.name), look(task, arm) | {"linestyle": ""}) for arm in arms]
    add_legend(figure, legend, loc="outside right center")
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


def _intervals(axes: Axes, task: Task, measure: str, first_baseline: int = 0) -> None:
    """A row for each arm, and below them one for each baseline."""
    for row, arm in enumerate(task.scored):
        if estimate := arm.means.get(measure):
            style, values = look(task, arm), arm.values[measure]
            colour, faint = style["color"], max(0.15, 0.5 - len(values) / 150)
            if len(set(values)) > 1:
                heights = row + 0.24 + np.linspace(0, 0.14, len(values))
                axes.plot(values, heights, "o", color=colour, alpha=faint, ms=2.5, mew=0)
            axes.plot(_span(estimate), [row, row], color=colour, solid_capstyle="butt")
            axes.plot(estimate.value, row, **style)
    for index, baseline in enumerate(task.baselines):
        if index >= first_baseline and (value := baseline.final.get(measure)) is not None:
            style = BASELINE_LINES[index]
            axes.axvline(value, **style, alpha=0.6, zorder=1)
            axes.plot(value, len(task.scored) + index, "o", color=style["color"], mfc="white")
    axes.set_ylim(len(task.scored) + len(task.baselines) - 0.4, -0.6)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.grid(axis="x")


def _name_rows(axes: Axes, task: Task) -> None:
    names = [arm.name for arm in task.scored] + [baseline.name for baseline in task.baselines]
    axes.set_yticks(range(len(names)), map(label, names))


def _rows_height(task: Task) -> float:
    wraps = any("\n" in label(arm.name) for arm in task.scored)
    return (len(task.scored) + len(task.baselines)) * (0.29 if wraps else 0.22)


def _span(estimate: Estimate) -> list[float]:
    return [estimate.value if end is None else end for end in (estimate.low, estimate.high)]
