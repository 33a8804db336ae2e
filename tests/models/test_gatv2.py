import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch_geometric.nn import GATv2Conv

from bridgezone.models.gatv2 import Edges, FusedGATv2

DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


def edges_of(linked, edge_dim, generator):
    """`linked[i, j]` is an edge from j to i. Also returns PyG's edge index."""
    destinations, sources = np.nonzero(linked)
    starts = np.r_[0, linked.sum(1).cumsum()].astype(np.int32)
    features = generator.standard_normal((len(sources), edge_dim), "f4") if edge_dim else None
    index = torch.tensor(np.stack([sources, destinations]))
    return Edges(starts, sources.astype(np.int32), features), index


def random_layer(*arguments):
    torch.manual_seed(0)
    layer = FusedGATv2(*arguments)
    torch.nn.init.normal_(layer.bias)
    return layer


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("size", "heads", "edge_dim"), [(32, 1, 2), (64, 2, 2), (16, 1, None), (5, 3, 1), (17, 2, None)]
)
def test_outputs_and_gradients_match_pyg(size, heads, edge_dim, device):
    generator = np.random.default_rng(size)
    linked = (generator.random((40, 40)) < 0.1) | np.eye(40, dtype=bool)
    linked[7] = False
    edges, index = edges_of(linked, edge_dim, generator)
    fused = random_layer(6, size, heads, edge_dim).to(device)
    plain = GATv2Conv(6, size, heads, add_self_loops=False, edge_dim=edge_dim).double()
    plain.load_state_dict(fused.state_dict())
    x, upstream = torch.randn(40, 6), torch.randn(40, size * heads)
    x_fused, x_plain = x.clone().to(device).requires_grad_(), x.double().requires_grad_()
    features = torch.tensor(edges.features).double() if edge_dim else None

    out = fused(x_fused, edges)
    expected, (_, attention) = plain(x_plain, index, features, return_attention_weights=True)
    out.backward(upstream.to(device))
    expected.backward(upstream.double())

    pairs = [(out, expected), (x_fused.grad, x_plain.grad)]
    pairs += [(p.grad, plain.get_parameter(name).grad) for name, p in fused.named_parameters()]
    with torch.no_grad():
        pairs += [(fused(x_fused, edges), expected), (fused.attention(x_fused, edges), attention)]
    for ours, theirs in pairs:
        torch.testing.assert_close(ours.cpu().double(), theirs, rtol=1e-4, atol=2e-5)


def test_unconnected_nodes_change_no_bit():
    generator = np.random.default_rng(0)
    layer, x = random_layer(8, 32, 2, 2), torch.randn(30, 8)
    linked = np.eye(30, dtype=bool)
    linked[20:, 20:] |= generator.random((10, 10)) < 0.4
    edges, _ = edges_of(linked, 2, generator)
    before = layer(x, edges)[20:]

    linked[:20, :20] |= generator.random((20, 20)) < 0.3
    others, _ = edges_of(linked, 2, generator)
    others.features[others.starts[20] :] = edges.features[edges.starts[20] :]
    x[:20] = 1e6 * torch.randn(20, 8)
    x[3] = torch.nan
    assert torch.equal(layer(x, others)[20:], before)


def test_large_scores_do_not_overflow():
    edges, _ = edges_of(np.ones((5, 5), bool), None, None)
    layer, x = random_layer(4, 16), 1e4 * torch.randn(5, 4)
    expected = copy.deepcopy(layer).double()(x.double(), edges)
    torch.testing.assert_close(layer(x, edges), expected.float(), rtol=1e-4, atol=1e-2)


def test_no_nodes_give_zero_gradients():
    edges, _ = edges_of(np.ones((0, 0), bool), 2, np.random.default_rng(0))
    layer = random_layer(4, 5, 2, 2)
    layer(torch.zeros(0, 4), edges).sum().backward()
    assert not any(parameter.grad.any() for parameter in layer.parameters())


def test_edges_that_do_not_fit_are_refused():
    edges, _ = edges_of(np.ones((3, 3), bool), 2, np.random.default_rng(0))
    layer, x = random_layer(4, 16, 1, 2), torch.zeros(3, 4)
    for broken in (
        replace(edges, sources=edges.sources + 1),
        replace(edges, starts=edges.starts + 1),
        replace(edges, starts=edges.starts[:-1]),
        replace(edges, features=None),
    ):
        with pytest.raises((IndexError, ValueError)):
            layer(x, broken)


@pytest.mark.parametrize("edge_dim", [None, 2])
def test_a_seed_gives_the_first_values_that_pyg_does(edge_dim):
    made = []
    for layer in (FusedGATv2, GATv2Conv):
        torch.manual_seed(0)
        made.append(layer(7, 32, 2, edge_dim=edge_dim).state_dict() | {"next": torch.rand(1)})
    assert list(made[0]) == list(made[1])
    torch.testing.assert_close(*made, rtol=0, atol=0)
