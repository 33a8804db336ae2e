"""The command line. Commands import what they need, so that help and errors come quickly."""

import json
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bridgezone.errors import InputError
from bridgezone.platform.terminal import console

if TYPE_CHECKING:
    from bridgezone.storage.run_folder import Run

app = typer.Typer(
    help="Multi-agent RL, where agents that meet share what they see as a hypergraph.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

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


@app.command()
def train(
    experiment: ExperimentName,
    overrides: Overrides = None,
    seeds: SeedCount = None,
    seed: SeedList = None,
    out: Out = None,
) -> None:
    """Train seeds in parallel, and evaluate each."""
    from bridgezone.platform import training

    if seeds is not None and seed:
        raise InputError("Give --seeds or --seed, not both.")
    chosen = seed or (1 if seeds is None else seeds)
    _report(lambda: training.train(experiment, seeds=chosen, overrides=overrides or (), out=out))


@app.command()
def resume(run: RunPath, overrides: Overrides = None, seeds: SeedCount = None) -> None:
    """Continue a run from its checkpoints, or give it more steps or seeds."""
    from bridgezone.platform import training

    _report(lambda: training.resume(run, seeds=seeds, overrides=overrides or ()))


@app.command()
def check(experiment: ExperimentName, overrides: Overrides = None) -> None:
    """Show the resolved config, roles, spaces and resources. Starts no Ray."""
    from bridgezone.platform.loading import load_experiment

    loaded = load_experiment(experiment, overrides or ())
    from bridgezone.platform.checking import describe_plan

    console().print(describe_plan(loaded))


@app.command()
def pretrain(experiment: ExperimentName, overrides: Overrides = None, out: Out = None) -> None:
    """Train and cache the graph autoencoder alone. train does this when it is needed."""
    from bridgezone.platform.loading import load_experiment

    loaded = load_experiment(experiment, overrides or ())
    from bridgezone.platform.pretraining import pretrain_command

    pretrain_command(loaded, out)


@app.command()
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


@app.command()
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


@app.command("list")
def list_names() -> None:
    """List the presets, envs and algorithms."""
    from bridgezone.platform.listing import describe_names

    console().print(describe_names())


def _report(start: Callable[[], "Run"]) -> None:
    from bridgezone.platform.results import print_results
    from bridgezone.platform.training import Interrupted, SeedsFailed

    try:
        run = start()
    except (SeedsFailed, Interrupted) as stop:
        print_results(stop.run.summary["seeds"])
        console(stderr=True).print(str(stop))
        raise typer.Exit(130 if isinstance(stop, Interrupted) else 1) from None
    print_results(run.summary["seeds"])
    console().print(f"\nRun folder: {run.path}")
    if any(run.path.glob("*/events.out.tfevents.*")):
        # Beside our own program, since the virtual environment may not be active.
        program = Path(sys.executable).with_name("tensorboard")
        command = [str(program) if program.exists() else program.name, "--logdir", str(run.path)]
        console().print(f"Curves:     {shlex.join(command)}")


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except (InputError, OSError) as error:
        console(stderr=True).print(f"Error: {error}")
        sys.exit(1)
