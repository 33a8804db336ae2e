"""What `bridgezone list` prints."""

import re
from functools import reduce
from importlib.util import find_spec
from pkgutil import iter_modules
from typing import Any

import pettingzoo

from bridgezone.algorithms.config import FAMILIES, ScriptedConfig, algorithm_names
from bridgezone.envs.ids import register
from bridgezone.platform.entries import merge
from bridgezone.platform.layers import preset_files, read_layers


def described_presets() -> tuple[dict[str, str], dict[str, str]]:
    """The descriptions by name: of the experiments, and of the sweeps."""
    known = preset_files()
    experiments: dict[str, str] = {}
    sweeps: dict[str, str] = {}
    for name in known:
        root = reduce(merge, read_layers(name, (), known)).plain()
        (sweeps if "sweep" in root else experiments)[name] = root["description"]
    return experiments, sweeps


def env_ids() -> list[str]:
    """mpe2's are read off its modules' names, because importing it would double the time."""
    register()
    registered = pettingzoo.aec_registry | pettingzoo.parallel_registry
    mpe2: Any = find_spec("mpe2")
    modules = (module.name for module in iter_modules(mpe2.submodule_search_locations))
    ids = {id.replace("-v", "_v") for id in registered}
    return sorted(ids | {f"mpe/{name}" for name in modules if re.search(r"_v\d+$", name)})


def describe_names() -> str:
    described, sweeps = described_presets()
    width = max(map(len, described | sweeps))
    algorithms = {
        ", ".join(algorithm_names(family)): f"{', '.join(family.action_kinds)} actions"
        for family in FAMILIES
    } | {algorithm_names(ScriptedConfig)[0]: "the USV/AUV pilot; nothing is trained"}
    sections = {
        "Presets": [f"{name:<{width}}  {text}" for name, text in sorted(described.items())],
        "Sweeps and studies (bridgezone sweep)": [
            f"{name:<{width}}  {text}" for name, text in sorted(sweeps.items())
        ],
        "Envs (env.id)": [*env_ids(), "package.module:factory", "file.py:factory"],
        "Algorithms (algorithm.name)": [f"{n:<{width}}  {text}" for n, text in algorithms.items()],
    }
    return "\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items())
