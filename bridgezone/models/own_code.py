"""A user's vectorizer and graph builder, as the autoencoder's files and cache key see them.

A saved autoencoder says only that it needs such code. The config that is given with it says where
the code is, so the folder can be moved and can never make anything run.
"""

import hashlib
import inspect
from pathlib import Path
from typing import Any

import numpy as np

from bridgezone import user_code
from bridgezone.errors import InputError
from bridgezone.graphs.proximity import graph_builder
from bridgezone.models.autoencoder_config import AutoencoderConfig

KEYS = (("vectorizer", "name"), ("graph", "builder"))
OWN = "own:code"


def without_code(config: AutoencoderConfig) -> dict[str, Any]:
    settings = config.model_dump(mode="json")
    for section, key in KEYS:
        if ":" in settings[section][key]:
            settings[section][key] = OWN
    return settings


def with_code(saved: dict[str, Any], config: AutoencoderConfig | None) -> AutoencoderConfig:
    given = (config or AutoencoderConfig()).model_dump()
    for section, key in KEYS:
        if ":" in saved[section][key]:
            if ":" not in given[section][key]:
                raise InputError(
                    f"This autoencoder was trained with a user's own gae.{section}.{key}. Load it "
                    "with a config that names that code."
                )
            saved = saved | {section: saved[section] | {key: given[section][key]}}
    return AutoencoderConfig.model_validate(saved)


def code_digest(config: AutoencoderConfig) -> str:
    """Changes with the files that hold the code, and with the edges that a builder gives."""
    digest, settings = hashlib.sha256(), config.model_dump()
    for section, key in KEYS:
        if ":" in (path := settings[section][key]):
            digest.update(path.rpartition(":")[2].encode())
            module = inspect.getmodule(user_code.load(path, f"gae.{section}.{key}"))
            if file := getattr(module, "__file__", None):
                digest.update(Path(file).read_bytes())
    if ":" in config.graph.builder:
        # It may also change with something that it imports.
        clouds = np.random.default_rng(0).normal(size=(16, 12, 2))
        digest.update(graph_builder(config.graph)(clouds).tobytes())
    return digest.hexdigest()
