"""Text embeddings from a Hugging Face model, which is loaded only when the disk cache lacks one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bridgezone.models import hub
from bridgezone.storage.embeddings import EmbeddingStore


class TextEmbedder:
    """The mean, over a text's tokens, of the model's last hidden state.

    Only with a `batch` of 1 are an embedding's last digits independent of the texts around it.
    """

    def __init__(self, name: str, setting: str, batch: int) -> None:
        self._model, self._batch = hub.Pretrained.named(name, setting), batch
        self._store = EmbeddingStore(f"{self._model.identity} {batch}")

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """float32 [texts, size]."""
        return self._store.vectors(texts, self._embed)

    def _embed(self, texts: Sequence[str]) -> np.ndarray:
        # Imported here, so that texts from the cache never wait for torch.
        import torch

        from bridgezone.models.isolation import isolated_torch

        tokenizer, network = hub.load(self._model, read_text_model)
        means = []
        with isolated_torch(), torch.no_grad():
            for first in range(0, len(texts), self._batch):
                batch = list(texts[first : first + self._batch])
                tokens = tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
                tokens = tokens.to(network.device)
                real = tokens["attention_mask"][..., None]
                means.append((network(**tokens).last_hidden_state * real).sum(1) / real.sum(1))
        return torch.cat(means).numpy(force=True)


def read_text_model(name: str, **options: Any) -> tuple[Any, Any]:
    from transformers import AutoTokenizer

    network = hub.read_network(name, **options)
    network.config.use_cache = False
    tokenizer = AutoTokenizer.from_pretrained(
        name, padding_side="right", trust_remote_code=False, **options
    )
    # Without its files, a tokenizer loads empty instead of failing.
    if not set(tokenizer.encode("0")) - set(tokenizer.all_special_ids):
        raise OSError("its tokenizer's files are missing")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer, network.get_encoder() if network.config.is_encoder_decoder else network
