"""Where everything in a run folder is. No file in it names the folder's own place."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from bridgezone.errors import InputError
from bridgezone.storage import remote
from bridgezone.storage.checkpoints import Checkpoints
from bridgezone.storage.files import read_json, reading, write_bytes, write_json
from bridgezone.storage.locks import LOCK, locked


@dataclass(frozen=True)
class SeedFolder:
    path: Path

    @property
    def policy(self) -> Path:
        return self.path / "policy.safetensors"

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.path / remote.CHECKPOINTS)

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

    def drop_metrics_after(self, env_steps: int) -> int:
        """Returns the env steps of the last line that is left."""
        remote.download(self.metrics)
        if not self.metrics.exists():
            return 0
        # What follows the last line break is nothing, or a line that a crash cut short.
        *lines, _ = self.metrics.read_bytes().split(b"\n")
        with reading(self.metrics):
            by_step = {json.loads(line)["env_steps"]: line + b"\n" for line in lines}
        kept = [step for step in by_step if step <= env_steps]
        write_bytes(self.metrics, b"".join(by_step[step] for step in kept))
        return max(kept, default=0)


@dataclass(frozen=True)
class Run:
    """A run folder."""

    path: Path

    @classmethod
    def at(cls, path: str | Path) -> Self:
        return cls(remote.local(path))

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """From a URI, everything but the checkpoints is downloaded."""
        run = cls.at(path)
        if not run.exists():
            if (run.path / "sweep.json").exists():
                raise InputError(f"{run.location} is a sweep folder. Name one of the runs in it.")
            raise InputError(f"{run.location} is not a run folder: it has no run.json.")
        remote.fetch(run.path)
        run.description()
        return run

    def exists(self) -> bool:
        remote.download(self.path / "run.json")
        return (self.path / "run.json").is_file()

    @property
    def location(self) -> str:
        """The folder's absolute path, or its URI. `path` is then a mirror on this machine."""
        return remote.location(self.path)

    @property
    def config(self) -> Path:
        return self.path / "config.yaml"

    @property
    def autoencoder(self) -> Path:
        return self.path / "autoencoder"

    @property
    def pretraining(self) -> Path:
        """The autoencoder's curves."""
        return self.path / "pretraining"

    def starting_policy(self, seed: int | None) -> Path:
        """The copy of the policy that a warm start begins from. `None` gives that of all seeds."""
        shared = self.path / "warm_start" / "all.safetensors"
        return shared if seed is None or shared.exists() else shared.with_stem(str(seed))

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
            raise InputError(f"{self.location} has no seed {seed}. It has: {known}.")

    def record(self, entries: Mapping[int, Mapping[str, Any]]) -> None:
        """Replace these seeds' entries in the summary."""
        known = self.seeds if (self.path / "summary.json").exists() else {}
        seeds = {str(seed): entry for seed, entry in sorted({**known, **entries}.items())}
        write_json(self.path / "summary.json", {"seeds": seeds})

    def locked(self) -> AbstractContextManager[None]:
        return locked(self.path)


UNFINISHED = ".unfinished"


@contextmanager
def creating(folder: Path) -> Iterator[None]:
    """A folder whose making was cut short has no results, and still counts as empty."""
    write_bytes(folder / UNFINISHED, b"")
    yield
    remote.remove(folder / UNFINISHED)


@contextmanager
def new_folder(folder: Path, require_new: Callable[[], None]) -> Iterator[None]:
    """Locks a folder while it is filled and used.

    If that is refused before any seed has begun, as when a cluster turns out not to fit, the folder
    is left as it was.
    """
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    with locked(folder):
        require_new()
        try:
            yield
        except InputError:
            files = [file.relative_to(folder) for file in remote.stored(folder)]
            if not any(inner.match("seed_*") for file in files for inner in file.parents[:-1]):
                for file in files:
                    remote.remove(folder / file)
                for inner in list(folder.iterdir()):
                    shutil.rmtree(inner, ignore_errors=True)
                with suppress(OSError):
                    for each in made:
                        each.rmdir()
            raise


def require_empty(folder: Path) -> None:
    """Refuse a place where writing could overwrite something."""
    if remote.is_mirrored(folder):
        names = {path.relative_to(folder).parts[0] for path in remote.stored(folder)}
    else:
        names = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
    half_made = UNFINISHED in names and "run.json" not in names
    if folder.is_file() or (names - {LOCK} and not half_made):
        raise InputError(
            f"{remote.location(folder)} already exists and is not an empty folder. Choose another "
            "--out."
        )
