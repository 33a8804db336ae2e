"""Networks' weights as arrays, which is how they are saved."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bridgezone.errors import InputError


def arrays_of(tensors: Mapping[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}


def tensors_of(arrays: Mapping[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def load_weights(networks: Mapping[str, nn.Module], arrays: Mapping[str, dict[str, Any]]) -> None:
    """Both are by role. Weights that do not fit are refused by the name of the first."""
    for role, network in networks.items():
        if role not in arrays:
            raise InputError(f"The weights have no role {role}, only {', '.join(arrays)}.")
        wanted = network.state_dict()
        for name in sorted(wanted | arrays[role]):
            there, here = (
                tuple(x[name].shape) if name in x else "absent" for x in (arrays[role], wanted)
            )
            if there != here:
                raise InputError(
                    f"The weights do not fit the networks: {role}'s {name} is {there} in them, and "
                    f"{here} here. Use the same family, model, zone.share and spaces."
                )
        network.load_state_dict(tensors_of(arrays[role]))
