"""Imports a user's file and its sibling modules into a package of their own.

Two runs may both have a `utils.py`, so neither goes on `sys.path`. The package's name spells out
its folder, which lets any process unpickle the classes in it.
"""

import builtins
import importlib
import sys
from collections.abc import Sequence
from functools import cache, partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any
from urllib.parse import quote, unquote

from bridgezone.user_code.references import FileReference

_PREFIX = "bridgezone.user_code.in:"
# A checkout of one of these beside the file must not become a second set of their classes.
_SHARED = {"bridgezone", "gymnasium", "pettingzoo", *sys.stdlib_module_names}

_stamps: dict[str, dict[Path, tuple[int, int] | None]] = {}


def search_path(reference: FileReference) -> tuple[str, ...]:
    own = (reference.folder / reference.file).parent
    return tuple(dict.fromkeys([str(own), str(reference.folder)]))


def import_file(reference: FileReference) -> ModuleType:
    """Afresh, if any of the package's files has changed since it was imported."""
    package = _package(reference)
    if any(_stamp(file) != stamp for file, stamp in _stamps.get(package, {}).items()):
        forget(reference)
    name = f"{package}.{_escaped(reference.file.stem)}"
    if name not in sys.modules:
        importlib.invalidate_caches()
    return importlib.import_module(name)


def forget(reference: FileReference) -> None:
    package = _package(reference)
    _stamps.pop(package, None)
    is_sibling.cache_clear()
    for name in [name for name in sys.modules if f"{name}.".startswith(f"{package}.")]:
        del sys.modules[name]


@cache
def is_sibling(name: str, folders: tuple[str, ...]) -> bool:
    """Whether `import name` means the user's own. A bare folder yields to an installed package."""
    spec = None if name in _SHARED else PathFinder.find_spec(name, folders)
    if spec is None or spec.origin is not None:
        return spec is not None
    installed = PathFinder.find_spec(name)
    return installed is None or installed.origin is None


def _package(reference: FileReference) -> str:
    return _PREFIX + ":".join(map(_escaped, search_path(reference)))


def _escaped(text: str) -> str:
    return quote(text).replace(".", "%2E")


def _folders(package: str) -> tuple[str, ...]:
    return tuple(map(unquote, package.removeprefix(_PREFIX).split(":")))


def _stamp(file: Path) -> tuple[int, int] | None:
    return (file.stat().st_mtime_ns, file.stat().st_size) if file.exists() else None


def _import(
    package: str,
    name: str,
    globals: Any = None,
    locals: Any = None,
    fromlist: Any = (),
    level: int = 0,
) -> ModuleType:
    top = name.partition(".")[0]
    if level or not is_sibling(top, _folders(package)):
        return builtins.__import__(name, globals, locals, fromlist, level)
    module = builtins.__import__(f"{package}.{name}", globals, locals, fromlist)
    return module if fromlist else sys.modules[f"{package}.{top}"]


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, package: str) -> None:
        super().__init__(name, path)
        self._package = package

    def get_code(self, fullname: str) -> CodeType:
        """From the source alone: no bytecode is read from a run folder, or left in one."""
        return self.source_to_code(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        _stamps.setdefault(self._package, {})[Path(self.path)] = _stamp(Path(self.path))
        own_import = {"__import__": partial(_import, self._package)}
        vars(module)["__builtins__"] = vars(builtins) | own_import
        super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if not name.startswith(_PREFIX):
            return None
        folders, _, inner = name.removeprefix(_PREFIX).partition(".")
        package = _PREFIX + folders
        if not inner:
            root = ModuleSpec(name, None, is_package=True)
            root.submodule_search_locations = list(_folders(package))
            return root
        spec = PathFinder.find_spec(name, path)
        if spec is None:  # The file's name may have dots in it, or letters that were escaped.
            file = Path((path or [""])[0], f"{unquote(name.rpartition('.')[2])}.py")
            spec = ModuleSpec(name, None, origin=str(file)) if file.is_file() else None
        if spec is not None and spec.origin is not None and spec.origin.endswith(".py"):
            spec.loader, spec.has_location = _Loader(name, spec.origin, package), True
        return spec


sys.meta_path.insert(0, _Finder)
