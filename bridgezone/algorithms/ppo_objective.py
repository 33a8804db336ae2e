"""PPO's loss with its own gradient. Autograd's many small steps would cost a tenth of a round."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from bridgezone.algorithms.minibatch import Counted

MEASURES = ("loss/policy", "loss/value", "policy/entropy")


class Targets(NamedTuple):
    """One role's [steps, agents, …]."""

    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    """In the critic's own units."""


class Objective(torch.autograd.Function):
    """Gives the loss, and its three terms as `MEASURES` names them."""

    @staticmethod
    @np.errstate(over="ignore", invalid="ignore")  # The learner reports a loss that is not finite.
    def forward(
        ctx: Any,
        log_probs: Tensor,
        entropies: Tensor,
        values: Tensor,
        targets: Targets,
        counts: Counted,
        settings: Any,
    ) -> tuple[Tensor, Tensor]:
        # On a CPU numpy's calls cost a third of torch's. The arithmetic is the same for both.
        xp: Any = np if values.is_cpu and values.dtype is torch.float32 else torch
        tensors = log_probs, entropies, values, *targets[1:], counts.mask
        arrays: Any = [tensor.numpy() for tensor in tensors] if xp is np else tensors
        new, entropy, value, old, advantages, returns, mask = arrays

        weights, errors = mask * (1 / counts.total), value - returns
        gains = xp.exp(new - old) * advantages
        # The paper's min(r·A, clip(r)·A) is r·A, up to this ceiling.
        ceilings = advantages + settings.clip * abs(advantages)
        terms = (-xp.minimum(gains, ceilings), errors * errors, entropy)
        means = xp.stack([(term * weights).sum() for term in terms])
        loss = means[0] + settings.value_weight * means[1] - settings.entropy * means[2]

        ctx.slopes = (
            -weights * xp.where(gains <= ceilings, gains, 0),
            -settings.entropy * weights,
            2 * settings.value_weight * weights * errors,
        )
        ctx.mark_non_differentiable(means := torch.as_tensor(means))
        return torch.as_tensor(loss), means

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_loss: Any, _: Tensor) -> tuple[Tensor | None, ...]:
        scale = d_loss.item() if d_loss.is_cpu else d_loss
        return *(torch.as_tensor(slope * scale) for slope in ctx.slopes), None, None, None
