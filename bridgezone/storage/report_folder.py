"""A report's folder. Its manifest says which files a report wrote, and so which may be replaced."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from bridgezone.errors import InputError
from bridgezone.storage.files import read_json, reading, write_bytes, write_json

MANIFEST = "bridgezone-report.json"
PAGE = "index.html"
_SUBFOLDERS = ("figures", "tables")


@dataclass(frozen=True)
class ReportFolder:
    path: Path

    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    def check(self, names: Iterable[str] = (PAGE,)) -> None:
        """Refuses if writing these files would destroy anything but an earlier report's."""
        for folder in (*self.path.parents, self.path, *(self.path / s for s in _SUBFOLDERS)):
            if folder.exists() and not folder.is_dir():
                raise InputError(f"{folder} is not a folder. Choose another --out.")
        written = self._written()
        for name in names:
            if (self.path / name).exists() and not self._is_among(name, written):
                raise InputError(
                    f"{self.path / name} is not from an earlier report, or has been edited since. "
                    "Move it, or choose another --out."
                )

    def write(self, files: Mapping[str, bytes]) -> None:
        """Replaces the earlier report, and leaves every other file alone."""
        self.check(files)
        earlier, now = self._written(), {_line(name, content) for name, content in files.items()}
        # Both are listed at first, so that whatever an interruption leaves can be replaced.
        write_json(self.path / MANIFEST, {"files": sorted(earlier | now)})
        for name, content in files.items():
            write_bytes(self.path / name, content)
        for path in [path for folder in _SUBFOLDERS for path in (self.path / folder).glob("*")]:
            name = path.relative_to(self.path).as_posix()
            if name not in files and self._is_among(name, earlier):
                path.unlink()
        write_json(self.path / MANIFEST, {"files": sorted(now)})

    def _written(self) -> set[str]:
        with reading(self.path / MANIFEST):
            return set(read_json(self.path / MANIFEST)["files"]) if self.exists() else set()

    def _is_among(self, name: str, lines: set[str]) -> bool:
        path = self.path / name
        return path.is_file() and _line(name, path.read_bytes()) in lines


def _line(name: str, content: bytes) -> str:
    return f"{name} {sha256(content).hexdigest()}"
