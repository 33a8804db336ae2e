"""The compiled categorical distribution, against torch's."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare
from torch.distributions import Categorical

from bridgezone.models import categorical
from bridgezone.models.networks import ILLEGAL


@settings(max_examples=40)
@given(st.integers(0, 40), st.integers(1, 30), st.sampled_from([0.01, 1, 50]))
def test_values_and_gradients_match_torch(rows, options, scale):
    torch.manual_seed(rows)
    raw = (scale * torch.randn(options, rows, 2)).permute(1, 2, 0).requires_grad_()
    actions = torch.randint(options, (rows, 2))
    illegal = (torch.rand(raw.shape) < 0.3).scatter(-1, actions[..., None], False)
    scores, upstream = raw.masked_fill(illegal, ILLEGAL), torch.randn(2, rows, 2)
    plain = Categorical(logits=scores.double(), validate_args=False)
    wanted = torch.stack([plain.log_prob(actions), plain.entropy()]).float()
    got = torch.stack(categorical.log_prob_and_entropy(scores, actions))
    torch.testing.assert_close(got, wanted, atol=1e-5, rtol=1e-4)
    slopes = [torch.autograd.grad(x, raw, upstream, retain_graph=True) for x in (got, wanted)]
    torch.testing.assert_close(*slopes, atol=1e-5, rtol=1e-4)


def test_samples_follow_the_softmax_and_are_legal():
    row = torch.tensor([ILLEGAL, 0.3, -1.0, ILLEGAL, 2.0, ILLEGAL])
    plain = Categorical(logits=row.double())
    actions, log_probs = categorical.sample(row.repeat(20_000, 1).numpy(), np.random.default_rng(0))
    counts, legal = np.bincount(actions, minlength=len(row)), (row > ILLEGAL).numpy()
    assert not counts[~legal].any()
    assert chisquare(counts[legal], len(actions) * plain.probs.numpy()[legal]).pvalue > 0.01
    np.testing.assert_allclose(log_probs, plain.log_prob(torch.tensor(actions)), atol=1e-6)


@pytest.mark.parametrize(("draw", "action"), [(0.0, 1), (1.0, 2)])
def test_the_most_extreme_draws_are_legal(draw, action):
    class Fixed:
        def random(self, size):
            return np.full(size, draw)

    scores = np.array([[ILLEGAL, 0, 0, ILLEGAL]], np.float32)
    assert categorical.sample(scores, Fixed())[0] == action


def test_nan_is_passed_on_and_an_action_out_of_range_is_refused():
    scores = torch.tensor([[0.0, 1.0], [torch.nan, 1.0]])
    for values in categorical.log_prob_and_entropy(scores, torch.tensor([1, 1])):
        assert values.isnan().tolist() == [False, True]
    with pytest.raises(IndexError):
        categorical.log_prob_and_entropy(scores, torch.tensor([0, 2]))
