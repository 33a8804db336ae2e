"""Seeds as users give them: a count, or the seeds themselves."""

from collections import Counter
from collections.abc import Sequence

from bridgezone.errors import InputError

Seeds = int | Sequence[int]

MOST_SEEDS = 1000


def listed_seeds(seeds: Seeds) -> list[int]:
    count = seeds if isinstance(seeds, int) else len(seeds)
    if not 1 <= count <= MOST_SEEDS:
        raise InputError(f"A run has 1 to {MOST_SEEDS:,} seeds, not {count:,}.")
    listed = list(range(seeds) if isinstance(seeds, int) else seeds)
    for seed, times in Counter(listed).items():
        if seed not in range(2**32):
            raise InputError(f"A seed is a whole number from 0 to 2³² − 1, not {seed!r}.")
        if times > 1:
            raise InputError(f"Seed {seed} is given {times} times.")
    return [int(seed) for seed in listed]
