"""network."""

from pathlib import Path
from typing import Annotated

import typer

from bridgezone.platform.commands.options import AsJson


def network(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE] [KEY=VALUE]...", help="A config or GraphML file; settings."),
    ] = None,
    as_json: AsJson = False,
    out: Annotated[Path | None, typer.Option(help="A folder for the figures and JSON.")] = None,
) -> None:
    """Measure random role networks, or your own network."""
    from bridgezone.platform.network import run_network

    overrides, file = list(arguments or ()), None
    if overrides and ("=" not in overrides[0] or Path(overrides[0]).is_file()):
        file = Path(overrides.pop(0))
    run_network(file, overrides, as_json, out)
