"""The command line."""

import gc
import sys

import typer

from bridgezone.errors import InputError
from bridgezone.platform.commands import network, playing, report, setting_up, sweep, training
from bridgezone.platform.terminal import console

app = typer.Typer(
    help="Multi-agent RL, where agents that meet share what they see as a hypergraph.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (
    training.train,
    sweep.sweep,
    training.resume,
    setting_up.check,
    setting_up.pretrain,
    playing.evaluate,
    playing.inspect,
    playing.render,
    report.report,
    network.network,
):
    app.command()(command)
app.command("list")(setting_up.list_names)


def main() -> None:
    # A full collection of all that torch or Ray imports takes 0.2 s, so they are made rarer.
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except (InputError, OSError) as error:
        console(stderr=True).print(f"Error: {error}")
        sys.exit(1)
