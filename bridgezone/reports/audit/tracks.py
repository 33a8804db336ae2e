"""A mission's tracks and localisation error: Figure 7 of the FIM paper.

`fleets` is VEHICLE [steps + 1, vehicles]: the start, and the state after each step.
"""

import csv
import io
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bridgezone.envs.usv_auv.config import UsvAuvConfig
from bridgezone.envs.usv_auv.render import MAX_LABELS, USV

AUV_COLOURS = ("#0072b2", "#009e73", "#c99700", "#6a51a3", "#3aa5d9", "#8c564b", "#5f7d00")
FLIGHT_COLOURS = (USV, "#0072b2", "#555555")
WINDOWS = 40
"""One fix is mostly noise, so the error is shown over this many stretches of the episode."""


def errors(fleets: np.ndarray) -> np.ndarray:
    return np.hypot(fleets["estimate_x"] - fleets["x"], fleets["estimate_y"] - fleets["y"])


def tracks_csv(config: UsvAuvConfig, fleets: np.ndarray) -> bytes:
    """A row for each step and each vehicle that took part in it."""
    fields = ["x", "y", "depth", "estimate_x", "estimate_y"]
    values = np.stack([*(fleets[field] for field in fields), errors(fleets)], -1).round(4) + 0.0
    names, text = config.usv_names + config.auv_names, io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["step", "time_s", "vehicle", *(f"{name}_m" for name in [*fields, "error"])])
    for step, vehicle in np.argwhere(fleets["alive"]).tolist():
        time = round(step * config.time_step, 6)
        writer.writerow([step, time, names[vehicle], *values[step, vehicle].tolist()])
    return text.getvalue().encode()


def tracks_figure(
    config: UsvAuvConfig, nodes: np.ndarray, flights: Mapping[str, np.ndarray]
) -> bytes:
    """A PNG: the tracks of the first of the `fleets`, and the error of each."""
    figure = Figure((11.5, 4.8), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(1, 1.05))
    _draw_tracks(left, config, nodes, next(iter(flights.values())))
    for colour, (label, fleets) in zip(FLIGHT_COLOURS, flights.items(), strict=False):
        _draw_error(right, config, fleets, label, colour)
    right.set(title="Localisation error of the AUVs", xlabel="time (s)", ylabel="RMS error (m)")
    right.set_yscale("log")
    right.yaxis.set_major_formatter("{x:g}")
    right.yaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "25" else "")
    right.grid(color="0.92", which="both")
    right.spines[["top", "right"]].set_visible(False)
    low, high = right.get_ylim()
    right.set_ylim(low, high * (high / low) ** 0.25)  # Room for the legend.
    right.legend(frameon=False, loc="upper left", fontsize=9)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    return png.getvalue()


def _draw_tracks(axes: Axes, config: UsvAuvConfig, nodes: np.ndarray, fleets: np.ndarray) -> None:
    axes.scatter(nodes["x"], nodes["y"], 22, "0.7", marker="s", label="node")
    names = config.usv_names + config.auv_names
    for index, name in enumerate(names):
        track, auv = fleets[fleets["alive"][:, index], index], index - config.usvs
        colour = USV if auv < 0 else AUV_COLOURS[auv % len(AUV_COLOURS)]
        label = name if len(names) <= MAX_LABELS else None
        layer = 3 if auv < 0 else 2
        axes.plot(track["x"], track["y"], c=colour, lw=1, alpha=0.8, label=label, zorder=layer)
        for end, face in ((track[0], "white"), (track[-1], colour)):
            axes.plot(end["x"], end["y"], "o", color=colour, mfc=face, zorder=4, clip_on=False)
    width, height = config.area
    axes.set(xlim=(0, width), ylim=(0, height), xlabel="x (m)", ylabel="y (m)", aspect="equal")
    axes.set_title("Tracks, from ○ to ●")
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), fontsize=9)


def _draw_error(
    axes: Axes, config: UsvAuvConfig, fleets: np.ndarray, label: str, colour: str
) -> None:
    auvs = fleets[1:, config.usvs :]
    counts = auvs["alive"].sum(1)
    squares = (errors(auvs) ** 2 * auvs["alive"]).sum(1)
    windows = np.array_split(np.arange(len(auvs)), min(WINDOWS, len(auvs)))
    times = [(steps.mean() + 1) * config.time_step for steps in windows]
    curve = [np.sqrt(squares[steps].sum() / counts[steps].sum()) for steps in windows]
    overall = np.sqrt(squares.sum() / counts.sum())
    axes.plot(times, curve, ".-", color=colour, lw=1.5, ms=3, label=f"{label}: {overall:.2f} m")
