"""In the driver: each seed's scalars for TensorBoard, against env steps."""

from typing import Any

from ray.tune import Callback
from tensorboardX import SummaryWriter

from bridgezone.storage.run_folder import Run


class WriteTensorBoard(Callback):
    """Stands in for Tune's logger, which writes every number in a result."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.writers: dict[int, SummaryWriter] = {}

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        seed = trial.config["seed"]
        # A resumed seed repeats the steps after its checkpoint. Their old points must go.
        first_new_step = self.run.seeds[seed]["env_steps"] + 1
        self.writers[seed] = SummaryWriter(str(self.run.seed(seed).path), purge_step=first_new_step)

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any
    ) -> None:
        writer = self.writers[trial.config["seed"]]
        for tag, value in result["scalars"].items():
            writer.add_scalar(tag, value, result["timesteps_total"])
        writer.flush()

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self.writers.pop(trial.config["seed"]).close()

    def on_experiment_end(self, trials: Any, **info: Any) -> None:
        while self.writers:
            self.writers.popitem()[1].close()
