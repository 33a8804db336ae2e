"""A vectorizer of your own: each number becomes a vector before the autoencoder reads it.

bridgezone train speaker_listener gae.vectorizer.name=examples/own_vectorizer.py:Waves
"""

import numpy as np


class Waves:
    """The number itself, with sines and cosines of it."""

    def __init__(self):
        self.frequencies = np.array([0.5, 1.0, 2.0])

    def __call__(self, values):
        """[n] numbers, in the env's own units, to [n, size]."""
        angles = values[:, None] * self.frequencies
        return np.column_stack([values, np.sin(angles), np.cos(angles)])
