"""Results kept in memory, for work that is done in batches."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np


class Memo:
    """Keeps the arrays of the `limit` keys that were last asked for."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.arrays: OrderedDict[Hashable, np.ndarray] = OrderedDict()

    def get(
        self, keys: Sequence[Hashable], compute: Callable[[list[int]], Iterable[np.ndarray]]
    ) -> np.ndarray:
        """Each key's array, stacked. `compute` gets one place in `keys` for each unknown key."""
        arrays = self.arrays
        unknown = {key: place for place, key in enumerate(keys) if key not in arrays}
        if unknown:
            # Copies, because a row would keep its whole batch alive.
            arrays.update(zip(unknown, map(np.copy, compute(list(unknown.values()))), strict=True))
        found = np.array([arrays[key] for key in keys])
        for key in keys:
            arrays.move_to_end(key)
        while len(arrays) > self.limit:
            arrays.popitem(last=False)
        return found


class GrowingTable:
    """float32 rows. Adding some seldom copies the rest, and lowering `count` drops the last."""

    def __init__(self, width: int) -> None:
        self._room, self.count = np.empty((0, width), np.float32), 0

    @property
    def rows(self) -> np.ndarray:
        return self._room[: self.count]

    def add(self, rows: np.ndarray) -> None:
        end = self.count + len(rows)
        if end > len(self._room):
            kept, self._room = self.rows, np.empty((end + end // 2, rows.shape[1]), np.float32)
            self._room[: self.count] = kept
        self._room[self.count : end], self.count = rows, end
