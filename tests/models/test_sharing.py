"""What the networks may and may not read, whatever their weights."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch_geometric.nn import GATv2Conv
from torch_geometric.utils import softmax

from bridgezone.algorithms.config import OnPolicyConfig
from bridgezone.envs import BridgingZone, usv_auv_v0
from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.usv_auv.env import UsvAuvEnv
from bridgezone.envs.zones import ZoneFormer
from bridgezone.graphs import bridge, knn_gabriel
from bridgezone.graphs.config import BridgeConfig
from bridgezone.models.autoencoder_config import AutoencoderConfig
from bridgezone.models.config import GraphEncoderConfig, ModelConfig
from bridgezone.models.features import zone_statistics
from bridgezone.models.pretraining import pretrained
from bridgezone.models.rl_modules import module_spec, team_of
from bridgezone.models.sharing import softmax_within
from tests.teams import untrained_blueprint, untrained_team

AUVS, COPIES, RADIUS = 5, 12, 70.0
SUMMED = ModelConfig(hidden=[16], graph=GraphEncoderConfig(pooling="sum", heads=2, residual=False))
SHARES = ["none", "raw", "graph", "both", "learned"]
ARMS = [*((share, None) for share in SHARES), ("graph", SUMMED)]


def make_env(copies):
    return UsvAuvEnv(copies, auvs=AUVS, max_cycles=20)


@pytest.fixture(scope="module")
def autoencoder():
    return pretrained(AutoencoderConfig(observations=600, epochs=2), make_env)


@pytest.fixture
def env():
    return make_env(COPIES)


def zoned(view, env, zone):
    return view if zone.share == "none" else replace(view, zones=ZoneFormer(env.roles, zone)(view))


def outputs(team, view):
    """[envs, agents, 2]."""
    inputs = team.inputs(team.features(view))
    with torch.no_grad():
        return torch.cat([network(inputs) for network in team.networks.values()], 1).numpy()


def changed(view, auv):
    observations = {role: array.copy() for role, array in view.observations.items()}
    observations["auv"][:, auv] = np.random.default_rng(0).uniform(
        -1, 1, observations["auv"].shape[2]
    )
    return replace(view, observations=observations)


@pytest.mark.parametrize(("share", "model"), ARMS)
def test_an_observation_reaches_its_zone_and_nobody_else(env, autoencoder, share, model):
    zone = ZoneConfig(share=share, radius=RADIUS)
    team = untrained_team(env.roles, zone, autoencoder, model=model)
    view = env.reset(range(COPIES))
    before = outputs(team, zoned(view, env, zone))
    for auv in range(AUVS):
        slot = 1 + auv
        after = outputs(team, zoned(changed(view, auv), env, zone))
        if share == "none":
            inside = np.broadcast_to(np.arange(1 + AUVS) == slot, (COPIES, 1 + AUVS))
        else:
            inside = (zoned(view, env, zone).zones.members == slot).any(-1)
            assert COPIES < inside.sum() < inside.size
        assert np.array_equal((before != after).any(-1), inside)


@pytest.mark.parametrize("model", [None, SUMMED])
def test_without_bridges_the_graph_carries_nothing(env, autoencoder, model):
    # No bridge can have 16 members, so every zone stays in pieces.
    zone = ZoneConfig(bridges=BridgeConfig(arity=16, min_arity=16))
    team = untrained_team(env.roles, zone, autoencoder, model=model)
    view = env.reset(range(COPIES))
    before, after = (outputs(team, zoned(each, env, zone)) for each in (view, changed(view, 2)))
    assert np.array_equal((before != after).any((0, 2)), np.arange(1 + AUVS) == 3)
    statistics = zone_statistics(team.features(zoned(view, env, zone)))
    assert statistics == {"zone/size": 1 + AUVS, "zone/unbridged": 1}


@pytest.mark.parametrize("radius", [None, RADIUS])
def test_default_units_let_every_zone_be_bridged(env, autoencoder, radius):
    zone = ZoneConfig(radius=radius)
    team = untrained_team(env.roles, zone, autoencoder)
    view = replace(env.reset(range(COPIES)), estimates=None)
    assert zone_statistics(team.features(zoned(view, env, zone)))["zone/unbridged"] == 0


@pytest.mark.parametrize(("share", "model"), ARMS)
def test_relabelling_a_roles_agents_only_permutes_the_actions(env, autoencoder, share, model):
    zone = ZoneConfig(share=share, radius=RADIUS, max_size=4)
    team = untrained_team(env.roles, zone, autoencoder, model=model)
    view, generator = env.reset(range(COPIES)), np.random.default_rng(0)
    before = outputs(team, zoned(view, env, zone))
    for _ in range(5):
        auvs = generator.permutation(AUVS)
        slots = np.array([0, *(1 + auvs)])
        relabelled = replace(
            view,
            observations=view.observations | {"auv": view.observations["auv"][:, auvs]},
            positions=view.positions[:, slots],
            estimates=view.estimates[:, slots],
            links=view.links[:, slots][:, :, slots],
        )
        after = outputs(team, zoned(relabelled, env, zone))
        np.testing.assert_allclose(after, before[:, slots], atol=1e-5)


def test_the_encoder_is_plain_gatv2_on_the_public_hypergraph(env, autoencoder):
    zone = ZoneConfig()
    team = untrained_team(env.roles, zone, autoencoder)
    view = zoned(env.reset(range(COPIES)), env, zone)
    frames = team.features(view)
    encoder = team.networks["auv"].encoder.branches["graph"].hypergraph
    ours = encoder(team.inputs(frames)).detach()
    codes = np.stack([autoencoder.codes("usv"), *[autoencoder.codes("auv")] * AUVS]) * 2 - 1

    for copy, order in enumerate(view.zones.members[:, 0]):
        points = frames["points"][copy].reshape(1 + AUVS, -1, 2)[order]
        latents = [autoencoder.encode(role, x[copy]) for role, x in view.observations.items()]
        base = [knn_gabriel(cloud[:, :2]) for cloud in np.concatenate(latents)[order]]
        graph = bridge(list(points * 1.5), base_edges=base)
        nodes, points = points.shape[1], points.reshape(-1, 2)
        loops = np.arange(len(points)).repeat(2).reshape(-1, 2)
        sources, targets = np.concatenate([graph.edges, graph.edges[:, ::-1], loops]).T
        lengths = np.linalg.norm(points[sources] - points[targets], axis=1)
        features = np.stack([lengths, sources // nodes != targets // nodes], 1)

        x = np.concatenate([frames["latents"][copy].reshape(1 + AUVS, nodes, -1), codes], -1)
        x = torch.tensor(x[order]).flatten(0, 1)
        index = torch.tensor(np.stack([sources, targets]))
        for layer, skip in zip(encoder.layers, encoder.skips, strict=True):
            plain = GATv2Conv(x.shape[1], layer.out_channels, add_self_loops=False, edge_dim=2)
            plain.load_state_dict(layer.state_dict())
            x = (plain(x, index, torch.tensor(features)) + skip(x)).relu()
        weights = torch.stack([encoder.node_weights[int(slot > 0)] for slot in order])
        pooled = (x.view(1 + AUVS, nodes, -1) * weights).sum(1).detach()
        torch.testing.assert_close(ours[copy, order.astype(int)], pooled, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("share", SHARES)
def test_the_bytes_sent_are_a_message_for_each_pair_in_a_zone(env, autoencoder, share):
    zone = ZoneConfig(share=share, radius=RADIUS)
    team = untrained_team(env.roles, zone, autoencoder)
    view, total = zoned(env.reset(range(COPIES)), env, zone), 0
    for copy, sender in np.ndindex(COPIES, 1 + AUVS) if view.zones else ():
        role = env.roles[sender > 0]
        raw, graph = role.channels, 3 * autoencoder.nodes[role.name]
        numbers = {"raw": raw, "graph": graph, "both": raw + graph, "learned": 16 + 32}[share]
        total += 4 * (numbers + 2) * ((view.zones.members[copy, sender] >= 0).sum() - 1)
    assert team.bytes_sent(team.features(view)) == pytest.approx(total / COPIES)


@pytest.mark.parametrize("share", SHARES)
def test_a_module_given_bare_observations_agrees_with_the_stored_frames(env, autoencoder, share):
    zone = ZoneConfig(share=share, radius=RADIUS)
    blueprint = untrained_blueprint(env.roles, zone, algorithm=OnPolicyConfig(name="ppo"))
    module = module_spec(blueprint, autoencoder if zone.shares_graph else None).build()
    stored = outputs(team_of(module), zoned(env.reset(range(COPIES)), env, zone))

    single = BridgingZone(usv_auv_v0.parallel_env(auvs=AUVS), share, RADIUS)
    for seed in range(COPIES):
        observations, _ = single.reset(seed=seed)
        for slot, agent in enumerate(env.agents):
            batch = {"obs": {key: torch.tensor(x)[None] for key, x in observations[agent].items()}}
            bare = module[agent[:3]].forward_inference(batch)["action_dist_inputs"]
            np.testing.assert_allclose(bare[0].detach(), stored[seed, slot], atol=1e-6)


def test_softmax_within_groups_is_pyg_s():
    generator = torch.Generator().manual_seed(0)
    scores = (30 * torch.randn(200, generator=generator)).requires_grad_()
    groups, upstream = torch.randint(90, (200,), generator=generator), torch.arange(200.0)
    results = softmax_within(scores, groups, 100), softmax(scores, groups, num_nodes=100)
    assert torch.equal(*results)
    assert torch.equal(*(torch.autograd.grad(x, scores, upstream)[0] for x in results))


@pytest.mark.parametrize("model", [None, SUMMED])
def test_a_hypergraph_in_pieces_gives_what_it_does_whole(monkeypatch, env, autoencoder, model):
    zone = ZoneConfig(radius=RADIUS)
    team = untrained_team(
        env.roles, zone, autoencoder, model=model, algorithm=OnPolicyConfig(name="ppo")
    )
    view = env.reset(range(COPIES))
    frames = team.features(replace(view, zones=ZoneFormer(env.roles, zone)(view)))
    encoder, results = team.networks["auv"].encoder, []
    for nodes, pieces in ((10**6, 0), (5 * frames["neighbours"].shape[1], 3)):
        monkeypatch.setattr("bridgezone.models.inputs.NODES_AT_ONCE", nodes)
        inputs = team.inputs(frames)
        assert len(inputs.pieces) == pieces
        seen = encoder(inputs)
        results.append([seen, *torch.autograd.grad(seen.square().mean(), [*encoder.parameters()])])
    # The pieces' gradients are summed in another order.
    torch.testing.assert_close(*results, rtol=1e-4, atol=1e-5)
