import numpy as np
import pytest
import supersuit
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test

from bridgezone.envs.bridging_zone import BridgingZone, pack_view
from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.envs.registry import make_pettingzoo
from bridgezone.envs.to_parallel import ParallelView
from bridgezone.envs.zones import Zoned
from bridgezone.errors import InputError
from tests.toy_envs import ComeAndGo, Dials, Fleet, TurnTaking, come_and_go_positions


def fleet(divers=4):
    return ParallelView(Fleet(1, divers), "fleet")


def mpe(name):
    return make_pettingzoo(EnvConfig(id=f"mpe/{name}"))


def stack(observations):
    return {key: np.stack([each[key] for each in observations]) for key in observations[0]}


@pytest.mark.parametrize("share", ["none", "graph"])
@pytest.mark.parametrize("make", [fleet, ComeAndGo, lambda: mpe("simple_world_comm")])
def test_pettingzoo_api(make, share):
    parallel_api_test(BridgingZone(make(), share))
    parallel_seed_test(lambda: BridgingZone(make(), share))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("mask_in_info", [False, True])
def test_a_turn_based_env_stays_turn_based(mask_in_info):
    env = BridgingZone(TurnTaking(mask_in_info))
    env.reset(seed=0)
    late = []
    for agent in env.agent_iter():
        seen, _, terminated, _, _ = env.last()
        assert seen in env.observation_space(agent)
        if not terminated and agent == "player_0":
            late.append(seen["late/mask"].item())
        env.step(None if terminated else env.action_space(agent).sample(seen["action_mask"]))
    assert late == [0, 0, 1]
    api_test(env, num_cycles=20)


def test_the_dict_holds_only_roles_that_could_be_in_the_zone():
    env = BridgingZone(mpe("simple_tag"))
    assert {key: box.shape for key, box in env.observation_space("adversary_0").items()} == {
        "own": (16,),
        "offset": (2,),
        "adversary/observations": (2, 16),
        "adversary/offsets": (2, 2),
        "adversary/mask": (2,),
    }
    assert set(env.observation_space("agent_0")) == {"own", "offset"}
    assert set(BridgingZone(fleet(), "none").observation_space("diver_0")) == {"own", "action_mask"}


def test_nothing_from_outside_the_zone_appears():
    env = BridgingZone(ComeAndGo(), radius=1, positions=come_and_go_positions)
    env.reset(seed=0)
    for step in range(1, 7):
        observations = env.step(dict.fromkeys(env.agents, 0))[0]
        seen = observations["walker_0"]
        # walker_1 is in range until it dies. The scout never is.
        assert seen["walker/mask"] == (step <= 2)
        assert seen["walker/observations"][0, 1] == (step if step <= 2 else 0)
        assert seen["offset"].tolist() == [-0.5 if step <= 2 else 0, 0]
        assert not any(seen[f"scout/{key}"].any() for key in ("observations", "offsets", "mask"))


def zone_of(view, env, slot):
    """Role, offset and observation of each member, in order."""
    rows = [(role, row) for role, seen in view.observations.items() for row in seen[env].tolist()]
    members = [member for member in view.zones.members[env, slot] if member >= 0]
    return [(*rows[member], view.zones.offsets[env, member].tolist()) for member in members]


@pytest.mark.parametrize(
    "settings",
    [{}, {"max_size": 3}, {"radius": 1.5}, {"teams": [["diver_1", "diver_2", "diver_4"]]}],
)
def test_pack_view_equals_the_batched_form(settings):
    env = BridgingZone(supersuit.clip_reward_v0(fleet(6)), **settings)
    batched = Zoned(Fleet(1, 6), ZoneConfig(**settings))
    cases = {"boat": [], "diver": []}
    for seed in range(25):
        observations, view = env.reset(seed=seed)[0], batched.reset([seed])
        while env.agents:
            for agent in env.agents:
                assert observations[agent] in env.observation_space(agent)
                slot = batched.agents.index(agent)
                cases[agent[:-2]].append((observations[agent], view, slot))
            observations = env.step({a: env.action_space(a).sample() for a in env.agents})[0]
            view = batched.step({}).last
    # These roles know of 2 divers, and the arrays hold 6.
    roles = Fleet(1, divers=2).roles
    for role, rows in cases.items():
        packed = pack_view(stack([seen for seen, _, _ in rows]), roles, role)
        observer = packed.observations["boat"].shape[1] if role == "diver" else 0
        assert (packed.acting == (np.arange(packed.alive.shape[1]) == observer)).all()
        for index, (seen, view, slot) in enumerate(rows):
            zone = zone_of(view, 0, slot)
            assert packed.alive[index].sum() == len(zone)
            for member in np.flatnonzero(packed.alive[index]):
                assert zone_of(packed, index, member) == zone
            assert (packed.observations[role][index, 0] == seen["own"]).all()
            assert (packed.zones.offsets[index, observer] == view.zones.offsets[0, slot]).all()
            if role == "diver":
                mask = view.action_masks[role][0, slot - 1]
                assert (packed.action_masks[role][index, 0] == mask).all()


def test_pack_view_with_nothing_shared():
    env = BridgingZone(mpe("simple_speaker_listener"), share="none")
    view = pack_view(stack([env.reset(seed=0)[0]["listener_0"]] * 2), env.roles, "listener")
    assert view.zones is None
    assert [seen.shape for seen in view.observations.values()] == [(2, 0, 3), (2, 1, 11)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"share": "graf"}, "share"),
        ({"radius": -1}, "radius"),
        ({"radius": 1}, "positions"),
        ({"teams": [["walkers"]]}, "Did you mean walker"),
        ({"positions": "tests.toy_envs:nothing"}, "cannot load"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        BridgingZone(ComeAndGo(), **settings)


def test_an_agent_with_no_legal_action_does_not_act_in_the_packed_view():
    env = BridgingZone(Dials(mask_in_info=True))
    observations, infos = env.env.reset(seed=0)
    infos["dial_1"]["action_mask"] = np.zeros(7, np.int8)
    env.env.reset = lambda **_: (observations, infos)
    seen = env.reset()[0]
    stacked = {key: np.stack([seen[agent][key] for agent in seen]) for key in seen["dial_0"]}
    assert stacked["action_mask"].any(1).tolist() == [True, False]
    assert pack_view(stacked, env.roles, "dial").acting[:, 0].tolist() == [True, False]
