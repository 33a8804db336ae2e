"""A chart of one copy, seen from above."""

from itertools import combinations

import numpy as np
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from bridgezone.envs.usv_auv.config import UsvAuvConfig
from bridgezone.envs.usv_auv.world import World

USV, AUV, LINK, GONE = "#d55e00", "#0072b2", "#009e73", "#999999"
MAX_LABELS = 12


class Chart:
    """Draws the axes and legend once. Each frame copies them and adds what moves."""

    def __init__(self, config: UsvAuvConfig) -> None:
        self._config = config
        figure = Figure((5.12, 5.6), dpi=100)
        self._canvas = FigureCanvasAgg(figure)
        axes = self._axes = figure.add_axes((0.12, 0.18, 0.85, 0.76), facecolor="#f2f8fc")
        width, height = config.area
        axes.set(xlim=(0, width), ylim=(0, height), xlabel="x (m)", ylabel="y (m)", aspect="equal")
        self._usvs = axes.scatter([], [], 110, USV, marker="^", label="USV")
        self._auvs = axes.scatter([], [], 70, AUV, label="AUV")
        self._estimates = axes.scatter([], [], 70, "black", marker="+", lw=1, label="estimate")
        self._gone = axes.scatter([], [], 50, GONE, marker="x", label="dropped out")
        self._nodes = axes.scatter(
            [], [], 35, "grey", marker="s", edgecolors="#555555", label="node (dark: full)"
        )
        self._links = LineCollection([], colors=LINK, linewidths=1, label="live link")
        self._courses = LineCollection([], colors=AUV, linestyles=":", label="to target")
        axes.add_collection(self._links)
        axes.add_collection(self._courses)
        figure.legend(loc="lower center", ncols=4, frameon=False, fontsize=9)
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(figure.bbox)

        self._caption = figure.text(0.545, 0.96, "", ha="center", va="center")
        names = config.usv_names + config.auv_names
        self._labels = [
            axes.annotate(name, (0, 0), (6, 6), textcoords="offset points", fontsize=8)
            for name in (names if len(names) <= MAX_LABELS else [])
        ]

    def draw(self, world: World, copy: int) -> np.ndarray:
        """uint8 [560, 512, 3]."""
        fleet, nodes, totals = world.fleets[copy], world.nodes[copy], world.totals[copy]
        places, active = _points(fleet), fleet["active"]
        is_usv = np.arange(len(fleet)) < self._config.usvs
        auvs = active & ~is_usv
        self._usvs.set_offsets(places[active & is_usv])
        self._auvs.set_offsets(places[auvs])
        self._estimates.set_offsets(_points(fleet, "estimate_")[auvs])
        self._gone.set_offsets(places[~active])
        self._nodes.set_offsets(_points(nodes))
        self._nodes.set_facecolor(
            colormaps["Greys"](nodes["packets"] / self._config.nodes.capacity)
        )
        pairs = [pair for pair in combinations(range(len(fleet)), 2) if world.links[copy][pair]]
        self._links.set_segments([places[list(pair)] for pair in pairs])
        self._courses.set_segments(list(np.stack([places, _points(fleet, "target_")], 1)[auvs]))
        for label, place in zip(self._labels, places, strict=False):
            label.xy = place
        self._caption.set_text(
            f"Step {world.episodes['step'][copy]}    Visits: {totals['visits']:.0f}    "
            f"Data: {totals['data_mbit']:.1f} Mbit"
        )

        self._canvas.restore_region(self._background)
        lines = [self._links, self._courses]
        marks = [self._nodes, self._gone, self._auvs, self._usvs, self._estimates]
        for artist in [*lines, *marks, *self._labels, self._caption]:
            self._axes.draw_artist(artist)
        return np.array(self._canvas.buffer_rgba())[..., :3].copy()


def _points(records: np.ndarray, prefix: str = "") -> np.ndarray:
    return np.column_stack([records[f"{prefix}x"], records[f"{prefix}y"]])
