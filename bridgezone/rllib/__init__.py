"""For hand-written scripts: our parts under RLlib's algorithms, and our algorithms under Tune."""

from bridgezone.lazy import lazy_exports

_EXPORTS = {
    "EpisodeMetrics": "callbacks:EpisodeMetrics",
    "ExperimentAlgorithm": "tunable:ExperimentAlgorithm",
    "Task": "task:Task",
    "ZoneEnv": "env:ZoneEnv",
    "algorithm_config": "tunable:algorithm_config",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
