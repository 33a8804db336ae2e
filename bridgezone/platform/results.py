"""Seeds' results as a table."""

import statistics
from collections.abc import Mapping
from typing import Any

from rich import box
from rich.table import Table

from bridgezone.platform.terminal import console


def print_results(seeds: Mapping[str, Mapping[str, Any]]) -> None:
    """A row for each seed, then each measure's mean and spread over the finished ones."""
    out = console()
    table = Table("seed", "status", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("env steps", "steps/s", "return"):
        table.add_column(heading, justify="right")
    for seed, entry in seeds.items():
        speed, evaluation = entry.get("steps_per_second"), entry.get("evaluation")
        table.add_row(
            seed,
            entry["status"],
            f"{entry['env_steps']:,}",
            f"{speed:,.0f}" if speed else "",
            f"{evaluation['return']:.2f}" if evaluation else "",
        )
    out.print(table)

    evaluations = [entry["evaluation"] for entry in seeds.values() if "evaluation" in entry]
    if not evaluations:
        return
    episodes = f"{evaluations[0]['episodes']:,} greedy episodes"
    if len(seeds) == 1:
        out.print(f"Means of {episodes}:")
    else:
        out.print(
            f"Mean ± deviation over {len(evaluations)} of {len(seeds)} seeds, {episodes} each:"
        )
    if any(len(set(each["return_by_role"].values())) > 1 for each in evaluations):
        evaluations = [
            {"return": each["return"]}
            | {f"return of {role}": value for role, value in each["return_by_role"].items()}
            | each
            for each in evaluations
        ]
    for name in evaluations[0]:
        values = [evaluation.get(name, "") for evaluation in evaluations]
        if all(isinstance(value, float) for value in values):
            spread = f" ± {statistics.stdev(values):.2f}" if len(values) > 1 else ""
            out.print(f"  {name:<20} {statistics.fmean(values):.2f}{spread}")
    out.print("return is an episode's undiscounted sum of rewards, averaged over agents.")
