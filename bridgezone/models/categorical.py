"""`torch.distributions.Categorical`, compiled. Torch is slow along a last axis of a few options.

The kernels take `scores` as [rows, options], and work on [options, rows].
"""

from typing import Any

import numpy as np
import torch
from numba import njit
from numpy import ndarray
from torch import Tensor
from torch.autograd.function import once_differentiable

# Below this a probability is nothing, and its products would be subnormal numbers, which are slow.
LEAST_SCORE = np.float32(-60)
_compiled: Any = njit(cache=True, error_model="numpy")


def log_prob_and_entropy(scores: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
    """`scores` are […, options], and `actions` and both results […]."""
    if scores.is_cpu and scores.dtype is torch.float32 and actions.shape == scores.shape[:-1]:
        return _Differentiable.apply(scores, actions)
    distribution = torch.distributions.Categorical(logits=scores, validate_args=False)
    return distribution.log_prob(actions), distribution.entropy()


def sample(scores: ndarray, generator: np.random.Generator) -> tuple[ndarray, ndarray]:
    """Actions, and their log probabilities."""
    softmax = _Softmax(scores)
    draws = generator.random(len(softmax.mass)) * softmax.mass
    actions = _choose(softmax.shifted, softmax.weights, draws)
    log_probs = _taken(softmax.shifted, softmax.log_mass, actions)
    return actions.reshape(scores.shape[:-1]), log_probs.reshape(scores.shape[:-1])


class _Softmax:
    def __init__(self, scores: ndarray) -> None:
        self.shifted, self.weights = _shift(scores.ravel().reshape(-1, scores.shape[-1]))
        np.exp(self.weights, out=self.weights)
        self.mass = self.weights.sum(0)
        self.log_mass = np.log(self.mass)


class _Differentiable(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, scores: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        softmax, chosen = _Softmax(scores.numpy()), actions.numpy().astype(np.int64).ravel()
        log_probs = _taken(softmax.shifted, softmax.log_mass, chosen)
        means = _normalise(softmax.shifted, softmax.weights, softmax.mass)
        ctx.arrays, ctx.shape = (softmax.shifted, softmax.weights, means, chosen), scores.shape
        return (
            torch.from_numpy(log_probs.reshape(actions.shape)),
            torch.from_numpy((softmax.log_mass - means).reshape(actions.shape)),
        )

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_log_probs: Tensor, d_entropies: Tensor) -> tuple[Tensor, None]:
        d_scores = _backward(*ctx.arrays, d_log_probs.numpy().ravel(), d_entropies.numpy().ravel())
        return torch.from_numpy(d_scores.reshape(ctx.shape)), None


@_compiled
def _shift(scores: ndarray) -> tuple[ndarray, ndarray]:
    """Each score less its row's highest, and the same again but no lower than LEAST_SCORE."""
    rows, options = scores.shape
    shifted, floored = np.empty((options, rows), np.float32), np.empty((options, rows), np.float32)
    highest = np.full(rows, -np.inf, np.float32)
    for option in range(options):
        for row in range(rows):
            shifted[option, row] = scores[row, option]
        for row in range(rows):
            highest[row] = max(highest[row], shifted[option, row])
    for option in range(options):
        for row in range(rows):
            shifted[option, row] = score = shifted[option, row] - highest[row]
            floored[option, row] = LEAST_SCORE if score < LEAST_SCORE else score
    return shifted, floored


@_compiled
def _choose(shifted: ndarray, weights: ndarray, draws: ndarray) -> ndarray:
    """The last option that has a chance and that each draw reaches, so never an illegal one."""
    actions, before = np.zeros(len(draws), np.int64), np.zeros(len(draws))
    for option in range(len(weights)):
        for row in range(len(draws)):
            possible = shifted[option, row] > LEAST_SCORE
            actions[row] = option if possible & (before[row] <= draws[row]) else actions[row]
            before[row] += weights[option, row] * possible
    return actions


@_compiled
def _taken(shifted: ndarray, log_mass: ndarray, actions: ndarray) -> ndarray:
    log_probs = np.empty_like(log_mass)
    for row in range(len(actions)):
        if not 0 <= actions[row] < len(shifted):
            raise IndexError("an action is out of range")
        log_probs[row] = shifted[actions[row], row] - log_mass[row]
    return log_probs


@_compiled
def _normalise(shifted: ndarray, weights: ndarray, mass: ndarray) -> ndarray:
    """Turns `weights` into probabilities. Returns each row's expected shifted score."""
    means = np.zeros_like(mass)
    for option in range(len(weights)):
        for row in range(len(mass)):
            weights[option, row] /= mass[row]
            means[row] += weights[option, row] * shifted[option, row]
    return means


@_compiled
def _backward(
    shifted: ndarray,
    probabilities: ndarray,
    means: ndarray,
    actions: ndarray,
    d_log_probs: ndarray,
    d_entropies: ndarray,
) -> ndarray:
    options, rows = shifted.shape
    d_scores, column = np.empty((rows, options), np.float32), np.empty(rows, np.float32)
    for option in range(options):
        for row in range(rows):
            pull = d_log_probs[row] + d_entropies[row] * (shifted[option, row] - means[row])
            own = d_log_probs[row] if actions[row] == option else np.float32(0)
            column[row] = own - probabilities[option, row] * pull
        for row in range(rows):
            d_scores[row, option] = column[row]
    return d_scores
