"""Which seed of which config trains next. It is rebuilt from the sweep folder, and needs no Ray."""

from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import NamedTuple

from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.runs import mark_interrupted, record_pilot, reopen
from bridgezone.platform.sweeps import ranking, search
from bridgezone.platform.sweeps.config import settings_in
from bridgezone.platform.sweeps.making import make_later_run
from bridgezone.platform.sweeps.points import numbered
from bridgezone.storage import remote
from bridgezone.storage.run_folder import Run
from bridgezone.storage.sweep_folder import Config, Sweep


class Trial(NamedTuple):
    run: Run
    seed: int
    stop_at: int | None
    """The env steps of ASHA's next rung, where the seed waits for its config to be judged."""


@dataclass
class _Open:
    """A config that has not ended."""

    config: Config
    experiment: Experiment | None = None
    """Once it has been started."""
    training: set[int] = field(default_factory=set)
    held: ExitStack = field(default_factory=ExitStack)


class Schedule:
    def __init__(
        self, sweep: Sweep, announce: Callable[[ranking.Standing], None] = lambda _: None
    ) -> None:
        self.sweep, self.settings, self.announce = sweep, settings_in(sweep), announce
        self.open: dict[str, _Open] = {}
        self.scores: dict[str, float | None] = {}
        """Of the configs that have ended."""
        self.sources: dict[Run, Experiment] = {}
        self.ready: deque[Trial] = deque()
        self.changed = True
        self.confirming = False
        for config in sweep.tried():
            self._enter(config)

    def next(self) -> Trial | None:
        """None if nothing can start before a trial ends, or if the sweep is finished."""
        while self.changed and not self.ready:
            self.changed = self._advance() or self._propose() or self._confirm()
        return self.ready.popleft() if self.ready else None

    def ended(self, trial: Trial) -> None:
        """The run's summary is read only at the next call of `next`."""
        self.open[trial.run.path.name].training.remove(trial.seed)
        self.changed = True

    def close(self) -> None:
        for each in self.open.values():
            each.held.close()

    def _enter(self, config: Config) -> None:
        standing = ranking.standing_of(self.sweep, self.settings, config)
        if standing.status in ("done", "pruned"):
            self.scores[config.name] = standing.mean(self.settings.metric)
        else:
            self.open[config.name] = _Open(config)

    def _advance(self) -> bool:
        """Moves on the earliest config that can. Returns whether there was one."""
        for each in self.open.values():
            if each.experiment is None:
                self._start(each)
                return True
            if not each.training and self._judge(each):
                return True
        return False

    def _start(self, each: _Open) -> None:
        config, run = each.config, self.sweep.run(each.config.name)
        seeds = ranking.seeds_of(self.settings, config)
        if not run.exists():
            config.error = None
            try:
                each.experiment = make_later_run(self.sweep, config, seeds, self.sources)
            except InputError as error:
                config.error = str(error)
            self.sweep.save()
        if config.error:
            self._end(each)
            return
        each.held.enter_context(run.locked())
        each.held.callback(mark_interrupted, run)
        each.experiment = each.experiment or load_experiment(run.config)
        self._train(each)

    def _train(self, each: _Open) -> None:
        assert each.experiment
        run, wanted = self.sweep.run(each.config.name), ranking.seeds_of(self.settings, each.config)
        remote.fetch(run.path)
        seeds = reopen(run, each.experiment, wanted)
        if each.experiment.algorithm.name == "scripted":
            record_pilot(run, each.experiment, seeds)
        else:
            each.training = set(seeds)
            self.ready += [Trial(run, seed, self._next_rung(each)) for seed in seeds]

    def _next_rung(self, each: _Open) -> int | None:
        asha, config, experiment = self.settings.asha, each.config, each.experiment
        assert experiment
        if not asha or config.confirms or experiment.algorithm.name == "scripted":
            return None
        ahead = search.rung_steps(asha, experiment.steps)[len(config.rungs) :]
        return ahead[0] if ahead else None

    def _judge(self, each: _Open) -> bool:
        """Ends a config whose seeds have all come back, or sends it on. False if it must wait."""
        config, asha, sign = each.config, self.settings.asha, self.settings.sign
        if not asha or (steps := self._next_rung(each)) is None:
            return self._end(each)
        rung, tried = len(config.rungs), self.sweep.tried(config.arm)
        earlier = tried[: tried.index(config)]
        if any(other.name in self.open and len(other.rungs) <= rung for other in earlier):
            return False
        entries = self.sweep.run(config.name).seeds
        score = ranking.mean_of(
            ranking.metric_in(ranking.latest_evaluation(entries[seed]), self.settings.metric)
            for seed in self.settings.seed_list
        )
        if score is None:
            return self._end(each)
        rivals = [sign * other.rungs[rung] for other in earlier if len(other.rungs) > rung]
        config.rungs.append(score)
        if not search.goes_on(sign * score, rivals, asha.reduction):
            config.pruned_at = steps
        self.sweep.save()
        if config.pruned_at:
            return self._end(each)
        self._train(each)
        return True

    def _end(self, each: _Open) -> bool:
        self.open.pop(each.config.name).held.close()
        standing = ranking.standing_of(self.sweep, self.settings, each.config)
        self.scores[each.config.name] = standing.mean(self.settings.metric)
        self.announce(standing)
        return True

    def _arms_to_extend(self) -> list[str]:
        """Those with the fewest configs first."""
        counts = {arm: len(self.sweep.tried(arm)) for arm in self.settings.arms}
        short = [arm for arm, count in counts.items() if count < self.settings.budget(arm)]
        return sorted(short, key=counts.__getitem__)

    def _propose(self) -> bool:
        for arm in self._arms_to_extend():
            earlier = self.sweep.tried(arm)
            needed = earlier[: search.results_needed(self.settings, len(earlier))]
            if not any(config.name in self.open for config in needed):
                values = search.propose(self.settings, arm, earlier, self.scores)
                self._add(Config(numbered(arm, len(earlier)), arm, values))
                return True
        return False

    def _confirm(self) -> bool:
        if self.open or self.confirming:
            return False
        self.confirming = True
        standings = ranking.ranked(self.sweep, self.settings, self.sweep.tried())
        for best in ranking.to_confirm(self.settings, standings):
            if known := self.sweep.confirmation(best.name):
                self._enter(known)
            else:
                self._add(Config(f"{best.name}-confirm", best.arm, best.values, confirms=best.name))
        return True

    def _add(self, config: Config) -> None:
        """Recorded before its folder is made, so that a kill leaves no folder unaccounted for."""
        self.sweep.configs.append(config)
        self.sweep.save()
        self.open[config.name] = _Open(config)
