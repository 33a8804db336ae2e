"""One update's data, of which each of several learners takes a share."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, distributed
from torch.nn import functional


class Counted(NamedTuple):
    """The transitions that a loss is a mean of."""

    mask: Tensor
    """[this learner's steps, …]: 1 for a transition, else 0."""
    total: float
    """Their number over all learners, so that the learners' losses add up to the mean."""
    full: bool = False
    """The mask is all 1s, so where it holds every transition a plain mean will do."""

    def mean(self, values: Tensor) -> Tensor:
        """Leading axes of `values` are summed."""
        if self._is_plain(values):
            return values.mean()
        return (values * self.mask).sum() / self.total

    def huber(self, values: Tensor, wanted: Tensor) -> Tensor:
        if self._is_plain(values):
            return functional.huber_loss(values, wanted)
        return self.mean(functional.huber_loss(values, wanted, reduction="none"))

    def _is_plain(self, values: Tensor) -> bool:
        return self.full and values.numel() == self.total


class Share(NamedTuple):
    """This learner's rows of a minibatch that every learner knows whole."""

    rows: slice
    whole: int
    takers: int
    """How many learners take these same rows."""

    @classmethod
    def of(cls, whole: int, learners: int) -> "Share":
        if learners < 2 or whole < learners:
            return cls(slice(0, whole), whole, max(1, learners))
        rank = distributed.get_rank()
        return cls(slice(whole * rank // learners, whole * (rank + 1) // learners), whole, 1)

    def counted(self, mask: np.ndarray, device: torch.device) -> Counted:
        """From the whole minibatch's mask."""
        made, own = int(np.count_nonzero(mask)), mask[self.rows]
        total = self.takers * max(1.0, made)
        return Counted(torch.from_numpy(own).to(device), total, full=made == mask.size)

    def noise(self, like: Tensor) -> Tensor:
        """Standard normal. Each row gets what it would get from a single learner."""
        return torch.randn(self.whole, *like.shape[1:], device=like.device)[self.rows]
