import re
from contextlib import closing

import numpy as np
import pytest

from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.envs.ids import known_ids
from bridgezone.envs.random_actions import random_actions
from bridgezone.envs.stage import Stage

NONE = ZoneConfig(share="none")


def true_value(name, agent, world):
    """What the world holds under this name, or None if the name is not about a place or speed."""
    things = {each.name: each for each in world.entities} | {"": agent}
    if name in ("goal dx", "goal dy"):
        things["goal"] = agent.goal_a
    found = re.fullmatch(r"(.*?) ?(d|velocity |)([xy])", name)
    if not found or found[1] not in things:
        return None
    state, axis = things[found[1]].state, "xy".index(found[3])
    by_kind = {"d": state.p_pos - agent.state.p_pos, "velocity ": state.p_vel, "": state.p_pos}
    return by_kind[found[2]][axis]


@pytest.mark.parametrize("id", [id for id in known_ids() if id.startswith("mpe/")])
def test_each_mpe2_channel_holds_what_its_name_says(id):
    with closing((stage := Stage(EnvConfig(id=id), NONE)).env) as env:
        view, generator = env.reset([0]), np.random.default_rng(0)
        for _ in range(3):
            view = env.step(random_actions(env.roles, view, generator)).view
        agents, checked = {agent.name: agent for agent in stage.source.world.agents}, 0
        for role in env.roles:
            for agent, seen in zip(role.agents, view.observations[role.name][0], strict=True):
                names = stage.channel_names(role, agent)
                assert len(set(names)) == role.channels and not names[0].startswith("channel")
                assert not stage.action_names(role, agent)[0].startswith("action")
                for name, value in zip(names, seen, strict=True):
                    expected = true_value(name, agents[agent], stage.source.world)
                    hidden = "world_comm" in id and value == 0
                    if expected is not None and not hidden:
                        assert value == pytest.approx(expected, abs=1e-5), (agent, name)
                        checked += 1
        assert checked or "crypto" in id


def test_mpe2_actions_do_what_their_names_say():
    stage = Stage(EnvConfig(id="mpe/simple_reference_v3"), NONE)
    [role] = stage.env.roles
    stage.env.reset([0])
    actions, channels = stage.action_names(role, "agent_0"), stage.channel_names(role, "agent_0")
    chosen = [[actions.index("left, say 7"), actions.index("up, say 2")]]
    seen = stage.env.step({"agent": np.array(chosen)}).view.observations["agent"][0]
    first, second = (dict(zip(channels, each, strict=True)) for each in seen)
    assert first["velocity x"] < 0 == first["velocity y"] and first["message 2"] == 1
    assert second["velocity y"] > 0 == second["velocity x"] and second["message 7"] == 1


@pytest.mark.parametrize(
    ("config", "first"),
    [
        ({"id": "mpe/simple_spread_v4", "kwargs": {"num_agent_neighbors": 2}}, "channel 0"),
        ({"id": "mpe/simple_spread_v4", "wrappers": ["frame_stack_v1"]}, "channel 0"),
        ({"id": "classic/tictactoe_v3"}, "observation[0]"),
    ],
)
def test_other_channels_are_named_after_their_parts(config, first):
    stage = Stage(EnvConfig(**config), NONE)
    role = stage.env.roles[0]
    names = stage.channel_names(role, role.agents[0])
    assert (names[0], len(names)) == (first, role.channels)
