from dataclasses import replace

import numpy as np
import pytest
import torch
from torch_geometric.nn import GATv2Conv

from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.zones import ZoneFormer
from bridgezone.models.attention import attention_of, attention_statistics
from bridgezone.models.config import GraphEncoderConfig, ModelConfig
from bridgezone.models.gatv2 import FusedGATv2
from bridgezone.models.pretraining import pretrained
from tests.models.drifting import QUICK, Drifting
from tests.teams import untrained_team


@pytest.fixture(scope="module")
def team():
    model = ModelConfig(hidden=[16], graph=GraphEncoderConfig(heads=2))
    return untrained_team(Drifting(1).roles, ZoneConfig(), pretrained(QUICK, Drifting), model=model)


def frames_of(team, copies=4):
    env = Drifting(copies)
    view = env.reset(range(copies))
    return team.features(replace(view, zones=ZoneFormer(env.roles, ZoneConfig())(view)))


def test_weights_are_pygs_on_what_each_layer_reads(team):
    frames = frames_of(team)
    ours = attention_of(team, frames)
    for role, network in team.networks.items():
        calls = []
        layers = [module for module in network.modules() if isinstance(module, FusedGATv2)]
        hooks = [x.register_forward_pre_hook(lambda _, given: calls.append(given)) for x in layers]  # noqa: B023
        network(team.inputs(frames))
        for hook, layer, (x, edges), weights in zip(
            hooks, layers, calls, ours.weights[role], strict=True
        ):
            hook.remove()
            sizes = x.shape[1], layer.out_channels, layer.heads
            plain = GATv2Conv(*sizes, add_self_loops=False, edge_dim=2)
            plain.load_state_dict(layer.state_dict())
            index = torch.tensor(np.stack([ours.sources, ours.destinations]))
            _, (_, expected) = plain(
                x, index, torch.tensor(edges.features), return_attention_weights=True
            )
            np.testing.assert_allclose(weights, expected.detach().mean(1), atol=1e-6)


def test_even_attention_gives_the_bridges_share_of_the_edges(team):
    frames = frames_of(team)
    even = untrained_team(Drifting(1).roles, ZoneConfig(), team.features.autoencoder)
    for network in even.networks.values():
        for name, parameter in network.named_parameters():
            if name.endswith(".att"):
                parameter.data.zero_()
    # Each bridge here is a pair, so its ends have one more edge than their own and the loop.
    assert ((frames["bridges"] >= 0).sum((1, 2)) == 2).all()
    shares = [
        1 / (int(frames["neighbours"][step, frames["bridges"][tuple(at)]]).bit_count() + 2)
        for at in np.argwhere(frames["bridges"] >= 0)
        for step in at[:1]
    ]
    assert attention_statistics(even, frames)["zone/attention"] == pytest.approx(np.mean(shares))


def test_without_bridges_there_is_no_statistic(team):
    frames = frames_of(team, 100)
    assert 0 < attention_statistics(team, frames)["zone/attention"] < 1
    assert attention_statistics(team, frames | {"bridges": 0 * frames["bridges"] - 1}) == {}
    assert attention_statistics(team, {"alive": frames["alive"]}) == {}
