"""list, check and pretrain."""

from bridgezone.platform.commands.options import ExperimentName, Out, Overrides
from bridgezone.platform.terminal import console


def list_names() -> None:
    """List the presets, envs and algorithms."""
    from bridgezone.platform.listing import describe_names

    console().print(describe_names())


def check(experiment: ExperimentName, overrides: Overrides = None) -> None:
    """Show the resolved config, roles, spaces and resources. Starts no Ray."""
    from bridgezone.platform.loading import load_experiment
    from bridgezone.platform.sweeps.loading import is_sweep

    if is_sweep(experiment, overrides or ()):
        from bridgezone.platform.sweeps.checking import describe_sweep

        console().print(describe_sweep(experiment, overrides or ()))
        return
    loaded = load_experiment(experiment, overrides or ())
    from bridgezone.platform.checking import describe_plan

    console().print(describe_plan(loaded))


def pretrain(experiment: ExperimentName, overrides: Overrides = None, out: Out = None) -> None:
    """Train and cache the graph autoencoder alone. train does this when it is needed."""
    from bridgezone.platform.loading import load_experiment

    loaded = load_experiment(experiment, overrides or ())
    from bridgezone.platform.pretraining import pretrain_command

    pretrain_command(loaded, out)
