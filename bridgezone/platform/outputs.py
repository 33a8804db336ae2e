"""Where the commands that make pages, pictures and tables may write."""

import re
from collections.abc import Sequence
from pathlib import Path

from bridgezone.errors import InputError
from bridgezone.storage.remote import expanded


def local_output(out: str | Path) -> Path:
    # A Path has already made one slash of a URI's two.
    if uri := re.match(r"([A-Za-z][\w+]+):/", str(out)):
        raise InputError(
            f"--out must be on this machine, not at {uri[1]}://. Write it here, and upload it."
        )
    return expanded(out)


def output_path(out: str | Path | None, stem: str, suffixes: Sequence[str]) -> Path:
    """Without `out`, a file in the current folder with the first suffix."""
    path = Path(f"{stem}{suffixes[0]}") if out is None else local_output(out)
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
