"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

ExperimentName = Annotated[str, typer.Argument(help="A preset's name, or a YAML or JSON file.")]
RunPath = Annotated[Path, typer.Argument(help="A run folder.")]
Overrides = Annotated[
    list[str] | None,
    typer.Argument(metavar="[KEY=VALUE]...", help="Settings, such as algorithm.lr=1e-4."),
]
SeedCount = Annotated[int | None, typer.Option("--seeds", metavar="N", help="Seeds 0 to N−1.")]
SeedList = Annotated[
    list[int] | None, typer.Option("--seed", metavar="S", help="One seed. May be repeated.")
]
Out = Annotated[Path | None, typer.Option(help="A new or empty folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
