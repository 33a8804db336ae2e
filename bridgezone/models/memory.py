"""A GRU over each agent's own decisions."""

import numpy as np
import torch
from torch import Tensor, nn

from bridgezone.models.inputs import Inputs


class Memory(nn.Module):
    """Frames hold the memory that each agent had when it acted, so any frame can be read alone.

    Where `inputs.successors` joins frames, only the first one's stored memory is used, and
    gradients flow through time.
    """

    def __init__(self, role: str, features: int, width: int) -> None:
        super().__init__()
        self.role, self.width = role, width
        self.gru = nn.GRU(features, width)

    def forward(self, seen: Tensor, inputs: Inputs) -> Tensor:
        """[steps, the role's agents, width]: the memory after seeing this."""
        stored = inputs.stored(f"memory/{self.role}").flatten(0, 1)
        flat = seen.flatten(0, 1)
        if inputs.successors is None:
            after = self.gru(flat[None], stored[None])[0][0]
        else:
            chains = _chains(inputs.successors[:, inputs.slots[self.role]])
            # Indices and not a mask, for whose sum a GPU would make the host wait.
            rows, real = map(inputs.tensor, (chains.clip(0).ravel(), np.flatnonzero(chains >= 0)))
            along = flat.index_select(0, rows).unflatten(0, chains.shape)
            first = stored.index_select(0, rows[: chains.shape[1]])
            outputs = self.gru(along, first[None])[0].flatten(0, 1).index_select(0, real)
            after = torch.zeros_like(stored).index_copy(0, rows[real], outputs)
        inputs.remembered[self.role] = after = after.unflatten(0, seen.shape[:2])
        return after


def _chains(successors: np.ndarray) -> np.ndarray:
    """[decisions, chains]: each run of decisions as indices into [steps × agents], then -1s."""
    agents = successors.shape[1]
    following = np.where(successors >= 0, successors * agents + np.arange(agents), -1).ravel()
    begins = successors.ravel() != Inputs.NO_DECISION
    begins[0] = True  # So that there is a chain, even when the role decided nothing.
    begins[following[following >= 0]] = False
    rows = [np.flatnonzero(begins)]
    while (row := np.where(rows[-1] >= 0, following[rows[-1]], -1)).max() >= 0:
        rows.append(row)
    return np.stack(rows)
