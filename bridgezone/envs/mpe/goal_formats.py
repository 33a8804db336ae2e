"""Speaker-listener, with a speaker that sees its goal as a sentence or as a picture."""

import string
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv
from pettingzoo.utils import BaseParallelWrapper

from bridgezone.errors import InputError

SPEAKER = "speaker_0"
COLOURS = ("red", "green", "blue")

PLACES = ("landmark", "marker", "target", "spot", "circle", "beacon")
PATTERNS = (
    "Go to the {}.",
    "Head for the {}.",
    "The goal is the {}.",
    "Your destination is the {}.",
    "Please move towards the {}.",
    "Find the {} and stay there.",
    "The {} is where you should be.",
    "Get as close as you can to the {}!",
    "We need you at the {}.",
    "Can you reach the {}?",
    "Steer to the {} now.",
    "This time, it is the {}.",
)
HELD_OUT_PLACES = ("dot", "disc", "flag")
HELD_OUT_PATTERNS = (
    "Make your way over to the {}.",
    "Approach the {}, quickly.",
    "I would like you to wait beside the {}.",
    "Next stop: the {}.",
    "Only the {} earns a reward.",
    "Why not visit the {}?",
)

SIDE = 32
SHAPES = (1, 2, np.inf)
"""The norms whose balls are a diamond, a disc and a square."""


class _GoalFormat(BaseParallelWrapper, ABC):
    """Shows the goal in another form, drawn anew for each episode."""

    space: spaces.Space

    def __init__(self, env: ParallelEnv) -> None:
        super().__init__(env)
        sees = env.observation_space(SPEAKER) if SPEAKER in env.possible_agents else None
        if sees is None or sees.shape != (len(COLOURS),):
            raise InputError(
                "The wrappers goal_as_text and goal_as_picture need the speaker of "
                "mpe/simple_speaker_listener_v4, with its observation unchanged."
            )
        self._generator = np.random.default_rng()

    @abstractmethod
    def show(self, goal: int, generator: np.random.Generator) -> Any:
        """A member of `space`."""

    def observation_space(self, agent: str) -> spaces.Space:
        return self.space if agent == SPEAKER else self.env.observation_space(agent)

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple:
        observations, infos = self.env.reset(seed=seed, options=options)
        if seed is not None:
            # Not the env's own stream, whose first draw is the goal.
            self._generator = np.random.default_rng([seed, 1])
        self._shown = self.show(int(observations[SPEAKER].argmax()), self._generator)
        return self._replaced(observations), infos

    def step(self, actions: dict) -> tuple:
        observations, *rest = self.env.step(actions)
        return self._replaced(observations), *rest

    def _replaced(self, observations: Mapping[str, Any]) -> dict[str, Any]:
        return {a: self._shown if a == SPEAKER else seen for a, seen in observations.items()}


class GoalAsText(_GoalFormat):
    """One of 72 wordings. With `held_out`, one of 18 that share no pattern or noun with those."""

    def __init__(self, env: ParallelEnv, held_out: bool = False) -> None:
        super().__init__(env)
        if not isinstance(held_out, bool):
            raise InputError(f"goal_as_text's held_out is true or false, not {held_out!r}.")
        self.space = spaces.Text(64, charset=f"{string.ascii_letters} .,:!?")
        self._words = (HELD_OUT_PATTERNS, HELD_OUT_PLACES) if held_out else (PATTERNS, PLACES)

    def show(self, goal: int, generator: np.random.Generator) -> str:
        pattern, place = (words[generator.integers(len(words))] for words in self._words)
        return pattern.format(f"{COLOURS[goal]} {place}")


class GoalAsPicture(_GoalFormat):
    """A shape in a shade of the goal's colour, of any size and place, on a noisy grey ground."""

    def __init__(self, env: ParallelEnv) -> None:
        super().__init__(env)
        self.space = spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8)

    def show(self, goal: int, generator: np.random.Generator) -> np.ndarray:
        picture = np.full((SIDE, SIDE, 3), generator.uniform(90, 170))
        colour = generator.uniform(0, 70, 3)
        colour[goal] = generator.uniform(170, 255)
        radius = generator.uniform(0.22, 0.36) * SIDE
        offsets = np.indices((SIDE, SIDE)).T - generator.uniform(radius, SIDE - radius, 2)
        picture[np.linalg.norm(offsets, generator.choice(SHAPES), axis=2) <= radius] = colour
        return (picture + generator.normal(0, 5, picture.shape)).clip(0, 255).astype(np.uint8)
