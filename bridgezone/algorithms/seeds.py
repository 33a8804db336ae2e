"""Every random stream of a run, derived from its seed.

A stream is named by its purpose, its runner and the round, so a resumed run needs no saved
generator, and no two seeds or runners share a stream.
"""

from enum import IntEnum

import numpy as np

# Reset seeds. Evaluation counts up from the first two, and training stays above the third.
FINAL_EVALUATION = 0
PROGRESS_EVALUATION = 1_000_000
TRAINING = 2**31


class Purpose(IntEnum):
    ENVS = 0
    EXPLORATION = 1
    LEARNING = 2


def stream(seed: int, purpose: Purpose, round_index: int, runner: int = 0) -> np.random.Generator:
    return np.random.default_rng(
        np.random.SeedSequence(seed, spawn_key=(purpose, runner, round_index))
    )


def env_seeds(seed: int, round_index: int, runner: int, copies: int) -> list[int]:
    generator = stream(seed, Purpose.ENVS, round_index, runner)
    return (TRAINING + generator.choice(2**31, copies, replace=False)).tolist()
