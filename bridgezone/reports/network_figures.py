"""Figures 3 and 8 to 10 of the FIM paper, for one network."""

import io
import warnings
from typing import Any

import matplotlib
import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from bridgezone.graphs.networks.network import Nodes
from bridgezone.graphs.networks.paths import UNREACHABLE, hop_counts

_MOST_LABELS = 60
_MOST_SPRINGS = 500
_PALETTE = [
    *matplotlib.color_sequences["tab10"],
    *matplotlib.color_sequences["tab20"][1::2],
    *matplotlib.color_sequences["tab20b"],
]


def draw_figures(
    nodes: Nodes, links: np.ndarray, summary: dict[str, Any], signature: str
) -> dict[str, bytes]:
    """PNGs by name, each with `signature` in its metadata.

    The topology and the paths show `links`. The bars show `summary`, a mean over its draws.
    """
    draws = summary["draws"]
    one, mean = (", first draw", f", mean of {draws:,} draws") if draws > 1 else ("", "")
    pictures = {}
    # Names are the user's text: a $ starts no formula, and a rare script is no cause for alarm.
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figures = {
            "topology": _topology(nodes, links, f"Topology{one}"),
            "paths": _paths(nodes, links, f"Shortest paths{one}"),
            "clustering": _bars(nodes, summary, "clustering", f"Clustering coefficient{mean}"),
            "betweenness": _bars(nodes, summary, "betweenness", f"Betweenness centrality{mean}"),
        }
        for name, figure in figures.items():
            png = io.BytesIO()
            figure.savefig(png, format="png", dpi=110, metadata={"Software": signature})
            pictures[name] = png.getvalue()
    return pictures


def _topology(nodes: Nodes, links: np.ndarray, title: str) -> Figure:
    figure, axes = _canvas(title, 8, 6.5)
    n, places = len(links), _layout(links)
    edges = np.argwhere(np.triu(links))
    opacity = float(np.clip(6 / np.sqrt(len(edges) + 1), 0.03, 0.7))
    axes.add_collection(LineCollection(list(places[edges]), color="0.35", lw=0.7, alpha=opacity))
    size = np.clip(22_000 / n, 10, 620)
    x, y = places.T
    axes.scatter(x, y, s=size, c=_colours(nodes), edgecolors="white", lw=0.5, zorder=2)
    if n <= _MOST_LABELS:
        halo: list[Any] = [withStroke(linewidth=2.5, foreground="white")]
        for name, place in zip(nodes.names, places, strict=True):
            axes.annotate(_short(name), place, ha="center", va="center", size=7, path_effects=halo)
    axes.set_axis_off()
    _legend(figure, nodes)
    return figure


def _layout(links: np.ndarray) -> np.ndarray:
    """`[n, 2]` places whose distances follow the hop counts."""
    # Pieces are held a little beyond the diameter, so that they neither overlap nor fly apart.
    n, hops = len(links), hop_counts(links)
    lengths = np.minimum(hops, hops[hops < UNREACHABLE].max() + 1)
    if n > _MOST_SPRINGS:  # Classical scaling.
        gram = -0.5 * lengths**2
        gram -= gram.mean(0)
        gram -= gram.mean(1, keepdims=True)
        return np.linalg.eigh(gram).eigenvectors[:, -2:]
    wanted = {node: dict(enumerate(row)) for node, row in enumerate(lengths.tolist())}
    return np.array(list(nx.kamada_kawai_layout(nx.empty_graph(n), wanted).values()))


def _paths(nodes: Nodes, links: np.ndarray, title: str) -> Figure:
    figure, axes = _canvas(title, 7.5, 6.5)
    order = _by_role(nodes)
    hops = np.ma.masked_equal(hop_counts(links)[np.ix_(order, order)], UNREACHABLE)
    longest = max(1, int(hops.max()))
    colours = matplotlib.colormaps["viridis"].resampled(longest + 1).with_extremes(bad="0.85")
    # Picking the pixels before colouring them spares a large network's full-size picture.
    sampling: dict[str, Any] = {"interpolation": "nearest", "interpolation_stage": "data"}
    image = axes.imshow(hops, cmap=colours, vmin=-0.5, vmax=longest + 0.5, **sampling)
    label = "Hops (grey: no path)" if np.ma.is_masked(hops) else "Hops"
    figure.colorbar(image, label=label, ticks=MaxNLocator(integer=True), shrink=0.8)
    _label_nodes(axes.xaxis, nodes, rotation=90)
    _label_nodes(axes.yaxis, nodes, rotation=0)
    return figure


def _bars(nodes: Nodes, summary: dict[str, Any], metric: str, title: str) -> Figure:
    figure, axes = _canvas(title, 9, 4)
    values = np.array([node[metric] for node in summary["nodes"]])[_by_role(nodes)]
    sizes = nodes.groups.sum(1)
    for colour, places in enumerate(np.split(np.arange(len(values)), sizes.cumsum()[:-1])):
        if len(values) <= _MOST_LABELS:
            axes.bar(places, values[places], color=_PALETTE[colour])
        else:
            borders = np.append(places, places[-1] + 1) - 0.5
            axes.stairs(values[places], borders, fill=True, color=_PALETTE[colour])
    axes.set(ylabel=metric.capitalize(), ylim=(0, None), xlim=(-1, len(values)))
    axes.spines[["top", "right"]].set_visible(False)
    _label_nodes(axes.xaxis, nodes, rotation=90)
    _legend(figure, nodes)
    return figure


def _canvas(title: str, width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.add_subplot(title=title)


def _by_role(nodes: Nodes) -> np.ndarray:
    return np.nonzero(nodes.groups)[1]


def _colours(nodes: Nodes) -> list[Any]:
    return [_PALETTE[index] for index in nodes.groups.argmax(0)]


def _label_nodes(axis: Axis, nodes: Nodes, rotation: int) -> None:
    """Each node's name, or each role's when there are too many nodes."""
    if len(nodes.names) <= _MOST_LABELS:
        places, names = np.arange(len(nodes.names)), [nodes.names[i] for i in _by_role(nodes)]
    else:
        sizes = nodes.groups.sum(1)
        places, names = sizes.cumsum() - (sizes + 1) / 2, nodes.role_names
    axis.set_ticks(places, [_short(name) for name in names], rotation=rotation, size=8)


def _legend(figure: Figure, nodes: Nodes) -> None:
    count = len(nodes.role_names)
    patches = [Patch(color=colour) for colour in _PALETTE[:count]]
    labels = [f" {_short(name)}" for name in nodes.role_names]  # A leading _ would hide it.
    columns = 1 + (count > 16)
    figure.legend(patches, labels, loc="outside right center", frameon=False, ncols=columns)


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= 16 else f"{name[:15]}…"
