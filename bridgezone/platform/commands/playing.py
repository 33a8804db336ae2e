"""The commands that play a saved policy."""

import json
from typing import Annotated

import typer

from bridgezone.platform.commands.options import (
    AsJson,
    Overrides,
    RunPath,
    SeedList,
)


def evaluate(
    run: RunPath,
    overrides: Overrides = None,
    episodes: Annotated[int | None, typer.Option(help="For each seed.")] = None,
    seed: SeedList = None,
    as_json: AsJson = False,
) -> None:
    """Play a run's final policies, in its own env or a changed one. Starts no Ray."""
    from bridgezone.platform import evaluation
    from bridgezone.platform.results import print_results

    results = evaluation.evaluate(
        run, episodes=episodes, seeds=seed or None, overrides=overrides or ()
    )
    if as_json:
        print(json.dumps(results, indent=2))
    else:
        print_results(results["seeds"])
