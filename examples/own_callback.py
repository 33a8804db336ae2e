"""A callback: adds the size of each role's weights to the run's metrics and to TensorBoard.

bridgezone train speaker_listener callbacks=[examples/own_callback.py:WeightNorms]
"""

import numpy as np
from ray.rllib.callbacks.callbacks import RLlibCallback


class WeightNorms(RLlibCallback):
    def on_train_result(self, *, algorithm, result, **kwargs):
        if not result["scalars"]:  # Between two reports.
            return
        for role, weights in algorithm.weights().items():
            squares = sum(np.square(array).sum() for array in weights.values())
            result["scalars"][f"weights/{role}"] = float(np.sqrt(squares))
