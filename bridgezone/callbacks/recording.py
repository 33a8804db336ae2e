"""In the driver: each seed's entry in its run's summary."""

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from ray.tune import Callback

from bridgezone.storage.files import write_bytes
from bridgezone.storage.remote import StoreError
from bridgezone.storage.run_folder import Run

SECONDS_BETWEEN_UPDATES = 1.0


class RecordSeeds(Callback):
    def __init__(self) -> None:
        self.updated = 0.0

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._update(trial, status="running")

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        if "error" in result:
            self._fail(trial, result["error"], result["traceback"])
            return
        speed = round(result["steps_per_second"], 1)
        entry = {"env_steps": result["timesteps_total"], "steps_per_second": speed}
        if "final_evaluation" in result:
            self._update(trial, **entry, status="done", evaluation=result["final_evaluation"])
        elif "progress" in result:
            self._update(trial, **entry, status="paused", progress=result["progress"])
        elif time.monotonic() > self.updated + SECONDS_BETWEEN_UPDATES:
            with suppress(StoreError):
                self._update(trial, **entry)

    def on_trial_recover(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._update(trial, retries=trial.num_failures)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        report = Path(trial.error_file).read_text()
        self._fail(trial, "a process died or the store failed, and no retry was left", report)

    def _fail(self, trial: Any, error: str, report: str) -> None:
        folder = Run.at(trial.config["run"]).seed(trial.config["seed"])
        write_bytes(folder.error, re.sub(r"\x1b\[\d+m", "", report).encode())
        self._update(trial, status="failed", error=error)

    def _update(self, trial: Any, **changes: Any) -> None:
        run, seed = Run.at(trial.config["run"]), trial.config["seed"]
        entry = run.seeds.get(seed, {"env_steps": 0})
        entry.pop("progress", None)
        run.record({seed: entry | changes})
        self.updated = time.monotonic()
