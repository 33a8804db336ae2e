"""Torch work whose result must not depend on its caller, nor disturb it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def isolated_torch(seed: int = 0) -> Iterator[None]:
    """One thread, because sums round by how they are split, and a random stream of its own."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        torch.set_num_threads(threads)
