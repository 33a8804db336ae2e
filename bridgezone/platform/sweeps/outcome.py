"""What a sweep has found so far: its ranking, its winners and the best config."""

from dataclasses import dataclass
from typing import Self

from bridgezone.platform.sweeps import ranking
from bridgezone.platform.sweeps.config import SweepConfig, settings_in
from bridgezone.platform.sweeps.ranking import Standing
from bridgezone.platform.yaml_text import format_yaml, parse_yaml
from bridgezone.storage import remote
from bridgezone.storage.files import write_bytes
from bridgezone.storage.sweep_folder import Config, Sweep
from bridgezone.user_code.references import file_reference, rewritten


@dataclass(frozen=True)
class Outcome:
    settings: SweepConfig
    tried: list[Standing]
    confirmed: list[Standing]
    """The present winners on their fresh seeds. Both lists are best first."""
    finished: bool
    """Whether every config, and every confirmation, has ended in some way."""

    @classmethod
    def of(cls, sweep: Sweep) -> Self:
        settings = settings_in(sweep)
        tried = ranking.ranked(sweep, settings, sweep.tried())
        repeats = [sweep.confirmation(best.name) for best in ranking.to_confirm(settings, tried)]
        confirmed = ranking.ranked(sweep, settings, filter(None, repeats))
        begun = all(repeats) and len(tried) == sum(map(settings.budget, settings.arms))
        ended = all(standing.status != "unfinished" for standing in tried + confirmed)
        return cls(settings, tried, confirmed, begun and ended)

    @property
    def standings(self) -> list[Standing]:
        return self.tried + self.confirmed

    @property
    def has_failures(self) -> bool:
        return any(standing.errors for standing in self.standings)


def conclude(sweep: Sweep) -> Outcome:
    """Writes the ranking, and a finished sweep's winners."""
    outcome = Outcome.of(sweep)
    settings, finished = outcome.settings, outcome.finished
    sweep.ranking = [ranking.as_record(each, settings.metric) for each in outcome.standings]
    best = ranking.winners(settings, outcome.tried, outcome.confirmed) if finished else []
    sweep.winners = {config.arm: config.name for config in best}
    if best:
        _write_best(sweep, best[0])
    elif finished:
        remote.remove(sweep.best)
    sweep.save()
    return outcome


def _write_best(sweep: Sweep, config: Config) -> None:
    """The user's code stays in the winner's run, so paths to it gain that folder's name."""
    source = sweep.run(config.name).config
    data = parse_yaml(source.read_bytes(), lambda line: f"{source}, line {line}").plain()
    data = rewritten(data, lambda text: f"{config.name}/{text}" if file_reference(text) else text)
    write_bytes(sweep.best, f"# The winner, {config.name}.\n{format_yaml(data)}".encode())
