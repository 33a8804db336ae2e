"""A model: normalised, gated layers in place of the hidden layers of every actor and critic.

bridgezone train speaker_listener model.body=examples/own_model.py:Gated
"""

from itertools import pairwise

from torch import nn


class Gated(nn.Sequential):
    """From [batch, inputs] to [batch, widths[-1]]. `widths` is `model.hidden`."""

    def __init__(self, inputs, widths):
        super().__init__()
        for before, after in pairwise([inputs, *widths]):
            self.extend([nn.Linear(before, 2 * after), nn.GLU(), nn.LayerNorm(after)])
