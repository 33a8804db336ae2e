"""Where inspect and render may write."""

from collections.abc import Sequence
from pathlib import Path

from bridgezone.errors import InputError


def output_path(out: str | Path | None, stem: str, suffixes: Sequence[str]) -> Path:
    """Without `out`, a file in the current folder with the first suffix."""
    path = Path(f"{stem}{suffixes[0]}" if out is None else out).expanduser()
    if path.suffix.lower() not in suffixes:
        raise InputError(f"--out must end in {' or '.join(suffixes)}, and {path} does not.")
    if not (parent := next(p for p in path.absolute().parents if p.exists())).is_dir():
        raise InputError(f"Cannot write {path}: {parent} is not a folder.")
    return path


def require_free(paths: Sequence[Path], overwrite: bool) -> None:
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Choose another --out.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists. Choose another --out, or pass --overwrite.")
