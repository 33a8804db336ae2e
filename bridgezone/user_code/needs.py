"""Which files a user's code needs: those that it imports, names or is seen to read."""

import ast
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Any

from bridgezone.errors import InputError
from bridgezone.user_code.importing import is_sibling, search_path
from bridgezone.user_code.references import FileReference

MOST_BYTES = 50 * 2**20
MOST_FILES = 5_000
SECRETS = ("*secret*", "*credential*", "*passw*", "*token", "*token.*", "*api?key*", "*apikey*")
KEYS = ("*.env", "*.pem", "*.key", "*.p12", "*.pfx", "id_rsa*", "id_ecdsa*", "id_ed25519*")
FOREIGN_FOLDERS = ("pyvenv.cfg", "conda-meta", "run.json")
"""A folder that holds one of these is an environment or a run."""

_EVENTS = ("open", "os.listdir", "os.scandir")
_watchers: list[set[Path]] = []


@contextmanager
def watching_reads() -> Iterator[set[Path]]:
    """The files that Python opens for reading meanwhile, and the folders that it lists."""
    _install_hook()
    _watchers.append(set())
    try:
        yield _watchers[-1]
    finally:
        _watchers.pop()


@cache
def _install_hook() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if not _watchers or event not in _EVENTS or isinstance(arguments[0], int):
            return
        if event == "open":
            wanted = not arguments[2] & os.O_WRONLY
        else:  # Every import lists folders too.
            wanted = "importlib" not in sys._getframe(1).f_code.co_filename
        if wanted:
            path = os.fsdecode(arguments[0] or ".")
            _watchers[-1].add(Path(os.path.abspath(path)))  # noqa: PTH100

    sys.addaudithook(note)


def needed_files(
    references: Sequence[FileReference], read: set[Path], texts: set[str], listed: Sequence[str]
) -> list[Path]:
    """The files to copy, for references that work in one folder.

    Args:
        read: What the code was seen to read or list.
        texts: The config's, of which some may name files.
        listed: Files, folders and patterns that the user asks for.
    """
    folder, modules = references[0].folder, set[Path]()
    # The code may have put folders of its own on the import path.
    added = [str(folder / x) for x in sys.path if _is_own(_normal(folder / x / "x.py"), folder)]
    for reference in references:
        folders = (*search_path(reference), *added)
        modules, texts = _follow(folder / reference.file, folders, modules, texts)
    # What is named by an absolute path is read from there by the copy too.
    fixed = {Path(os.path.expanduser(text)) for text in texts}  # noqa: PTH111, never raises
    fixed = {path for path in fixed if folder in path.parents}
    read = {file for file in read if fixed.isdisjoint([file, *file.parents])}
    searched = {place for place in read if place.is_relative_to(folder) and place.is_dir()}
    read = {file for file in read if _may_copy(file, folder)} - modules
    places = {folder} | {file.parent for file in read | modules}
    names = [text for text in texts if len(text) < 256 and not Path(text).is_absolute()]
    named = {_normal(place / name) for place in places for name in names}
    # A name that the code computes, such as maps/{level}.txt, will be another in a later episode.
    patterns = {(file.parent, 0, file.suffix) for file in read - named if file.parent != folder}
    # So will one that it picks from a listing.
    patterns |= {
        (place, depth, file.suffix)
        for file in read
        for depth, place in enumerate(file.parents)
        if place in searched
    }
    alike = (
        file
        for place, depth, suffix in patterns
        for file in place.glob("*/" * depth + "*")
        if file.suffix == suffix
    )
    found = [*read, *named, *(file for file in alike if not file.is_symlink())]
    modules = {file for file in modules if file.is_relative_to(folder)}
    chosen = {folder / reference.file for reference in references}
    chosen |= {file for file in modules if not _is_secret(file.name)}
    return _within_limits(folder, chosen, (f for f in found if _may_copy(f, folder)), listed)


def matches(folder: Path, pattern: str) -> Iterator[Path]:
    """The files that an entry of `env.files` means. One named exactly is never held back."""
    if Path(pattern).is_absolute() or ".." in Path(pattern).parts or not Path(pattern).parts:
        raise InputError(f"env.files: {pattern!r} must be a path inside {folder}.")
    if (folder / pattern).is_file():
        yield folder / pattern
        return
    for match in folder.glob(pattern):
        files = match.rglob("*") if match.is_dir() else [match]
        yield from (file for file in files if _may_copy(file, folder))


def _within_limits(
    folder: Path, chosen: set[Path], found: Iterable[Path], listed: Sequence[str]
) -> list[Path]:
    sizes, total = dict[Path, int](), 0
    for source in (chosen, found, *(matches(folder, pattern) for pattern in listed)):
        for file in source:
            if file not in sizes:
                sizes[file] = file.stat().st_size
                total += sizes[file]
            if total > MOST_BYTES or len(sizes) > MOST_FILES:
                raise InputError(
                    f"A run holds at most {MOST_BYTES >> 20} MiB or {MOST_FILES:,} files of your "
                    f"code and data. The largest is {max(sizes, key=sizes.__getitem__)}. Keep "
                    f"large data out of it by naming the file or its folder by an absolute path."
                )
    return sorted(sizes)


def _follow(
    entry: Path, folders: tuple[str, ...], modules: set[Path], texts: set[str]
) -> tuple[set[Path], set[str]]:
    """Adds the modules that `entry` may import, inside functions too, and their texts."""
    modules, texts, waiting = modules | {entry}, set(texts), [entry]
    while waiting:
        file = waiting.pop()
        try:
            nodes = list(ast.walk(ast.parse(file.read_bytes())))
        except (SyntaxError, ValueError):  # It is compiled, or it fails when it is imported.
            continue
        texts |= {n.value for n in nodes if isinstance(n, ast.Constant) and type(n.value) is str}
        imported = {each for node in nodes for each in _imported(node, file, folders)} - modules
        modules |= imported
        waiting += imported
    return modules, texts


def _imported(node: ast.AST, file: Path, folders: tuple[str, ...]) -> Iterator[Path]:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return
    module, level = getattr(node, "module", None), getattr(node, "level", 0)
    for alias in node.names:
        parts = [*(module.split(".") if module else []), *alias.name.split(".")]
        if not level and not is_sibling(parts[0], folders):
            continue
        for start in list(file.parents)[level - 1 : level] if level else map(Path, folders):
            for depth in range(1, len(parts) + 1):
                stem = start.joinpath(*parts[:depth])
                options = [stem / "__init__.py", Path(f"{stem}.py")]
                options += stem.parent.glob(f"{stem.name}.*so") if stem.name != "*" else []
                yield from filter(Path.is_file, options)


def _is_secret(name: str) -> bool:
    return any(fnmatch(name.lower(), pattern) for pattern in SECRETS + KEYS)


def _may_copy(file: Path, folder: Path) -> bool:
    return os.path.isfile(file) and _is_own(file, folder)  # noqa: PTH113, never raises


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))


def _is_own(file: Path, folder: Path) -> bool:
    if not file.is_relative_to(folder) or file.is_relative_to(Path(__file__).parents[1]):
        return False
    inner = file.relative_to(folder)
    names = [*inner.parts, file.resolve().name]
    if any(name.startswith(".") or name == "__pycache__" or _is_secret(name) for name in names):
        return False
    above = [folder / parent for parent in inner.parents[:-1]]
    return not any((each / mark).exists() for each in above for mark in FOREIGN_FOLDERS)
