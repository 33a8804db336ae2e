"""The experiment's graph autoencoder, from the cache or trained now."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.registry import make_env, most_copies
from bridgezone.errors import InputError
from bridgezone.models.pretraining_data import PretrainingData
from bridgezone.platform.config import Experiment
from bridgezone.platform.outputs import local_output
from bridgezone.platform.plan import make_plan
from bridgezone.platform.terminal import console, progress_bars
from bridgezone.storage.autoencoders import SavedAutoencoder
from bridgezone.storage.run_folder import require_empty

if TYPE_CHECKING:
    from bridgezone.models.frozen import FrozenAutoencoder

Savable: TypeAlias = "SavedAutoencoder | FrozenAutoencoder"


def autoencoder_for(experiment: Experiment, *, quiet: bool) -> "FrozenAutoencoder":
    from bridgezone.models.pretraining import pretrained_on

    with _bar(quiet) as progress:
        return pretrained_on(_data_of(experiment), progress)


def autoencoder_to_save(experiment: Experiment, *, quiet: bool) -> Savable:
    """A cached one stays as it is stored, which spares the import of torch."""
    with _bar(quiet) as progress:
        data = _data_of(experiment)
        with suppress(InputError):
            return SavedAutoencoder.read(data.cache_entry())
        from bridgezone.models.pretraining import pretrained_on

        return pretrained_on(data, progress)


def _data_of(experiment: Experiment) -> PretrainingData:
    env = experiment.env
    return PretrainingData.collect(
        experiment.gae,
        lambda copies: make_env(env, ZoneConfig(share="none"), min(copies, most_copies(env))),
        experiment.model,
    )


@contextmanager
def _bar(quiet: bool) -> Iterator[Callable[[int, int], None]]:
    with progress_bars(quiet=quiet) as bars:
        task = bars.add_task("autoencoder", total=None, note="")
        yield lambda done, total: bars.update(task, completed=done, total=total)
        bars.update(task, completed=1, total=1)


def pretrain_command(experiment: Experiment, out: Path | None) -> None:
    if not experiment.sharing.shares_graph:
        raise InputError(
            "Only zone.share=graph or both, with an algorithm that learns, uses a GAE."
        )
    if out is not None:
        out = local_output(out)
        require_empty(out)
    autoencoder = autoencoder_to_save(make_plan(experiment).experiment, quiet=False)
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
