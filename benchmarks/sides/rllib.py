"""RLlib's own PPO, DQN or SAC, on mpe2."""

import logging
import tempfile
from unittest.mock import patch

from benchmarks.sides import Stopwatch, given_work
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.ray_start import ray_session


def main():
    work = given_work()
    logging.disable(logging.WARNING)
    with (
        ray_session(),
        tempfile.TemporaryDirectory() as scratch,
        # Keeps the folder that each stock Algorithm makes out of the user's home.
        patch("ray.tune.trainable.trainable.DEFAULT_STORAGE_PATH", scratch),
    ):
        from benchmarks.stock_rllib import train

        watch = Stopwatch(work.seconds)
        train(load_experiment(work.preset, work.overrides), work.runners, watch)
    watch.report()


if __name__ == "__main__":
    main()
