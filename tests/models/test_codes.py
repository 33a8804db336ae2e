import numpy as np
import pytest

from bridgezone.models.autoencoder_config import AutoencoderConfig
from bridgezone.models.codes import binary_codes, gray_codes
from bridgezone.models.layout import Layout


def reflected(bits):
    if not bits:
        return [[]]
    shorter = reflected(bits - 1)
    return [[0, *code] for code in shorter] + [[1, *code] for code in shorter[::-1]]


@pytest.mark.parametrize(("count", "bits"), [(1, 1), (2, 1), (14, 4), (16, 4), (17, 5), (200, 8)])
def test_codes_match_their_definitions(count, bits):
    assert gray_codes(count).tolist() == reflected(bits)[:count]
    assert binary_codes(count).tolist() == [[*map(int, f"{i:0{bits}b}")] for i in range(count)]


@pytest.mark.parametrize("channels", [1, 8, 9, 15, 17, 500])
def test_groups_are_even_runs_that_hold_every_channel_once(channels):
    layout = Layout(AutoencoderConfig(max_nodes=8), {"narrow": 3, "wide": channels}, {})
    assert layout.nodes == {"narrow": 3, "wide": min(channels, 8)}
    grouped = layout.grouped("wide", 1 + np.arange(channels)[None])[0]
    assert grouped[grouped > 0].tolist() == list(range(1, channels + 1))
    sizes = (grouped > 0).sum(1)
    assert sizes.min() >= max(1, sizes.max() - 1)
