"""In the driver: a bar for each running seed, or plain lines when the output is no terminal."""

from collections.abc import Callable
from typing import Any

from ray.tune import Callback
from rich.progress import Progress, TaskID


class ShowProgress(Callback):
    def __init__(self, progress: Progress, steps_of: Callable[[str], int]) -> None:
        """`steps_of` gives the env steps that a seed of the run at a location will take."""
        self.progress, self.steps_of = progress, steps_of
        self.tasks: dict[str, TaskID] = {}
        self.returns: dict[str, str] = {}

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        total = self.steps_of(trial.config["run"])
        self.tasks[trial.trial_id] = self.progress.add_task(
            _name(trial), total=total, note="starting"
        )

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        if "error" in result:
            self.progress.console.print(f"{_name(trial)}: failed: {result['error']}")
            return
        env_steps = result["timesteps_total"]
        evaluated = result.get("final_evaluation", {}).get(
            "return", result.get("evaluation/return")
        )
        if evaluated is not None:
            self.returns[trial.trial_id] = f", return {evaluated:.2f}"
        note = f"{result['steps_per_second']:,.0f} steps/s{self.returns.get(trial.trial_id, '')}"
        self.progress.update(self.tasks[trial.trial_id], completed=env_steps, note=note)
        if result["done"] or (evaluated is not None and not self.progress.console.is_terminal):
            total = self.steps_of(trial.config["run"])
            self.progress.console.print(f"{_name(trial)}: {env_steps:,} of {total:,} steps, {note}")

    def on_trial_recover(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self.progress.console.print(f"{_name(trial)}: was cut off, and goes back to a checkpoint")
        self.on_trial_complete(iteration, trials, trial)

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self.returns.pop(trial.trial_id, None)
        if trial.trial_id in self.tasks:
            self.progress.remove_task(self.tasks.pop(trial.trial_id))

    on_trial_error = on_trial_complete


def _name(trial: Any) -> str:
    return f"{trial.config['label']} seed {trial.config['seed']}".lstrip()
