"""The experiment's graph autoencoder, from the cache or trained now."""

from pathlib import Path

from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.registry import make_env, most_copies
from bridgezone.errors import InputError
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.pretraining import pretrained
from bridgezone.platform.config import Experiment
from bridgezone.platform.outputs import local_output
from bridgezone.platform.plan import make_plan
from bridgezone.platform.terminal import console, progress_bars
from bridgezone.storage.run_folder import require_empty


def autoencoder_for(experiment: Experiment, *, quiet: bool) -> FrozenAutoencoder:
    env = experiment.env
    with progress_bars(quiet=quiet) as bars:
        task = bars.add_task("autoencoder", total=None, note="")
        autoencoder = pretrained(
            experiment.gae,
            lambda copies: make_env(env, ZoneConfig(share="none"), min(copies, most_copies(env))),
            progress=lambda done, total: bars.update(task, completed=done, total=total),
            model=experiment.model,
        )
        bars.update(task, completed=1, total=1)
    return autoencoder


def pretrain_command(experiment: Experiment, out: Path | None) -> None:
    if not experiment.sharing.shares_graph:
        raise InputError(
            "Only zone.share=graph or both, with an algorithm that learns, uses a GAE."
        )
    if out is not None:
        out = local_output(out)
        require_empty(out)
    autoencoder = autoencoder_for(make_plan(experiment).experiment, quiet=False)
    held_out = autoencoder.report["held_out"]
    spread = ", ".join(f"{value:.3f}" for value in autoencoder.report["latent_spread"])
    lines = [
        "On held-out episodes:",
        f"  mean absolute error  {held_out['mae']:.4f}",
        f"  label KL             {held_out['kl']:.4f}",
        f"  edge length          {held_out['edge_length']:.2f}",
        f"Spread of the latents: {spread}",
    ]
    if out is not None:
        autoencoder.save(out)
        lines.append(f"Saved in {out}")
    console().print("\n".join(lines))
