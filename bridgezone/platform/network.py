"""`bridgezone network`: analyses a random role network, or a user's own from GraphML."""

import json
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console

from bridgezone.envs.usv_auv.fisher import link_information
from bridgezone.errors import InputError
from bridgezone.graphs.networks.config import GraphFileConfig, NetworkConfig
from bridgezone.graphs.networks.estimates import analytic_estimates, fitted_probabilities
from bridgezone.graphs.networks.given import read_network
from bridgezone.graphs.networks.network import Nodes, ensemble, link_probabilities, model_nodes
from bridgezone.platform.layers import SUFFIXES
from bridgezone.platform.loading import experiment_dict, load_settings
from bridgezone.platform.outputs import local_output
from bridgezone.reports.network_tables import network_tables
from bridgezone.storage.files import FORMAT, write_bytes, write_json
from bridgezone.storage.remote import expanded

_GRAPHML = (".graphml", ".xml")
_OUTPUTS = ("network.json", "topology.png", "paths.png", "clustering.png", "betweenness.png")
# Near the start of each output, so that a later run knows which files it may replace.
_SIGNATURE = "bridgezone network"
_SAME_PLACE = 1e-3  # m


def run_network(file: Path | None, overrides: list[str], as_json: bool, out: Path | None) -> None:
    """Prints the analysis. With `out`, also saves it there with the figures."""
    if out:
        out = local_output(out)
        _check_folder(out)
    nodes, links, summary = _analyse(file, overrides)
    if out:
        _save(out, nodes, links, summary)
    if as_json:
        print(json.dumps({"format": FORMAT, **summary}, indent=2, allow_nan=False))
    else:
        Console().print(network_tables(summary))
    if out:
        Console(stderr=True).out(f"Saved {', '.join(_OUTPUTS)} in {out}", highlight=False)


def link_fims(positions: np.ndarray, gain: float) -> tuple[np.ndarray, np.ndarray]:
    """`[n, n, 2, 2]` the FIM of a USBL fix between two nodes, and `[n, n]` which share a place.

    A fix is the same from either end. At equal depths it has rank 1. In one place there is no
    bearing to measure, and it is zero.
    """
    fims = np.empty((len(positions), len(positions), 2, 2))
    together = np.empty(fims.shape[:2], bool)
    for node, position in enumerate(positions):
        offsets = positions - position
        together[node] = np.linalg.norm(offsets, axis=1) < _SAME_PLACE
        offsets[together[node]] = 1.0
        dx, dy, z = offsets.T
        xx, xy, yy = link_information(dx, dy, z, np.where(together[node], 0.0, gain**2), 0.0)
        fims[node] = np.stack([xx, xy, xy, yy], axis=1).reshape(-1, 2, 2)
    return fims, together


def _analyse(file: Path | None, overrides: list[str]) -> tuple[Nodes, np.ndarray, dict[str, Any]]:
    """The nodes, the links of the first draw, and the summary."""
    config: GraphFileConfig | NetworkConfig
    draws: Iterable[np.ndarray]
    if file and file.suffix.lower() in _GRAPHML:
        config = load_settings(GraphFileConfig, None, overrides)
        nodes, first, notes = read_network(expanded(file), config)
        draws, possible = [first], first
        probabilities = fitted_probabilities(first, nodes.groups)
    elif file and file.suffix.lower() not in SUFFIXES:
        raise InputError(f"{file} is neither a config (.yaml, .yml or .json) nor .graphml.")
    else:
        # A file replaces the default roles and links, but an override changes one of them.
        base = experiment_dict(load_settings(NetworkConfig, file))
        config = load_settings(NetworkConfig, base, overrides)
        nodes, probabilities, notes = model_nodes(config), link_probabilities(config), []
        first = next(rest := ensemble(config))
        draws, possible = chain([first], rest), probabilities > 0

    from bridgezone.graphs.networks.analysis import analyse  # igraph, only once the input is good

    fims, together = link_fims(nodes.positions, config.gain)
    if pairs := int((together & possible).sum()) // 2:
        notes.append(f"Links between nodes in one place, which add nothing to det J: {pairs:,}.")
    summary = {
        "made_by": _SIGNATURE,
        "source": str(file or "the built-in model"),
        "notes": notes,
        "estimates": analytic_estimates(probabilities),
        **analyse(nodes, draws, fims),
        "settings": experiment_dict(config),
    }
    return nodes, first, summary


def _check_folder(out: Path) -> None:
    try:
        if not next(path for path in (out, *out.parents) if path.exists()).is_dir():
            raise InputError(f"--out {out} is not a folder.")
        for path in filter(Path.exists, (out / name for name in _OUTPUTS)):
            if not (path.is_file() and _is_signed(path)):
                raise InputError(
                    f"{path} exists, and this command did not make it. "
                    "Move it, or choose another --out."
                )
    except OSError as error:
        raise InputError(f"Cannot use --out {out}: {error.strerror}.") from None


def _is_signed(path: Path) -> bool:
    with path.open("rb") as existing:
        return _SIGNATURE.encode() in existing.read(128)


def _save(out: Path, nodes: Nodes, links: np.ndarray, summary: dict[str, Any]) -> None:
    from bridgezone.reports.network_figures import draw_figures  # matplotlib is slow to import

    try:
        write_json(out / "network.json", summary)
        for name, png in draw_figures(nodes, links, summary, _SIGNATURE).items():
            write_bytes(out / f"{name}.png", png)
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from None
