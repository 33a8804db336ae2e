"""A picture of how the greedy policy does, for TensorBoard."""

from contextlib import closing

import numpy as np

from bridgezone.algorithms.episodes import Player
from bridgezone.algorithms.job import Job
from bridgezone.algorithms.seeds import PROGRESS_EVALUATION
from bridgezone.envs.registry import make_env

GAP = 8


def episode_picture(job: Job, player: Player) -> np.ndarray:
    """The first and last moments of the first progress episode, side by side."""
    with closing(make_env(job.env, job.blueprint.zone, 1)) as env:
        view = env.reset([PROGRESS_EVALUATION])
        first = env.render()[..., :3].copy()
        player.reset()
        for _ in range(job.evaluation.max_steps):
            if env.advance(player.act_batched(view)).done[0]:
                break
            view = env.observe()
        gap = np.full((len(first), GAP, 3), 128, np.uint8)
        return np.hstack([first, gap, env.render()[..., :3]]).astype(np.uint8)
