"""A small batched env to pretrain on."""

import numpy as np
from gymnasium import spaces

from bridgezone.envs.protocol import BatchedEnv, Outcome, Role, View
from bridgezone.envs.streams import Streams
from bridgezone.models.autoencoder_config import AutoencoderConfig

QUICK = AutoencoderConfig(observations=600, epochs=2)


class Drifting(BatchedEnv):
    """A guide sees a one-hot goal, a faint signal and a blank. Two rovers see their episode's tag,
    the time and noise. The second rover is alive only on odd steps.
    """

    def __init__(self, copies, length=10, width=4, scale=1.0):
        self.copies, self.length, self.width, self.scale = copies, length, width, scale
        self.roles = tuple(
            Role(name, agents, spaces.Box(-np.inf, np.inf, (size,)), spaces.Discrete(2))
            for name, agents, size in [("guide", ("g",), 5), ("rover", ("r0", "r1"), width)]
        )
        self.time = np.zeros(copies, int)
        self.draws = np.zeros((copies, width + 1))
        self.steps, self.closed = 0, False

    def seed(self, seeds):
        self.seeds, self.streams = seeds, Streams(seeds)

    def restart(self, which):
        self.time[which] = 0
        for copy in np.flatnonzero(which):
            self.draws[copy] = self.streams[copy].random(self.width + 1)

    def advance(self, actions):
        self.time += 1
        self.steps += 1
        done, nothing = self.time == self.length, np.zeros((self.copies, 3), bool)
        return Outcome(0.0 * nothing, nothing, nothing | done[:, None], done)

    def observe(self):
        alive = np.ones((self.copies, 3), bool)
        alive[:, 2] = self.time % 2
        goal = np.eye(3)[(3 * self.draws[:, 0]).astype(int)]
        guide = np.c_[goal, 1e-4 * self.draws[:, 1], 0 * self.time][:, None]
        rover = np.c_[1 + self.draws[:, 2], self.time / self.length, self.draws[:, 3:]]
        rovers = self.scale * rover[:, None] * alive[:, 1:, None]
        return View({"guide": guide.astype("f4"), "rover": rovers.astype("f4")}, alive, alive)

    def snapshot(self):
        return {}

    def close(self):
        self.closed = True


def fresh_observations(**options):
    env = Drifting(200, **options)
    env.reset(range(200))
    env.time[:] = np.arange(200) % env.length
    return {role: values[:, 0] for role, values in env.observe().observations.items()}
