import pytest
import torch
from torch_geometric.nn import GATv2Conv

from bridgezone.models.gatv2_parameters import GATv2Parameters


@pytest.mark.parametrize("sizes", [(3, 32, 1, None), (7, 16, 4, 2), (64, 5, 2, 3)])
def test_they_are_the_librarys_and_give_its_gradients(sizes):
    *widths, edge_dim = sizes
    torch.manual_seed(0)
    plain = GATv2Conv(*widths, add_self_loops=False, edge_dim=edge_dim)
    stream = torch.get_rng_state()
    torch.manual_seed(0)
    ours = GATv2Parameters(*sizes)
    assert torch.equal(torch.get_rng_state(), stream)
    assert list(ours.state_dict()) == list(plain.state_dict())

    x, index = torch.randn(9, sizes[0]), torch.randint(9, (2, 30))
    features = torch.randn(30, edge_dim) if edge_dim else None
    stream = torch.get_rng_state()
    ours.by_library(x, index, features).square().sum().backward()
    assert torch.equal(torch.get_rng_state(), stream)
    plain(x, index, features).square().sum().backward()
    for mine, theirs in zip(ours.parameters(), plain.parameters(), strict=True):
        assert torch.equal(mine, theirs)
        assert torch.equal(mine.grad, theirs.grad)
