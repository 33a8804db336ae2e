"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from bridgezone.errors import InputError

ExperimentName = Annotated[str, typer.Argument(help="A preset's name, or a YAML or JSON file.")]
RunPath = Annotated[str, typer.Argument(help="A run folder, or its s3:// URI.")]
Overrides = Annotated[
    list[str] | None,
    typer.Argument(metavar="[KEY=VALUE]...", help="Settings, such as algorithm.lr=1e-4."),
]
SeedCount = Annotated[int | None, typer.Option("--seeds", metavar="N", help="Seeds 0 to N−1.")]
SeedList = Annotated[
    list[int] | None, typer.Option("--seed", metavar="S", help="One seed. May be repeated.")
]
Out = Annotated[Path | None, typer.Option(help="A new or empty folder.")]
RunOut = Annotated[str | None, typer.Option(help="A new or empty folder, or an s3:// URI.")]
Address = Annotated[
    str | None, typer.Option(help="A Ray cluster, as HOST:PORT or auto. Default: RAY_ADDRESS.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]


def chosen_seeds(count: int | None, listed: list[int] | None) -> int | list[int] | None:
    if count is not None and listed:
        raise InputError("Give --seeds or --seed, not both.")
    return listed or count
