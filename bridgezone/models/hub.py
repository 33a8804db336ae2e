"""Hugging Face models, from their cache, a folder or the hub.

`python -m bridgezone.models.hub [MODEL ...]` caches these models, or else the default ones.
Only loading one imports torch.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from bridgezone.errors import InputError
from bridgezone.models.autoencoder_config import VectorizerConfig, VisionConfig
from bridgezone.models.config import ModelConfig
from bridgezone.storage.remote import expanded


class Pretrained(NamedTuple):
    """Names a model without loading it."""

    name: str
    identity: str
    """Other weights in the same folder have another."""
    setting: str
    """The key that chose it, for messages."""

    @classmethod
    def named(cls, name: str, setting: str) -> "Pretrained":
        folder = expanded(name)
        if not folder.is_dir():
            return cls(name, name, setting)
        files = {file.name: file.stat() for file in sorted(folder.iterdir())}
        stamps = [(file, stat.st_size, stat.st_mtime_ns) for file, stat in files.items()]
        return cls(str(folder.resolve()), f"{folder.resolve()} {stamps}", setting)


@lru_cache(maxsize=4)
def load(model: Pretrained, read: Callable[..., Any]) -> Any:
    """`read(name, **options)`, where the options are for `from_pretrained`."""
    from bridgezone.models.isolation import isolated_torch

    with _quiet(), isolated_torch():
        try:
            try:
                return read(model.name, local_files_only=True)
            except (OSError, ValueError):
                if Path(model.name).is_dir():
                    raise
            _ask_hub(model.name)
            return read(model.name, local_files_only=False)
        except Exception as error:  # The hub's client and each file format have their own kinds.
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise InputError(
                f"Cannot load the model {model.name}. Run once with a network so that it is "
                f"cached, or set {model.setting} to a folder that holds it as safetensors. "
                f"Cause: {cause}"
            ) from None


def read_network(name: str, **options: Any) -> Any:
    """Only from safetensors: a run may name a folder, and nothing in a run is ever unpickled."""
    import torch
    from transformers import AutoConfig, AutoModel

    from bridgezone.models.isolation import best_device

    options["trust_remote_code"] = False
    config = AutoConfig.from_pretrained(name, **options)
    config.transformers_weights = None
    network = AutoModel.from_pretrained(
        name, config=config, dtype=torch.float32, use_safetensors=True, **options
    )
    return network.eval().requires_grad_(False).to(best_device())


def download(name: str) -> None:
    """Put a text or vision model in the Hugging Face cache, so that runs need no network."""
    load(Pretrained.named(name, "the name"), _read_any)


def _read_any(name: str, **options: Any) -> None:
    from transformers import AutoTokenizer, ImageProcessingMixin

    if read_network(name, **options).main_input_name == "pixel_values":
        ImageProcessingMixin.get_image_processor_dict(name, **options)
    else:
        AutoTokenizer.from_pretrained(name, trust_remote_code=False, **options)


def _ask_hub(name: str) -> None:
    """One request, because a download with no network retries each file for a long time."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=10)


@contextmanager
def _quiet() -> Iterator[None]:
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


if __name__ == "__main__":
    defaults = VectorizerConfig().model, ModelConfig().text_model, VisionConfig().model
    try:
        for wanted in sys.argv[1:] or defaults:
            download(wanted)
    except InputError as failure:
        sys.exit(str(failure))
