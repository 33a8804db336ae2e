"""A sweep folder: ordinary run folders, and sweep.json, which says what each one is."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from bridgezone.errors import InputError
from bridgezone.storage import remote
from bridgezone.storage.files import read_json, reading, write_json
from bridgezone.storage.run_folder import Run


@dataclass
class Config:
    """One point of one arm, with all its seeds."""

    name: str
    """Also the name of its run folder."""
    arm: str
    values: dict[str, Any] = field(default_factory=dict)
    """What the grid or the search chose, by dotted key."""
    rungs: list[float] = field(default_factory=list)
    """Its mean score at each of ASHA's rungs that it was judged at."""
    pruned_at: int | None = None
    """The env steps at which ASHA stopped it."""
    confirms: str | None = None
    """The name of the config that this one repeats on fresh seeds."""
    error: str | None = None
    """Why a point that the search chose has no run."""

    @property
    def label(self) -> str:
        return " ".join(f"{key}={shown(value)}" for key, value in self.values.items())


def shown(value: Any) -> str:
    """As an override would give it."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@dataclass
class Sweep:
    path: Path
    settings: dict[str, Any] = field(default_factory=dict)
    """The `sweep` section, with each arm's grid or search spelt out."""
    configs: list[Config] = field(default_factory=list)
    ranking: list[dict[str, Any]] = field(default_factory=list)
    """Each config's result, best first, as of the last command's end."""
    winners: dict[str, str] = field(default_factory=dict)
    """The best config of each arm that has one, best arm first. Empty until all have ended."""

    @classmethod
    def at(cls, path: str | Path) -> Self:
        return cls(Run.at(path).path)

    @classmethod
    def open(cls, path: str | Path) -> Self:
        sweep = cls.at(path)
        if not sweep.exists():
            raise InputError(f"{path} is not a sweep folder: it has no sweep.json.")
        remote.fetch(sweep.path)
        content = read_json(sweep.index)
        with reading(sweep.index):
            sweep.settings = dict(content["settings"])
            sweep.configs = [Config(**config) for config in content["configs"]]
            sweep.ranking, sweep.winners = list(content["ranking"]), dict(content["winners"])
            for config in sweep.configs:
                if Path(config.name).name != config.name or config.name in ("", ".."):
                    raise ValueError(f"{config.name!r} is not the name of a folder in it")
        return sweep

    def exists(self) -> bool:
        remote.download(self.index)
        return self.index.is_file()

    @property
    def location(self) -> str:
        return remote.location(self.path)

    def save(self) -> None:
        content = {
            "settings": self.settings,
            "winners": self.winners,
            "ranking": self.ranking,
            "configs": [vars(config) for config in self.configs],
        }
        write_json(self.index, content)

    @property
    def index(self) -> Path:
        return self.path / "sweep.json"

    @property
    def best(self) -> Path:
        """The winner's config."""
        return self.path / "best.yaml"

    def run(self, name: str) -> Run:
        return Run(self.path / name)

    def tried(self, arm: str | None = None) -> list[Config]:
        """Those of one arm or of all, in order, without the repeats on fresh seeds."""
        return [c for c in self.configs if not c.confirms and arm in (None, c.arm)]

    def confirmation(self, name: str) -> Config | None:
        return next((config for config in self.configs if config.confirms == name), None)

    @property
    def tuned_arms(self) -> list[str]:
        """Those for which a report shows the best of several configs."""
        arms = () if self._is_lone_grid else self.settings["arms"]
        return [arm for arm in arms if len(self.tried(arm)) > 1]

    @property
    def _is_lone_grid(self) -> bool:
        arms = self.settings["arms"]
        return len(arms) == 1 and not any(arm["search"] for arm in arms.values())

    def named_runs(self) -> dict[str, Run]:
        """What a report compares: the arms by name, a lone grid's points, or tuned arms' winners.

        A tuned winner is shown on its fresh seeds, since those that chose it flatter it. An arm
        with no winner shows every config that was not pruned, so that its failures are seen.
        """
        arms = self.settings["arms"]
        if self._is_lone_grid:
            names = {config.label or config.name: config.name for config in self.tried()}
        else:
            names, winners = {}, self.winners if self.tuned_arms else {}
            for arm in arms:
                if arm in winners:
                    repeat = self.confirmation(winners[arm])
                    names[arm] = repeat.name if repeat else winners[arm]
                else:
                    names |= {c.name: c.name for c in self.tried(arm) if c.pruned_at is None}
        return {label: run for label, name in names.items() if (run := self.run(name)).exists()}
