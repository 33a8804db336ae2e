"""In the driver: one bar for each seed, or plain lines when the output is no terminal."""

from collections.abc import Sequence
from typing import Any

from ray.tune import Callback
from rich.progress import Progress


class ShowProgress(Callback):
    def __init__(self, progress: Progress, seeds: Sequence[int], steps: int) -> None:
        self.progress, self.steps = progress, steps
        self.tasks = {
            seed: progress.add_task(f"seed {seed}", total=steps, note="waiting", start=False)
            for seed in seeds
        }
        self.returns: dict[int, str] = {}

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        task = self.tasks[trial.config["seed"]]
        self.progress.start_task(task)
        self.progress.update(task, note="starting")

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        seed, env_steps = trial.config["seed"], result["timesteps_total"]
        evaluated = result["scalars"].get("evaluation/return")
        if result["done"]:
            evaluated = result["final_evaluation"]["return"]
        if evaluated is not None:
            self.returns[seed] = f", return {evaluated:.2f}"
        note = f"{result['steps_per_second']:,.0f} steps/s{self.returns.get(seed, '')}"
        self.progress.update(self.tasks[seed], completed=env_steps, note=note)
        if evaluated is not None and not self.progress.console.is_terminal:
            self.progress.console.print(
                f"seed {seed}: {env_steps:,} of {self.steps:,} steps, {note}"
            )

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self.progress.update(self.tasks[trial.config["seed"]], note="failed")

    def __reduce__(self) -> tuple[type[Callback], tuple[()]]:
        # Tune pickles its callbacks in order to restore a run, and a live display cannot be.
        return Callback, ()
