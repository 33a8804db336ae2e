"""A batched env of any size that costs next to nothing, so that a timing shows the trainer."""

import numpy as np
from gymnasium import spaces

from bridgezone.envs import BatchedEnv, Outcome, Role, View
from bridgezone.envs.parts import Part, text_channels

EPISODE = 10
SIGHTS = 64
TEXT, IMAGE = (32,), (32, 32, 3)


class Swarm(BatchedEnv):
    """Agents lie at random, one to a unit of area, and see random numbers. Rewards are noise.

    With `sees` as "text" or "image", each also sees one of `SIGHTS` of those.
    """

    def __init__(self, copies, agents=4, channels=12, roles=1, continuous=False, sees="numbers"):
        self.copies, self.shape, self.channels = copies, (copies, agents), channels
        self.sights, parts = _sights(sees)
        seen = spaces.Box(-np.inf, np.inf, (channels + self.sights.shape[1],))
        parts = (Part("numbers", "numbers", (channels,)), *parts) if parts else ()
        actions = spaces.Box(-1, 1, (2,)) if continuous else spaces.Discrete(5)
        self.roles = tuple(
            Role(f"role{index}", tuple(f"agent_{a}" for a in group), seen, actions, parts=parts)
            for index, group in enumerate(np.array_split(range(agents), roles))
        )
        self.steps = np.zeros(copies, int)

    def seed(self, seeds):
        self.generator = np.random.default_rng(seeds[0])
        self._draw()

    def restart(self, which):
        self.steps[which] = 0

    def advance(self, actions):
        self._draw()
        self.steps += 1
        done, nobody = self.steps >= EPISODE, np.zeros(self.shape, bool)
        return Outcome(self.generator.random(self.shape), nobody, nobody | done[:, None], done)

    def observe(self):
        everyone = np.ones(self.shape, bool)
        observations = {role: self.seen[:, slots].copy() for role, slots in self.slots.items()}
        state = self.positions.reshape(self.copies, -1).astype(np.float32)
        return View(observations, everyone, everyone, state=state, positions=self.positions)

    def _draw(self):
        numbers = self.generator.random((*self.shape, self.channels), np.float32)
        sights = self.sights[self.generator.integers(SIGHTS, size=self.shape)]
        self.seen = np.concatenate([numbers, sights], -1)
        self.positions = self.generator.random((*self.shape, 2)) * np.sqrt(self.shape[1])


def _sights(kind):
    if kind == "text":
        texts = [text_channels(f"Go to landmark {index}.", *TEXT) for index in range(SIGHTS)]
        return np.stack(texts), [Part(kind, kind, TEXT)]
    if kind == "image":
        pixels = np.random.default_rng(0).integers(256, size=(SIGHTS, np.prod(IMAGE)))
        return pixels.astype(np.float32), [Part(kind, kind, IMAGE)]
    return np.empty((SIGHTS, 0), np.float32), []
