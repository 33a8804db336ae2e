import json

import pytest
import torch
from transformers import GPT2Config, GPT2Model

from bridgezone.errors import InputError
from bridgezone.models import hub


@pytest.mark.parametrize("file", ["pytorch_model.bin", "adapter_model.bin"])
def test_weights_that_are_a_pickle_are_never_read(tmp_path, monkeypatch, file):
    config = GPT2Config(n_embd=8, n_layer=1, n_head=1, vocab_size=8)
    torch.save(GPT2Model(config).state_dict(), tmp_path / file)
    named = {"transformers_weights": file} if file.startswith("adapter") else {}
    (tmp_path / "config.json").write_text(json.dumps(config.to_dict() | named))
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("a pickle was read"))
    with pytest.raises(InputError, match="safetensors"):
        hub.load(hub.Pretrained.named(str(tmp_path), "model.text_model"), hub.read_network)
