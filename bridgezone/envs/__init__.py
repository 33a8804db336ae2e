"""Batched envs, their PettingZoo adapters, and the bridging zone."""

from bridgezone.lazy import lazy_exports

_EXPORTS = {
    "BatchedEnv": "protocol:BatchedEnv",
    "BridgingZone": "bridging_zone:BridgingZone",
    "Outcome": "protocol:Outcome",
    "Role": "protocol:Role",
    "View": "protocol:View",
    "usv_auv_v0": "usv_auv_v0:",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
