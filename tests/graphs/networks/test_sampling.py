from itertools import combinations

import numpy as np
import pytest

from bridgezone.graphs.networks.sampling import draw_links


@pytest.mark.parametrize("n", [1, 2, 3, 7, 20])
@pytest.mark.parametrize("cap", [0, 1, 3, 100])
def test_a_draw_equals_visiting_every_pair_in_turn(n, cap):
    rng = np.random.default_rng(n)
    pairs = list(combinations(range(n), 2))
    for _ in range(20):
        probabilities, uniforms = rng.random((n, n)), rng.random((2, len(pairs)))
        expected = np.zeros((n, n), bool)
        for pair in np.argsort(uniforms[1]):
            i, j = pairs[pair]
            if uniforms[0, pair] < probabilities[i, j] and expected[[i, j]].sum(1).max() < cap:
                expected[i, j] = expected[j, i] = True
        links = np.ones((n, n), bool)
        draw_links(probabilities, cap, uniforms, links)
        assert (links == expected).all()
