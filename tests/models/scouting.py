"""A small batched env whose observations mix numbers, text and an image."""

import numpy as np
from gymnasium import spaces

from bridgezone.envs.parts import Part, text_channels
from bridgezone.envs.protocol import BatchedEnv, Outcome, Role, View
from bridgezone.envs.streams import Streams

ORDERS = ("Go to the red gate.", "Wait by the green door.", "Fly over the blue lake, café first.")
PARTS = (
    Part("speed", "numbers", (2,)),
    Part("order", "text", (40,)),
    Part("camera", "image", (12, 10, 3)),
    Part("fuel", "numbers", (1,)),
)


def scout_sees(numbers, order, colour):
    image = np.zeros((12, 10, 3))
    image[2:8, 3:9, colour] = 200
    return np.r_[numbers[:2], text_channels(order, 40), image.ravel(), numbers[2]].astype("f4")


class Scouting(BatchedEnv):
    """A scout sees three numbers, one of three orders and one of three pictures. A base sees 4."""

    def __init__(self, copies):
        self.copies, self.time, self.scouts = copies, 0, np.zeros((copies, 1, 403), "f4")
        box, actions = (
            (spaces.Box(-np.inf, np.inf, (size,)) for size in (403, 4)),
            spaces.Discrete(2),
        )
        self.roles = (
            Role("scout", ("s",), next(box), actions, parts=PARTS),
            Role("base", ("b",), next(box), actions),
        )

    def seed(self, seeds):
        self.streams = Streams(seeds)

    def restart(self, which):
        self.time, self.scouts = 0, self.scouts.copy()
        for copy in np.flatnonzero(which):
            stream = self.streams[copy]
            order, colour = stream.integers(3, size=2)
            self.scouts[copy] = scout_sees(stream.random(3), ORDERS[order], colour)

    def advance(self, actions):
        self.time += 1
        done, nothing = np.full(self.copies, self.time == 2), np.zeros((self.copies, 2), bool)
        return Outcome(0.0 * nothing, nothing, nothing | done[:, None], done)

    def observe(self):
        alive = np.ones((self.copies, 2), bool)
        return View({"scout": self.scouts, "base": self.scouts[..., [0, 1, 1, -1]]}, alive, alive)
