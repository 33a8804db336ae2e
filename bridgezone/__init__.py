"""Multi-agent RL on Ray RLlib, where agents that meet share what they see as a hypergraph."""

from bridgezone.lazy import lazy_exports

_EXPORTS = {
    "InputError": "errors:InputError",
    "SeedsFailed": "platform.training:SeedsFailed",
    "evaluate": "platform.evaluation:evaluate",
    "inspect": "platform.audit.inspection:inspect",
    "load_policy": "platform.policy:load_policy",
    "ray_session": "platform.ray_start:ray_session",
    "render": "platform.audit.rendering:render",
    "report": "platform.reporting:report",
    "resume": "platform.training:resume",
    "sweep": "platform.sweeps.running:sweep",
    "train": "platform.training:train",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
