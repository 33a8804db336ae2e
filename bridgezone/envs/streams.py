"""One random stream for each copy of a batched env."""

from collections.abc import Sequence

import numpy as np


class Streams(list[np.random.Generator]):
    """An episode depends on its own seed alone, however many copies run beside it."""

    def __init__(self, seeds: Sequence[int]) -> None:
        super().__init__(np.random.default_rng(seed) for seed in seeds)

    def snapshot(self) -> np.ndarray:
        """uint64 [streams, 6]: each PCG64's state, with its 128-bit numbers in halves."""
        rows = []
        for generator in self:
            state = generator.bit_generator.state
            wide = (*divmod(state["state"]["state"], 2**64), *divmod(state["state"]["inc"], 2**64))
            rows.append((*wide, state["has_uint32"], state["uinteger"]))
        return np.array(rows, np.uint64)

    def restore(self, snapshot: np.ndarray) -> None:
        for generator, row in zip(self, snapshot.tolist(), strict=True):
            generator.bit_generator.state = {
                "bit_generator": "PCG64",
                "state": {"state": row[0] << 64 | row[1], "inc": row[2] << 64 | row[3]},
                "has_uint32": row[4],
                "uinteger": row[5],
            }
