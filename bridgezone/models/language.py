"""Text embeddings from a Hugging Face model, which is loaded only when the disk cache lacks one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bridgezone.errors import InputError
from bridgezone.models.isolation import isolated_torch
from bridgezone.storage.embeddings import EmbeddingStore

BATCH = 128


class TextEmbedder:
    """The mean, over a text's tokens, of the model's last hidden state."""

    def __init__(self, model_name: str) -> None:
        folder = Path(model_name).expanduser()
        self._name = identity = model_name
        if folder.is_dir():
            self._name = str(folder.resolve())
            # Other weights in the same folder must not find the old vectors.
            files = {file.name: file.stat() for file in sorted(folder.iterdir())}
            stamps = [(name, stat.st_size, stat.st_mtime_ns) for name, stat in files.items()]
            identity = f"{self._name} {stamps}"
        self._identity = identity
        self._store = EmbeddingStore(identity)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """float32 [texts, size]."""
        return self._store.vectors(texts, self._embed)

    def _embed(self, texts: Sequence[str]) -> np.ndarray:
        means = []
        with isolated_torch(), torch.no_grad():
            tokenizer, model = _load(self._name, self._identity)
            for first in range(0, len(texts), BATCH):
                batch = list(texts[first : first + BATCH])
                tokens = tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
                real = tokens["attention_mask"][..., None]
                means.append((model(**tokens).last_hidden_state * real).sum(1) / real.sum(1))
        return torch.cat(means).numpy()


def download(model_name: str) -> None:
    """Put a model in the Hugging Face cache, so that later runs need no network."""
    _load(model_name, model_name)


@cache
def _load(name: str, identity: str) -> tuple[Any, Any]:
    """The tokenizer and the model, loaded once for each identity."""
    with _quiet():
        try:
            try:
                return _read(name, local_files_only=True)
            except (OSError, ValueError):
                if Path(name).is_dir():
                    raise
            _ask_hub(name)
            return _read(name, local_files_only=False)
        except Exception as error:  # The hub's client and each file format have their own kinds.
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise InputError(
                f"Cannot load the language model {name}. Run once with a network so that it is "
                f"cached, or set gae.vectorizer.model to a folder that holds it. Cause: {cause}"
            ) from None


def _ask_hub(name: str) -> None:
    """One request, because a download with no network retries each file for a long time."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=10)


def _read(name: str, local_files_only: bool) -> tuple[Any, Any]:
    from transformers import AutoModel, AutoTokenizer

    options: dict[str, Any] = {"local_files_only": local_files_only, "trust_remote_code": False}
    model = AutoModel.from_pretrained(name, dtype=torch.float32, **options).eval()
    model.config.use_cache = False
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side="right", **options)
    # Without its files, a tokenizer loads empty instead of failing.
    if not set(tokenizer.encode("0")) - set(tokenizer.all_special_ids):
        raise OSError("its tokenizer's files are missing")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer, model.get_encoder() if model.config.is_encoder_decoder else model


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
