"""Vectorizers turn a number into a vector (section 4.2 of the bridging paper).

Each gives a vector as a scale times a row of its `table`, so that the encoder's first layer has to
see each distinct row only once.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from bridgezone import user_code
from bridgezone.errors import InputError
from bridgezone.models.autoencoder_config import VectorizerConfig
from bridgezone.models.language import TextEmbedder
from bridgezone.models.memo import GrowingTable

MAX_VALUES = 50_000
MAX_ADDED = 20_000
MAX_DEVIATION = 10


class Scaling(NamedTuple):
    """Each column's centre and a spread that is safe to divide by."""

    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, samples: np.ndarray) -> Self:
        """A constant column keeps its units. A rare event is at most `MAX_DEVIATION` spreads."""
        if not len(samples):
            samples = np.zeros((1, *samples.shape[1:]), np.float32)
        mean = samples.mean(0, np.float64)
        reach = np.maximum(samples.max(0) - mean, mean - samples.min(0))
        spread = np.maximum(samples.std(0, np.float64), reach / MAX_DEVIATION)
        only_rounding = reach <= 2e-7 * abs(mean) + 1e-12
        spread = np.where(only_rounding, np.maximum(abs(mean), 1), spread)
        return cls(mean.astype(np.float32), spread.astype(np.float32))

    def standardised(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / self.spread


class Vectorizer:
    """`numeric`: the value itself, standardised by role and channel, times the table's one row."""

    def __init__(self) -> None:
        self.table = np.ones((1, 1), np.float32)
        """float32 [rows, size]. `look_up` may add rows, and never changes one."""

    @property
    def state(self) -> dict[str, np.ndarray]:
        """What `restore_vectorizer` needs."""
        return {}

    def look_up(
        self, values: np.ndarray, scaling: Scaling, summaries: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """int64 rows and float32 scales of one role's values, all [M, channels].

        The last `summaries` channels come from embeddings already, so they are always `numeric`.
        """
        return np.zeros(values.shape, np.int64), scaling.standardised(values)

    def trim(self) -> None:
        """Drop the rows that `look_up` added, if they have grown too many."""


class Tabulated(Vectorizer):
    """A language model's or the user's vector for the rounded value, standardised."""

    def __init__(self, config: VectorizerConfig, state: Mapping[str, np.ndarray]) -> None:
        self._config, self._first, self._embed = config, state, _Embedder(config)
        self._scaling = Scaling(state["mean"], state["spread"])
        self._start()

    @property
    def state(self) -> dict[str, np.ndarray]:
        """It holds the table, so that another machine need not embed the same values again."""
        numbers = self._known[:-1][self._rows[:-1].argsort()]
        return self._scaling._asdict() | {"numbers": numbers, "vectors": self.table[1:]}

    def look_up(
        self, values: np.ndarray, scaling: Scaling, summaries: int
    ) -> tuple[np.ndarray, np.ndarray]:
        plain = values.shape[1] - summaries
        wanted = rounded(values[:, :plain], self._config.precision)
        places = self._known.searchsorted(wanted)
        if np.count_nonzero(unseen := self._known[places] != wanted):
            numbers = np.unique(wanted[unseen])
            self._add(numbers, self._scaling.standardised(self._embed(numbers)))
            places = self._known.searchsorted(wanted)
        if not summaries:
            return self._rows[places], np.ones(values.shape, np.float32)
        rows, scales = super().look_up(values, scaling, summaries)
        rows[:, :plain], scales[:, :plain] = self._rows[places], 1
        return rows, scales

    def trim(self) -> None:
        if len(self.table) > len(self._first["numbers"]) + MAX_ADDED:
            self._start()

    def _start(self) -> None:
        self._vectors = GrowingTable(len(self._scaling.mean))
        self._vectors.add(np.ones((1, len(self._scaling.mean))))
        # Sorted, and closed by a NaN, which sorts last and equals nothing.
        self._known, self._rows = np.array([np.nan]), np.array([-1], np.int64)
        self._add(self._first["numbers"], self._first["vectors"])

    def _add(self, numbers: np.ndarray, vectors: np.ndarray) -> None:
        order = numbers.argsort()
        places = self._known.searchsorted(numbers[order])
        self._known = np.insert(self._known, places, numbers[order])
        self._rows = np.insert(self._rows, places, self._vectors.count + order)
        self._vectors.add(vectors)
        self.table = self._vectors.rows


def fit_vectorizer(config: VectorizerConfig, numbers: Iterable[np.ndarray]) -> Vectorizer:
    if config.name == "numeric":
        return Vectorizer()
    values = np.concatenate([[0.0], *(part.ravel() for part in numbers)])
    distinct = np.unique(rounded(values, config.precision))
    if len(distinct) > MAX_VALUES:
        raise InputError(
            f"The observations hold {len(distinct):,} distinct values, and this vectorizer takes "
            f"{MAX_VALUES:,}. Lower gae.vectorizer.precision, or use numeric."
        )
    vectors = _Embedder(config)(distinct)
    scaling = Scaling.of(vectors)
    table = {"numbers": distinct, "vectors": scaling.standardised(vectors)}
    return Tabulated(config, scaling._asdict() | table)


def restore_vectorizer(config: VectorizerConfig, state: Mapping[str, np.ndarray]) -> Vectorizer:
    return Vectorizer() if config.name == "numeric" else Tabulated(config, state)


class _Embedder:
    """From float64 [n] to float32 [n, size]. The user's code is loaded at once."""

    def __init__(self, config: VectorizerConfig) -> None:
        self._config = config
        self._embed: Callable[[Any], Any]
        if config.name == "language":
            self._embed = TextEmbedder(config.model, "gae.vectorizer.model", batch=128)
        else:
            found = user_code.load(config.name, "gae.vectorizer.name")
            self._embed = found() if isinstance(found, type) else found

    def __call__(self, numbers: np.ndarray) -> np.ndarray:
        if not np.isfinite(numbers).all():
            raise InputError("An observation holds NaN or infinity, which has no embedding.")
        name, count = self._config.name, len(numbers)
        if name == "language":
            return self._embed(as_texts(numbers, self._config.precision))
        vectors = np.asarray(self._embed(numbers.copy()), np.float32)
        if vectors.shape[:-1] != (count,) or not vectors.size or not np.isfinite(vectors).all():
            raise InputError(
                f"gae.vectorizer.name: {name} must give finite vectors of shape ({count}, size) "
                f"for {count} values. It gave shape {vectors.shape}."
            )
        return vectors


def rounded(values: np.ndarray, precision: int) -> np.ndarray:
    """float64, with no negative zero."""
    return values.astype(np.float64).round(precision) + 0.0


def as_texts(numbers: np.ndarray, precision: int) -> list[str]:
    return [f"{number:z.{precision}f}" for number in numbers.tolist()]
