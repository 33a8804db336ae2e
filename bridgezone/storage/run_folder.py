"""Where everything in a run folder is. No file in it names the folder's own place."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from bridgezone.errors import InputError
from bridgezone.storage.checkpoints import Checkpoints
from bridgezone.storage.files import read_json, reading, write_bytes, write_json


@dataclass(frozen=True)
class SeedFolder:
    path: Path

    @property
    def policy(self) -> Path:
        return self.path / "policy.safetensors"

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.path / "checkpoints")

    @property
    def error(self) -> Path:
        return self.path / "error.txt"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    def add_metrics(self, env_steps: int, scalars: Mapping[str, float]) -> None:
        self.path.mkdir(exist_ok=True)
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"env_steps": env_steps, **scalars}) + "\n")

    def drop_metrics_after(self, env_steps: int) -> None:
        if self.metrics.exists():
            # What follows the last line break is nothing, or a line that a crash cut short.
            *lines, _ = self.metrics.read_bytes().split(b"\n")
            kept = [line + b"\n" for line in lines if json.loads(line)["env_steps"] <= env_steps]
            write_bytes(self.metrics, b"".join(kept))


@dataclass(frozen=True)
class Run:
    """A run folder."""

    path: Path

    @classmethod
    def at(cls, path: str | Path) -> Self:
        return cls(Path(path).expanduser().absolute())

    @classmethod
    def open(cls, path: str | Path) -> Self:
        run = cls.at(path)
        if not run.exists():
            raise InputError(f"{path} is not a run folder: it has no run.json.")
        run.description()
        return run

    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def autoencoder(self) -> Path:
        return self.path / "autoencoder"

    def seed(self, seed: int) -> SeedFolder:
        return SeedFolder(self.path / f"seed_{seed}")

    def description(self) -> dict[str, Any]:
        """Versions, the env that was used, and its roles."""
        return read_json(self.path / "run.json")

    def describe(self, description: Mapping[str, Any]) -> None:
        write_json(self.path / "run.json", description)

    @property
    def summary(self) -> dict[str, Any]:
        return read_json(self.path / "summary.json")

    @property
    def seeds(self) -> dict[int, dict[str, Any]]:
        """Each seed's entry in the summary."""
        with reading(self.path / "summary.json"):
            return {
                int(seed): {"status": entry["status"], "env_steps": entry["env_steps"]} | entry
                for seed, entry in self.summary["seeds"].items()
            }

    def require_seed(self, seed: int) -> None:
        if seed not in self.seeds:
            known = ", ".join(map(str, self.seeds))
            raise InputError(f"{self.path} has no seed {seed}. It has: {known}.")

    def record(self, entries: Mapping[int, Mapping[str, Any]]) -> None:
        """Replace these seeds' entries in the summary."""
        known = self.seeds if (self.path / "summary.json").exists() else {}
        seeds = {str(seed): entry for seed, entry in sorted({**known, **entries}.items())}
        write_json(self.path / "summary.json", {"seeds": seeds})

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other writers out. The system drops the lock when its holder dies."""
        lock = FileLock(self.path / LOCK, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"Another command is writing to {self.path}.") from None
        try:
            yield
        finally:
            lock.release()


LOCK = ".lock"


def require_empty(folder: Path) -> None:
    """Refuse a place where writing could overwrite something."""
    if folder.exists() and (not folder.is_dir() or any(p.name != LOCK for p in folder.iterdir())):
        raise InputError(
            f"{folder} already exists and is not an empty folder. Choose another --out."
        )
