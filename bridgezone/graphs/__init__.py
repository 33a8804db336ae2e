"""Proximity graphs, bridging hypergraphs and random role networks: arrays in, arrays out."""

from bridgezone.lazy import lazy_exports

_EXPORTS = {
    "bridge": "bridging:bridge",
    "knn_gabriel": "proximity:knn_gabriel",
}
__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
