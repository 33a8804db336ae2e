"""The measurements of one network, or of many draws, as one JSON-safe summary."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bridgezone.graphs.networks.information import interval
from bridgezone.graphs.networks.metrics import measure
from bridgezone.graphs.networks.network import Nodes

_OVERALL = ("links", "path_length", "diameter", "clustering")
_CONNECTIVITY = ("components", "connected_pairs", "algebraic_connectivity")
_SYMMETRY = (
    "log10_automorphisms",
    "log10_role_automorphisms",
    "distinct_eigenvalues",
    "largest_multiplicity",
)
_BY_NODE = ("degree", "clustering", "betweenness")


def analyse(nodes: Nodes, draws: Iterable[np.ndarray], fims: np.ndarray) -> dict[str, Any]:
    """Means over the draws, with their standard deviations under `spread`. None is undefined.

    Args:
        draws: `[n, n]` adjacency matrices.
        fims: `[n, n, 2, 2]`, the Fisher information of each possible link.
    """
    rows = [measure(links, nodes.groups, fims) for links in draws]
    table = {key: np.array([row[key] for row in rows], float) for key in rows[0]}
    connected, det = table["components"] == 1, table["det_j"]

    def block(keys: Iterable[str]) -> dict[str, Any]:
        return _statistics({key: table[key] for key in keys})

    return {
        "draws": len(rows),
        **block(_OVERALL),
        "largest_diameter": int(np.nan_to_num(table["diameter"]).max()),
        "connectivity": {
            "disconnected_draws": int((~connected).sum()),
            "draws_without_links": int((table["links"] == 0).sum()),
            "path_length_when_connected": _mean(table["path_length"][connected]),
            **block(_CONNECTIVITY),
        },
        "symmetry": {
            "symmetric_draws": int((table["log10_automorphisms"] > 0).sum()),
            **block(_SYMMETRY),
        },
        "information": {"interval": interval(det) if len(det) > 1 else None, **block(["det_j"])},
        "roles": {
            name: {
                "count": int(members.sum()),
                **_statistics({key: table[f"node_{key}"][:, members].mean(1) for key in _BY_NODE}),
                "losing_one": _loss(table, "node", members),
                "losing_all": _loss(table, "role", index),
            }
            for index, (name, members) in enumerate(
                zip(nodes.role_names, nodes.groups, strict=True)
            )
        },
        "nodes": [
            {
                "name": name,
                "role": nodes.roles[index],
                "position": nodes.positions[index].tolist(),
                **{key: _mean(table[f"node_{key}"][:, index]) for key in _BY_NODE},
                "losing_it": _loss(table, "node", index),
            }
            for index, name in enumerate(nodes.names)
        ],
    }


def _loss(table: dict[str, np.ndarray], kind: str, which: int | np.ndarray) -> dict[str, Any]:
    shares, det = table[f"{kind}_loss"][:, which], table["det_j"].mean()
    left = table[f"{kind}_det_j"][:, which].mean()
    return {
        "efficiency": _mean(shares[..., 0]),
        "pairs_cut": _mean(shares[..., 1]),
        "information": max(0.0, float(1 - left / det)) if det else None,
    }


def _statistics(columns: dict[str, np.ndarray]) -> dict[str, Any]:
    defined = {key: column[~np.isnan(column)] for key, column in columns.items()}
    spread = {
        key: float(values.std(ddof=1)) if len(values) > 1 else None
        for key, values in defined.items()
    }
    return {**{key: _mean(values) for key, values in defined.items()}, "spread": spread}


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if values.size else None
