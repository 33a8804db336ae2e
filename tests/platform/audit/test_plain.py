import json

import numpy as np
import pytest

from bridgezone.platform.audit.plain import numbers


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(2, 3), (300, 40)])
def test_numbers_are_rounded_as_python_prints_them(dtype, shape):
    random = np.random.default_rng(0)
    awkward = [0, -0.0, np.nan, np.inf, -np.inf, 1e-44, 0.100005, 1.03125, 99999.5, 1e5, 1e-3]
    values = random.normal(size=shape) * 10.0 ** random.integers(-25, 9, shape)
    values[0] = random.choice(awkward, shape[1])
    values[1] = (random.integers(10_000, 99_999, shape[1]) + 0.5) / 1000
    values = values.astype(dtype)
    expected = [[float(f"{x:z.5g}") if np.isfinite(x) else None for x in row] for row in values]
    assert json.dumps(numbers(values)) == json.dumps(expected)
