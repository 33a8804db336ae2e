"""In the driver: each seed's metrics and its entry in the summary."""

import re
from pathlib import Path
from typing import Any

from ray.tune import Callback

from bridgezone.errors import InputError
from bridgezone.storage.files import write_bytes
from bridgezone.storage.run_folder import Run


class RecordSeeds(Callback):
    def __init__(self, run: Run) -> None:
        self.run = run

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._update(trial, status="running")

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        env_steps = result["timesteps_total"]
        if result["scalars"]:
            self.run.seed(trial.config["seed"]).add_metrics(env_steps, result["scalars"])
        entry = {"env_steps": env_steps, "steps_per_second": round(result["steps_per_second"], 1)}
        if result["done"]:
            entry |= {"status": "done", "evaluation": result["final_evaluation"]}
        self._update(trial, **entry)

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        report = re.sub(r"\x1b\[\d+m", "", Path(trial.error_file).read_text())
        write_bytes(self.run.seed(trial.config["seed"]).error, report.encode())
        self._update(trial, status="failed", error=_root_message(report))

    def _update(self, trial: Any, **changes: Any) -> None:
        seed = trial.config["seed"]
        self.run.record({seed: self.run.seeds[seed] | changes})


def _root_message(report: str) -> str:
    """What follows the last traceback in Tune's report, whose first line is a heading."""
    message = re.split(r"^ +.*\n", report.partition("\n")[2], flags=re.MULTILINE)[-1]
    return message.strip().removeprefix(f"{InputError.__module__}.InputError: ")
