"""A network's summary, as tables for the terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

_COSTLIEST = 5
_LOSSES = ("Efficiency", "Pairs cut", "det J")


def network_tables(summary: dict[str, Any]) -> Group:
    draws, roles, nodes = summary["draws"], summary["roles"], summary["nodes"]
    what = f"Mean ± standard deviation of {draws:,} draws" if draws > 1 else "One network"
    by_role = [
        [
            name,
            role["count"],
            *(_value(role, key) for key in ("degree", "clustering", "betweenness")),
        ]
        for name, role in roles.items()
    ]
    losses = [
        [name, label, *_loss(role[key])]
        for name, role in roles.items()
        for label, key in [("one node", "losing_one"), (f"all {role['count']}", "losing_all")]
        if key == "losing_one" or role["count"] > 1
    ]
    parts: list[RenderableType] = [
        _text(f"{what}: {len(nodes):,} nodes, from {summary['source']}."),
        *map(_text, [*summary["notes"], *_connectivity(summary)]),
        _table(["", "Measured", "Estimate"], _overall(summary)),
        _table(["Role", "Nodes", "Degree", "Clustering", "Betweenness"], by_role),
        _text("What the others lose with a node or a role:"),
        _table(["Role", "Lost", *_LOSSES], losses),
    ]
    if draws == 1:  # In an ensemble, the nodes of a role are alike.
        worst = sorted(nodes, key=lambda node: -node["losing_it"]["efficiency"])[:_COSTLIEST]
        rows = [[node["name"], node["role"], *_loss(node["losing_it"])] for node in worst]
        parts.append(_table(["Costliest nodes", "Role", *_LOSSES], rows))
    return Group(*parts)


def _connectivity(summary: dict[str, Any]) -> Iterable[str]:
    draws, connectivity = summary["draws"], summary["connectivity"]
    disconnected, empty = connectivity["disconnected_draws"], connectivity["draws_without_links"]
    if draws > 1:
        yield f"Disconnected draws: {disconnected:,} of {draws:,}."
    else:
        yield f"It is {'disconnected' if disconnected else 'connected'}."
    if disconnected:
        yield "Path length and diameter count only the pairs that a path joins."
    if empty and draws > 1:
        yield f"Draws with no link, and so with no path length or diameter: {empty:,}."


def _overall(summary: dict[str, Any]) -> list[list[str]]:
    estimates, connectivity = summary["estimates"], summary["connectivity"]
    symmetry, information = summary["symmetry"], summary["information"]
    links = estimates["degree"] * len(summary["nodes"]) / 2
    rows = [
        ["Links", _value(summary, "links"), _number(links)],
        ["Path length", _value(summary, "path_length"), _number(estimates["path_length"])],
        ["Diameter", _value(summary, "diameter")],
        ["Clustering", _value(summary, "clustering"), _number(estimates["clustering"])],
        ["Components", _value(connectivity, "components")],
        ["Share of pairs with a path", _value(connectivity, "connected_pairs")],
        ["Algebraic connectivity", _value(connectivity, "algebraic_connectivity")],
        ["Least link probability (Eq. 3)", "", _number(estimates["least_probability"])],
        ["  against ln N / N", "", _number(estimates["connectivity_threshold"])],
        ["Automorphisms, log10", _value(symmetry, "log10_automorphisms")],
        ["  that keep roles", _value(symmetry, "log10_role_automorphisms")],
        ["Distinct Laplacian eigenvalues", _value(symmetry, "distinct_eigenvalues")],
        ["  largest multiplicity", _value(symmetry, "largest_multiplicity")],
        ["det J, 1/m^4", _value(information, "det_j")],
    ]
    if interval := information["interval"]:
        rows.append(["  95% interval of E[det J]", " to ".join(map(_number, interval))])
        rows.insert(3, ["  largest", str(summary["largest_diameter"])])
    return rows


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for index, title in enumerate(header):
        table.add_column(title, justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*(_text(str(cell)) for cell in row))
    return table


def _text(text: str) -> Text:
    """Never markup or a control code, whatever the user named a node."""
    return Text("".join(letter if letter.isprintable() else " " for letter in text))


def _value(block: dict[str, Any], key: str) -> str:
    mean, spread = _number(block[key]), block["spread"][key]
    return mean if spread is None else f"{mean} ± {_number(spread, digits=2)}"


def _number(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "undefined"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= value < 1e9 else f"{value:.{digits}g}"


def _loss(shares: dict[str, float | None]) -> list[str]:
    return ["undefined" if share is None else f"{share:.2%}" for share in shares.values()]
