"""What `bridgezone list` prints."""

from bridgezone.algorithms.config import FAMILIES, ScriptedConfig, algorithm_names
from bridgezone.envs.registry import known_ids
from bridgezone.platform.loading import presets
from bridgezone.platform.sweeps.loading import sweep_presets


def describe_names() -> str:
    described, sweeps = presets(), sweep_presets()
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
        "Envs (env.id)": [*known_ids(), "package.module:factory", "file.py:factory"],
        "Algorithms (algorithm.name)": [f"{n:<{width}}  {text}" for n, text in algorithms.items()],
    }
    return "\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items())
