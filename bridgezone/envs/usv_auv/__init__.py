"""Surface vehicles locate submerged ones by USBL while those collect data from seabed nodes."""

from bridgezone.lazy import lazy_exports

_EXPORTS = {
    "ScriptedPilot": "pilot:ScriptedPilot",
    "UsvAuvConfig": "config:UsvAuvConfig",
    "UsvAuvEnv": "env:UsvAuvEnv",
    "acoustic_gain": "usbl:acoustic_gain",
    "best_point": "planner:best_point",
    "best_reachable_point": "planner:best_reachable_point",
    "error_bounds": "fisher:error_bounds",
    "estimate_position": "usbl:estimate_position",
    "fisher_information": "fisher:fisher_information",
    "log_det": "fisher:log_det",
    "sum_of_bounds": "fisher:sum_of_bounds",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
