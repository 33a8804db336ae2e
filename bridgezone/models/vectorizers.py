"""Vectorizers turn a channel's value into a vector (section 4.2 of the bridging paper).

Each gives a vector as a scale times a row of its `table`, so that the encoder's first layer has to
see each distinct row only once.
"""

from collections.abc import Mapping
from typing import NamedTuple, Protocol, Self

import numpy as np

from bridgezone.errors import InputError
from bridgezone.models.autoencoder_config import VectorizerConfig
from bridgezone.models.language import TextEmbedder

MAX_TEXTS = 50_000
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


class Vectorizer(Protocol):
    table: np.ndarray
    """float32 [rows, size]. `look_up` may add rows, and never changes one."""
    state: dict[str, np.ndarray]
    """What `fit` learned. The constructor takes it back."""

    def __init__(self, config: VectorizerConfig, state: Mapping[str, np.ndarray]) -> None: ...

    @classmethod
    def fit(cls, config: VectorizerConfig, observations: Mapping[str, np.ndarray]) -> Self:
        """From each role's float32 [M, channels]."""

    def look_up(self, values: np.ndarray, scaling: Scaling) -> tuple[np.ndarray, np.ndarray]:
        """int64 rows and float32 scales of one role's values, all [M, channels]."""


class Numeric:
    """The value itself, standardised by role and channel."""

    def __init__(self, config: VectorizerConfig, state: Mapping[str, np.ndarray]) -> None:
        self.table = np.ones((1, 1), np.float32)
        self.state = dict(state)

    @classmethod
    def fit(cls, config: VectorizerConfig, observations: Mapping[str, np.ndarray]) -> Self:
        return cls(config, {})

    def look_up(self, values: np.ndarray, scaling: Scaling) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(values.shape, np.int64), scaling.standardised(values)


class Language:
    """A language model's embedding of the value's text, with each dimension standardised."""

    def __init__(self, config: VectorizerConfig, state: Mapping[str, np.ndarray]) -> None:
        self.state = dict(state)
        self._scaling = Scaling(state["mean"], state["spread"])
        self.table = np.empty((0, len(self._scaling.mean)), np.float32)
        self._precision = config.precision
        self._embedder = TextEmbedder(config.model)
        # Sorted, and closed by a NaN, which sorts last and equals nothing.
        self._known = np.array([np.nan])
        self._rows = np.array([-1], np.int64)

    @classmethod
    def fit(cls, config: VectorizerConfig, observations: Mapping[str, np.ndarray]) -> Self:
        values = np.concatenate([values.ravel() for values in observations.values()])
        distinct = np.unique(rounded(values, config.precision))
        if len(distinct) > MAX_TEXTS:
            raise InputError(
                f"The observations hold {len(distinct):,} distinct values, and the language "
                f"vectorizer takes {MAX_TEXTS:,}. Lower gae.vectorizer.precision, or use numeric."
            )
        vectors = TextEmbedder(config.model)(as_texts(distinct, config.precision))
        return cls(config, Scaling.of(vectors)._asdict())

    def look_up(self, values: np.ndarray, scaling: Scaling) -> tuple[np.ndarray, np.ndarray]:
        wanted = rounded(values, self._precision)
        places = self._known.searchsorted(wanted)
        if (unseen := self._known[places] != wanted).any():
            self._add(np.unique(wanted[unseen]))
            places = self._known.searchsorted(wanted)
        return self._rows[places], np.ones(values.shape, np.float32)

    def _add(self, numbers: np.ndarray) -> None:
        if not np.isfinite(numbers).all():
            raise InputError("An observation holds NaN or infinity, which has no embedding.")
        vectors = self._scaling.standardised(self._embedder(as_texts(numbers, self._precision)))
        places = self._known.searchsorted(numbers)
        self._known = np.insert(self._known, places, numbers)
        self._rows = np.insert(self._rows, places, len(self.table) + np.arange(len(numbers)))
        self.table = np.concatenate([self.table, vectors])


def rounded(values: np.ndarray, precision: int) -> np.ndarray:
    """float64, with no negative zero."""
    return values.astype(np.float64).round(precision) + 0.0


def as_texts(numbers: np.ndarray, precision: int) -> list[str]:
    return [f"{number:z.{precision}f}" for number in numbers.tolist()]


VECTORIZERS: dict[str, type[Vectorizer]] = {"numeric": Numeric, "language": Language}
