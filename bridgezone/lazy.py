"""Import on first use, so that `--help` and a config error never wait for torch or RLlib."""

from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import Any


def lazy_exports(package: str, exports: Mapping[str, str]) -> Callable[[str], Any]:
    """A package's `__getattr__`. `exports` maps names to "module:attribute" or "module:"."""

    def export(name: str) -> Any:
        if name not in exports:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return resolve_name(f"{package}.{exports[name]}")

    return export
