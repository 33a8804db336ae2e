"""A sweep's ranking as tables."""

import math
from collections.abc import Sequence

from rich import box
from rich.table import Table

from bridgezone.platform.sweeps.config import SweepConfig
from bridgezone.platform.sweeps.outcome import Outcome
from bridgezone.platform.sweeps.ranking import Standing
from bridgezone.platform.terminal import console
from bridgezone.storage.sweep_folder import Sweep, shown

MOST_ROWS = 20
"""Beyond these, only each arm's best and the failed are shown."""


def announce(settings: SweepConfig, standing: Standing, *, quiet: bool) -> None:
    """One line for a config that has ended."""
    config, score = standing.config, _score(standing, settings.metric)
    result = f"{settings.metric} {score}" if score else _status(standing)
    name = f"{config.name} ({config.label})" if config.values else config.name
    console(stderr=True, quiet=quiet).print(f"{name}: {result}")


def print_ranking(sweep: Sweep) -> None:
    outcome, out = Outcome.of(sweep), console()
    settings, tried = outcome.settings, outcome.tried
    best = {standing.config.arm: standing for standing in reversed(tried)}
    rows = [
        (rank, standing)
        for rank, standing in enumerate(tried, 1)
        if rank <= MOST_ROWS or standing.errors or best[standing.config.arm] is standing
    ]
    direction = "highest" if settings.mode == "max" else "lowest"
    out.print(f"\nBy {settings.metric}, {direction} first. {_over(settings.seed_list)}")
    _print_table(settings, rows)
    if len(rows) < len(tried):
        out.print(f"{len(tried) - len(rows)} more are in sweep.json.\n")
    if outcome.confirmed:
        out.print(f"On fresh seeds, which had no say in the choice. {_over(settings.fresh_seeds)}")
        _print_table(settings, list(enumerate(outcome.confirmed, 1)))
    if any(name.startswith("return") for name in (settings.metric, *settings.show)):
        out.print("return is an episode's undiscounted sum of rewards, averaged over agents.")


def _over(seeds: Sequence[int]) -> str:
    return f"Mean ± deviation over {len(seeds)} seeds:" if seeds[1:] else "One seed, so no spread:"


def _print_table(settings: SweepConfig, rows: Sequence[tuple[int, Standing]]) -> None:
    metrics = list(dict.fromkeys([settings.metric, *settings.show]))
    keys = list(dict.fromkeys(key for _, standing in rows for key in standing.config.values))
    ends = [key.rpartition(".")[2] for key in keys]
    headings = [
        end if [*metrics, *ends].count(end) == 1 else key.removeprefix("env.kwargs.")
        for key, end in zip(keys, ends, strict=True)
    ]
    table = Table("", "config", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in (*metrics, *headings):
        table.add_column(heading, justify="right")
    for rank, standing in rows:
        values = standing.config.values
        table.add_row(
            str(rank) if standing.status == "done" else "",
            standing.config.name,
            _score(standing, settings.metric) or _status(standing),
            *(_score(standing, metric) for metric in metrics[1:]),
            *(shown(values[key]) if key in values else "" for key in keys),
        )
    # Whole numbers matter more than fitting a narrow terminal.
    out = console()
    out.width = 10_000
    out.print(table)


def _score(standing: Standing, metric: str) -> str:
    if (mean := standing.mean(metric)) is None:
        return ""
    decimals = min(max(2, 3 - math.floor(math.log10(abs(mean) or 1))), 8)
    spread = standing.spread(metric)
    return f"{mean:.{decimals}f}" + ("" if spread is None else f" ± {spread:.{decimals}f}")


def _status(standing: Standing) -> str:
    if standing.status == "pruned":
        return f"pruned at {standing.config.pruned_at:,} steps"
    if seeds := [seed for seed in standing.errors if seed]:
        return f"failed: seed{'s' if seeds[1:] else ''} {', '.join(seeds)}"
    return standing.status
