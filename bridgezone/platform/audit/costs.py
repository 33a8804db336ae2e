"""What a change to the zone costs, as a table."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.table import Table

from bridgezone.platform.terminal import console

COLUMNS = (("unchanged", ""), ("evaluation", ""), ("difference", "+"))
"""Each one's key, and its sign in a format."""


def print_costs(results: Mapping[str, Any]) -> None:
    """Each seed's return with and without the change, then every measure's mean over the seeds."""
    out = console()
    seeds = {seed: _flat(entry) for seed, entry in results["seeds"].items()}
    done = [entry for entry in seeds.values() if "evaluation" in entry]
    changes = [f"{key}={_text(value)}" for key, value in results["changed"].items()]
    if results["revoked"]:
        changes.append(f"revoked {', '.join(results['revoked'])}")
    episodes = done[0]["evaluation"]["episodes"]
    out.print(f"Changed: {'; '.join(changes)}. Both play the same {episodes:,} greedy episodes.")

    by_seed = _table("return of seed")
    for seed, entry in seeds.items():
        finished = "evaluation" in entry
        by_seed.add_row(seed, *(_cells([entry], "return") if finished else [entry["status"]]))
    if len(seeds) > 1:
        out.print(by_seed)
        out.print(f"Mean ± deviation over {len(done)} of {len(seeds)} seeds:")
    by_measure = _table("measure")
    for name in done[0]["difference"]:
        if all(isinstance(entry["difference"].get(name), float) for entry in done):
            by_measure.add_row(name, *_cells(done, name))
    out.print(by_measure)
    out.print("return is an episode's undiscounted sum of rewards, averaged over agents.")
    if results["revoked"]:
        out.print("Revoking cuts the zone. What the env itself passes between agents still passes.")


def _flat(entry: Mapping[str, Any]) -> Mapping[str, Any]:
    """Each role's return becomes a measure, unless all are equal."""
    if "evaluation" not in entry or len(set(entry["unchanged"]["return_by_role"].values())) < 2:
        return entry
    return {
        key: {"return": entry[key]["return"]}
        | {f"return of {role}": value for role, value in entry[key]["return_by_role"].items()}
        | entry[key]
        for key, _ in COLUMNS
    }


def _text(value: Any) -> str:
    return "null" if value is None else str(value)


def _table(first: str) -> Table:
    table = Table(first, box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("unchanged", "changed", "difference"):
        table.add_column(heading, justify="right")
    return table


def _cells(entries: Sequence[Mapping[str, Any]], name: str) -> list[str]:
    cells = []
    for key, sign in COLUMNS:
        values = [entry[key][name] for entry in entries]
        spread = f" ± {statistics.stdev(values):.2f}" if len(values) > 1 else ""
        cells.append(f"{statistics.fmean(values):{sign}z.2f}{spread}")
    return cells
