import json
from dataclasses import replace

import numpy as np
import pytest
import torch

import bridgezone
from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.usv_auv.env import UsvAuvEnv
from bridgezone.envs.zones import ZoneFormer
from bridgezone.graphs.config import BridgeConfig
from bridgezone.models.autoencoder_config import AutoencoderConfig
from bridgezone.models.config import GraphEncoderConfig, ModelConfig
from bridgezone.models.pretraining import pretrained
from bridgezone.platform.audit.revoking import Revocation
from bridgezone.platform.commands import playing
from tests.teams import untrained_team

AUVS, COPIES, REVOKED = 5, 12, 3
SUMMED = ModelConfig(hidden=[16], graph=GraphEncoderConfig(pooling="sum"))


def make_env(copies):
    return UsvAuvEnv(copies, auvs=AUVS, max_cycles=20, links={"auv_auv": 0.8})


@pytest.fixture(scope="module")
def autoencoder():
    return pretrained(AutoencoderConfig(observations=300, epochs=1), make_env)


def outputs(team, view):
    inputs = team.inputs(team.features(view))
    with torch.no_grad():
        return torch.cat([network(inputs) for network in team.networks.values()], 1).numpy()


def disturbed(view, slots):
    """With another observation, place and estimate for these AUVs."""
    generator, view = np.random.default_rng(0), replace(view)
    seen = view.observations["auv"].copy()
    rows = [slot - 1 for slot in slots]
    seen[:, rows] = generator.uniform(-1, 1, seen[:, rows].shape)
    view.observations = view.observations | {"auv": seen}
    for name in ("positions", "estimates"):
        places = getattr(view, name).copy()
        places[:, slots] = generator.uniform(0, 200, places[:, slots].shape)
        setattr(view, name, places)
    return view


@pytest.mark.parametrize(
    ("zone", "model"),
    [
        *((ZoneConfig(share=share), None) for share in ("graph", "raw", "both", "learned")),
        (ZoneConfig(), SUMMED),
        (ZoneConfig(share="both", radius=90, max_size=3, bridges=BridgeConfig(arity=2)), None),
    ],
)
def test_nothing_of_a_revoked_agent_reaches_another(autoencoder, zone, model):
    env = make_env(COPIES)
    team = untrained_team(env.roles, zone, autoencoder, model=model)
    form, revoke = ZoneFormer(env.roles, zone), Revocation(env.roles, zone, [env.agents[REVOKED]])

    def moved(slots, through):
        """Whose outputs change, in any copy."""
        views = (first := env.reset(range(COPIES))), disturbed(first, slots)
        before, after = (outputs(team, through(replace(v, zones=form(v)))) for v in views)
        return (before != after).any((0, 2)).tolist()

    only = [slot == REVOKED for slot in range(1 + AUVS)]
    assert all(moved([REVOKED], lambda view: view))
    assert moved([REVOKED], revoke) == only
    # It hears nothing either, and the others still hear each other.
    assert moved([1], revoke) == [not each for each in only]


def test_the_cost_is_measured_against_the_unchanged_policy(muted):
    plain = bridgezone.evaluate(muted, episodes=4)
    revoked = bridgezone.evaluate(muted, episodes=4, revoke=["speaker"])
    apart = bridgezone.evaluate(muted, episodes=4, overrides={"zone.radius": 1e-9})
    assert plain.keys() == {"seeds"}
    assert (revoked["revoked"], revoked["changed"]) == (["speaker_0"], {})
    assert (apart["revoked"], apart["changed"]) == ([], {"zone.radius": 1e-9})
    for seed, entry in revoked["seeds"].items():
        assert entry["unchanged"] == plain["seeds"][seed]["evaluation"]
        assert entry == apart["seeds"][seed]
        lost = entry["evaluation"]["return"] - entry["unchanged"]["return"]
        assert entry["difference"] == {
            "return": lost,
            "return_by_role": pytest.approx({"speaker": lost, "listener": lost}),
        }
    assert any(entry["difference"]["return"] for entry in revoked["seeds"].values())


def test_both_sides_play_the_changed_env(mission, capsys):
    smaller = ["env.kwargs.auvs=2"]
    plain = bridgezone.evaluate(mission, episodes=2, overrides=smaller)
    assert "changed" not in plain
    playing.evaluate(mission, [*smaller, "zone.radius=50"], 2, revoke=["auv_1"], as_json=True)
    entry = json.loads(capsys.readouterr().out)["seeds"]["1"]
    assert entry["unchanged"] == plain["seeds"]["1"]["evaluation"]

    playing.evaluate(mission, [*smaller, "zone.radius=50"], 2, revoke=["auv_1"])
    table = capsys.readouterr().out
    assert "zone.radius=50.0; revoked auv_1" in table
    assert f"{entry['difference']['return']:+.2f}" in table
    assert "localization_rmse" in table and "return of usv" in table


def test_what_cannot_be_revoked_is_refused(muted, untrained):
    with pytest.raises(bridgezone.InputError, match="Did you mean speaker_0"):
        bridgezone.evaluate(muted, revoke=["speaker_1"])
    silent = untrained("speaker_listener", {"zone.share": "none"})
    with pytest.raises(bridgezone.InputError, match="nothing to revoke"):
        bridgezone.evaluate(silent, revoke=["speaker"])
