"""A batched env, where one call steps every copy: a scout sees a target that two seekers must name.

bridgezone train basic env.id=examples/own_batched_env.py:Scouting zone.share=raw steps=10000
"""

import numpy as np
from gymnasium import spaces

from bridgezone.envs import BatchedEnv, Outcome, Role, View


class Scouting(BatchedEnv):
    """An episode is one guess. The team earns the share of seekers that guess right."""

    def __init__(self, copies, targets=3):
        self.copies, self.targets = copies, targets
        seen, named = spaces.Box(0.0, 1.0, (targets,)), spaces.Discrete(targets)
        self.roles = (
            Role("scout", ("scout_0",), seen, named),
            Role("seeker", ("seeker_0", "seeker_1"), seen, named),
        )
        self.target = np.zeros(copies, int)

    def seed(self, seeds):
        self.streams = [np.random.default_rng(seed) for seed in seeds]

    def restart(self, which):
        for copy in np.flatnonzero(which):
            self.target[copy] = self.streams[copy].integers(self.targets)

    def observe(self):
        observations = {  # [copies, the role's agents, channels]
            "scout": np.eye(self.targets, dtype=np.float32)[self.target, None],
            "seeker": np.zeros((self.copies, 2, self.targets), np.float32),
        }
        everyone = np.ones((self.copies, 3), bool)
        return View(observations, alive=everyone, acting=everyone)

    def advance(self, actions):
        right = actions["seeker"] == self.target[:, None]
        everyone = np.ones((self.copies, 3), bool)
        return Outcome(
            rewards=everyone * right.mean(1, keepdims=True),
            terminated=everyone,
            truncated=~everyone,
            done=np.ones(self.copies, bool),
            metrics={"both_right": right.all(1).astype(float)},
        )
