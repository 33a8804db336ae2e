"""The compiled layers and Adam, against torch's."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from bridgezone.algorithms.optimizer import FlatAdam, flatten
from bridgezone.models import dense


@pytest.fixture(autouse=True, params=[True, False], ids=["compiled", "torch"], scope="module")
def on_any_processor(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dense, "COMPILED", request.param)
        yield


def stack_of(widths):
    torch.manual_seed(0)
    layers = [(nn.Linear(a, b), nn.ReLU()) for a, b in zip(widths, widths[1:], strict=False)]  # noqa: RUF007
    return nn.Sequential(*(module for pair in layers for module in pair))[:-1]


@settings(max_examples=60)
@given(st.lists(st.integers(1, 140), min_size=2, max_size=4), st.integers(0, 70))
def test_outputs_and_gradients_match_torch(widths, steps):
    ours = stack_of(widths)
    plain = copy.deepcopy(ours).double()
    x = torch.randn(2, steps, widths[0]).transpose(0, 1).requires_grad_()
    upstream = torch.randn(steps, 2, widths[-1])
    out, expected = dense.Dense.of(*ours[::2])(x), plain(x.double())
    torch.testing.assert_close(out, expected.float(), atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(
        torch.autograd.grad(out, [x, *ours.parameters()], upstream),
        torch.autograd.grad(expected, [x, *plain.parameters()], upstream.double()),
        atol=1e-4,
        rtol=1e-4,
        check_dtype=False,
    )


def test_nan_is_passed_on_and_a_wrong_width_is_refused():
    layers, x = dense.Dense.of(*stack_of([3, 8, 2])[::2]), torch.ones(5, 3)
    x[1, 2] = torch.nan
    assert layers(x).isnan().any(1).tolist() == [False, True, False, False, False]
    with pytest.raises(RuntimeError):
        layers(torch.ones(5, 4))


def test_a_large_batch_gives_the_same_bits_on_any_number_of_threads():
    plain, x = stack_of([18, 64, 40, 5]), torch.randn(4_811, 18, requires_grad=True)
    layers, upstream = dense.Dense.of(*plain[::2]), torch.randn(len(x), 5) / len(x)

    def through(network, threads):
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        try:
            out = network(x)
            gradients = torch.autograd.grad(out, [x, *plain.parameters()], upstream)
            assert torch.get_num_threads() == threads
        finally:
            torch.set_num_threads(before)
        return out, gradients

    torch.testing.assert_close(through(layers, 3), through(plain, 1), atol=1e-5, rtol=1e-4)
    if dense.COMPILED:
        torch.testing.assert_close(through(layers, 3), through(layers, 1), atol=0, rtol=0)


def test_frozen_layers_give_only_their_input_a_gradient():
    plain, x = stack_of([3, 8, 2]), torch.randn(5, 3, requires_grad=True)
    dense.Dense.of(*plain[::2])(x, frozen=True).sum().backward()
    assert all(parameter.grad is None for parameter in plain.parameters())
    torch.testing.assert_close(x.grad, torch.autograd.grad(plain(x).sum(), x)[0])


def test_layers_follow_their_parameters_when_moved_or_copied():
    plain, x = stack_of([3, 8, 2]), torch.randn(5, 3)
    layers = dense.Dense.of(*plain[::2])
    first = layers(x)
    twin = copy.deepcopy(layers)
    flatten(list(plain.parameters())).mul_(2)
    torch.testing.assert_close(layers(x), plain(x))
    torch.testing.assert_close(twin(x), first)
    plain.double()
    torch.testing.assert_close(layers(x.double()), plain(x.double()))


@pytest.mark.parametrize(
    "device",
    [
        "cpu",
        pytest.param(
            "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
        ),
    ],
)
@pytest.mark.parametrize("most_norm", [None, 0.5])
def test_flat_adam_follows_torchs(device, most_norm):
    ours = stack_of([3, 8, 2]).to(device)
    plain = copy.deepcopy(ours)
    flat, stock = (
        FlatAdam(list(ours.parameters()), 0.01),
        torch.optim.Adam(plain.parameters(), 0.01),
    )
    for scale in np.geomspace(0.01, 10, 30):
        x = scale * torch.randn(4, 3, device=device)
        slopes = torch.autograd.grad(ours(x).square().sum(), flat.parameters)
        gradient = nn.utils.parameters_to_vector(slopes)
        flat.descend(gradient, most_norm, gradient.norm())
        stock.zero_grad()
        plain(x).square().sum().backward()
        if most_norm:
            nn.utils.clip_grad_norm_(plain.parameters(), most_norm)
        stock.step()
    torch.testing.assert_close(ours.state_dict(), plain.state_dict(), atol=1e-5, rtol=1e-4)
