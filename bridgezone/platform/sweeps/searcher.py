"""A whole sweep as one Tune experiment, so that its trials reuse their processes.

Tune's own `Repeater` averages a crashed seed away, its ASHA judges seeds one by one, and its
`OptunaSearch` resumes only from a pickle. So the schedule decides, and this hands its trials on.
"""

from contextlib import closing
from functools import partial
from typing import Any

from ray.tune.search import Searcher

from bridgezone.platform.sweeps.config import settings_in
from bridgezone.platform.sweeps.making import learning_experiments
from bridgezone.platform.sweeps.results import announce
from bridgezone.platform.sweeps.schedule import Schedule, Trial
from bridgezone.platform.tuning import run_trials, trial_config
from bridgezone.storage.sweep_folder import Sweep


class ScheduledTrials(Searcher):
    def __init__(self, schedule: Schedule) -> None:
        super().__init__()
        self.schedule = schedule
        self.running: dict[str, Trial] = {}

    def suggest(self, trial_id: str) -> Any:
        if (trial := self.schedule.next()) is None:
            return None if self.running else Searcher.FINISHED
        self.running[trial_id] = trial
        return trial_config(trial.run, trial.seed, stop_at=trial.stop_at, label=trial.run.path.name)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        self.schedule.ended(self.running.pop(trial_id))

    def get_state(self) -> dict[str, Any]:
        """The sweep folder is the state."""
        return {}


def train_sweep(location: str, quiet: str) -> None:
    sweep = Sweep.open(location)
    settings = settings_in(sweep)
    with closing(Schedule(sweep, partial(announce, settings, quiet=bool(quiet)))) as schedule:
        run_trials(
            ScheduledTrials(schedule),
            folder=sweep.path,
            experiments=learning_experiments(sweep),
            count=sum(map(settings.budget, settings.arms)) * len(settings.seed_list),
            quiet=bool(quiet),
        )
