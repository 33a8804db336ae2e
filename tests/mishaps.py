"""Callbacks that kill one of their own seed's processes, once, and a reader of curves."""

import json
import os
import signal

from ray.rllib.callbacks.callbacks import RLlibCallback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def curves(folder):
    events = EventAccumulator(str(folder)).Reload()
    return {tag: [point.step for point in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def logged_steps(seed_folder):
    return [json.loads(line)["env_steps"] for line in seed_folder.metrics.read_text().splitlines()]


class _Kills(RLlibCallback):
    def on_train_result(self, *, algorithm, **kwargs):
        mark = algorithm.job.run.path / "killed"
        if algorithm.env_steps >= algorithm.job.steps * 0.7 and not mark.exists():
            mark.touch()
            os.kill(self.victim(algorithm), signal.SIGKILL)


class KillsARunner(_Kills):
    def victim(self, algorithm):
        group = algorithm.env_runner_group
        return group.foreach_env_runner(lambda _: os.getpid(), local_env_runner=False)[0]


class KillsALearner(_Kills):
    def victim(self, algorithm):
        return algorithm.on_learner(lambda _: os.getpid())


class KillsItself(_Kills):
    def victim(self, algorithm):
        return os.getpid()


class NeedsCuda(RLlibCallback):
    def on_algorithm_init(self, *, algorithm, **kwargs):
        assert algorithm.on_learner(lambda learner: next(learner.module.parameters()).is_cuda)
