"""Running statistics that bring an env's numbers, whatever their units, near ±1."""

import torch
from torch import Tensor, nn

from bridgezone.models.inputs import Inputs

MOST_DEVIATIONS = 10
LEAST_VARIANCE = 1e-8


class Standardiser(nn.Module):
    """Of a role's observations or, with no role, of the global state. The learner updates it."""

    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, role: str | None, channels: int) -> None:
        super().__init__()
        self.role = role
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("variance", torch.zeros(channels))
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))

    def forward(self, values: Tensor) -> Tensor:
        # A channel that has never moved keeps its units.
        scale = torch.where(self.variance > LEAST_VARIANCE, self.variance, 1).rsqrt()
        return ((values - self.mean) * scale).clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)

    @torch.no_grad()
    def update(self, inputs: Inputs) -> None:
        if self.role is None:
            seen = inputs.stored("state")
        else:
            seen = inputs.observations(self.role)[inputs.alive[:, inputs.slots[self.role]] > 0]
        if not seen.numel():
            return
        variance, mean = torch.var_mean(seen, 0, correction=0)
        self.count += len(seen)
        share, shift = len(seen) / self.count, mean - self.mean
        self.variance.lerp_(variance + (1 - share) * shift.square(), share)
        self.mean += share * shift
