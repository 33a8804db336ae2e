"""The layers of a config: a chain of presets and files joined by `extends`, then the overrides."""

import os
import stat
from collections.abc import Mapping, Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from bridgezone.errors import InputError, suggestion
from bridgezone.platform.entries import Builder, Entry, dotted, expand_dots, merge, nest
from bridgezone.platform.yaml_text import parse_yaml
from bridgezone.user_code.references import anchored, rewritten

MAX_BYTES = 256 * 1024
MAX_FILES = 16
MODEL_KEYS = ("model.text_model", "gae.vectorizer.model", "gae.vision.model")
SUFFIXES = (".yaml", ".yml", ".json")

Source = str | Path | Mapping[str, Any]
Overrides = Sequence[str] | Mapping[str, Any]


def preset_files() -> dict[str, Path]:
    folder = Path(str(files("bridgezone") / "tune_configs"))
    return {path.stem: path for path in sorted(folder.rglob("*.yaml"))}


def read_layers(source: Source, overrides: Overrides, presets: Mapping[str, Path]) -> list[Entry]:
    """Lowest first, each a mapping with no `extends` left in it."""
    layers = [*_read_chain(source, presets), _anchor(_read_overrides(overrides), Path())]
    # What is wrong with the whole, such as a missing key, is the source's fault.
    layers[-1].place = layers[-2].place
    for rank, layer in enumerate(layers):
        for _, entry in layer.walk():
            entry.layer = rank
    return layers


def _read_chain(source: Source, presets: Mapping[str, Path]) -> list[Entry]:
    paths: list[Path] = []
    if isinstance(source, Mapping):
        chain = [_anchor(expand_dots(Builder().from_python(source, "the config")), Path())]
    else:
        paths.append(_locate(os.fspath(source), Path(), presets))
        chain = [_read_file(paths[0])]
    while (parent := chain[0].value.pop("extends", None)) and parent.value is not None:
        if not isinstance(parent.value, str):
            raise parent.error("extends takes one preset's name or one path.")
        try:
            path = _locate(parent.value, paths[-1].parent if paths else Path(), presets)
        except InputError as error:
            raise parent.error(f"extends: {error}") from None
        if any(path.samefile(earlier) for earlier in paths):
            raise parent.error(f"extends makes a loop: {' -> '.join(map(str, [*paths, path]))}.")
        if len(paths) == MAX_FILES:
            raise parent.error(f"extends joins more than {MAX_FILES} files.")
        paths.append(path)
        chain.insert(0, _read_file(path))
    return chain


def _locate(name: str, folder: Path, presets: Mapping[str, Path]) -> Path:
    if name in presets:
        return presets[name]
    path = folder / os.path.expanduser(name)  # noqa: PTH111, since pathlib raises on ~nobody
    if path.suffix.lower() not in SUFFIXES:
        if not presets:
            raise InputError(f"{name} is not a .yaml, .yml or .json file.")
        raise InputError(
            f"{name} is neither a preset nor a .yaml, .yml or .json file. "
            + suggestion(name, presets)
        )
    try:
        status = path.stat()
    except (OSError, ValueError) as error:
        hint = f" The preset's name is {path.stem}." if path.stem in presets else ""
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}.{hint}") from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path} is not a file.")
    if status.st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 1024} KiB, the limit for a config.")
    return path


def _read_file(path: Path) -> Entry:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    root = parse_yaml(content, lambda line: f"{path}, line {line}")
    if not isinstance(root.value, dict | None):
        raise root.error("a config is a mapping, with lines such as `key: value`.")
    return _anchor(expand_dots(Entry(root.value or {}, str(path))), path.parent)


def _anchor(layer: Entry, folder: Path) -> Entry:
    """Makes each `file.py:name` and model folder that was written in `folder` hold anywhere."""
    change = partial(anchored, base=folder)
    for key, entry in list(layer.walk()):
        entry.folder = folder
        if isinstance(entry.value, dict):
            entry.value = {rewritten(name, change, key): x for name, x in entry.value.items()}
        elif isinstance(entry.value, str):
            entry.value = rewritten(entry.value, change, key)
            if any(name in dotted(key) for name in MODEL_KEYS) and (folder / entry.value).is_dir():
                entry.value = str((folder / entry.value).resolve())
    return layer


def _read_overrides(overrides: Overrides) -> Entry:
    if isinstance(overrides, Mapping):
        builder = Builder()
        entries = {
            key: builder.from_python(value, f"override {key}") for key, value in overrides.items()
        }
        return expand_dots(Entry(entries, "overrides"))
    layer = Entry({}, "overrides")
    for text in [overrides] if isinstance(overrides, str) else overrides:
        layer = merge(layer, _read_override(text))
    return layer


def _read_override(text: str) -> Entry:
    key, _, value = (part.strip() for part in text.partition("="))
    if not value:
        raise InputError(f"override {text}: write it as key=value, with no spaces around the =.")
    return nest(key, parse_yaml(value, lambda _: f"override {text}"))
