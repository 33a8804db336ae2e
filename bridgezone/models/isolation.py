"""Where the frozen models run: on which device, and apart from their caller's torch state."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


def best_device() -> torch.device:
    """Ray shows a trial only the GPU that it was given."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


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
