"""The commands that play a saved policy."""

import json
from pathlib import Path
from typing import Annotated

import typer

from bridgezone.platform.commands.options import AsJson, RunPath, SeedList

Changes = Annotated[
    list[str] | None,
    typer.Argument(metavar="[KEY=VALUE]...", help="A changed env or zone, as zone.radius=0.5."),
]
Revoke = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Cut an agent or role out of every zone. May be repeated."),
]
OneSeed = Annotated[
    int | None, typer.Option(metavar="S", help="Whose policy. The default is the lowest seed's.")
]
EpisodeNumber = Annotated[
    int, typer.Option(metavar="N", help="Which of evaluate's episodes: the env's reset seed.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")]


def evaluate(
    run: RunPath,
    overrides: Changes = None,
    episodes: Annotated[int | None, typer.Option(help="For each seed.")] = None,
    seed: SeedList = None,
    revoke: Revoke = None,
    as_json: AsJson = False,
) -> None:
    """Play a run's final policies, in its own env or a changed one. Starts no Ray.

    With --revoke or a changed zone, it also plays them unchanged and shows the difference.
    """
    from bridgezone.platform import evaluation
    from bridgezone.platform.audit.costs import print_costs
    from bridgezone.platform.results import print_results

    results = evaluation.evaluate(
        run, episodes=episodes, seeds=seed or None, overrides=overrides or (), revoke=revoke or ()
    )
    if as_json:
        print(json.dumps(results, indent=2))
    elif "changed" in results:
        print_costs(results)
    else:
        print_results(results["seeds"])


def inspect(
    run: RunPath,
    overrides: Changes = None,
    seed: OneSeed = None,
    episode: EpisodeNumber = 0,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .html or .jsonl.")] = None,
    revoke: Revoke = None,
    start: Annotated[int, typer.Option(metavar="STEP", help="The first step to keep.")] = 0,
    steps: Annotated[int, typer.Option(metavar="N", help="Most steps to keep.")] = 1_000,
    overwrite: Overwrite = False,
) -> None:
    """Step through one episode on an offline page: zones, graphs, attention and actions."""
    from bridgezone.platform.audit import inspection

    written = inspection.inspect(
        run,
        seed=seed,
        episode=episode,
        out=out,
        overrides=overrides or (),
        revoke=revoke or (),
        start=start,
        steps=steps,
        overwrite=overwrite,
    )
    print(f"Saved {written}")


def render(
    run: RunPath,
    overrides: Changes = None,
    seed: OneSeed = None,
    episode: EpisodeNumber = 0,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="A .gif or .mp4.")] = None,
    revoke: Revoke = None,
    fps: Annotated[float | None, typer.Option(help="The default is the env's own.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Film one episode, without a display. A USV/AUV mission also gets its tracks."""
    from bridgezone.platform.audit import rendering

    for written in rendering.render(
        run,
        seed=seed,
        episode=episode,
        out=out,
        overrides=overrides or (),
        revoke=revoke or (),
        fps=fps,
        overwrite=overwrite,
    ):
        print(f"Saved {written}")
