"""What RLlib's own episodes make of a ZoneEnv's steps."""

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv, make
from ray.rllib.env.multi_agent_episode import MultiAgentEpisode

from bridgezone.envs import BridgingZone
from bridgezone.errors import InputError
from bridgezone.rllib import ZoneEnv


class Scripted(ParallelEnv):
    """Each agent has a first step, a last step and an ending. It sees the step, and earns 1."""

    metadata = {}

    def __init__(self, lives):
        self.lives, self.possible_agents = lives, list(lives)

    def observation_space(self, agent):
        return spaces.Box(0, 100, (1,), np.float32)

    def action_space(self, agent):
        return spaces.Discrete(2, start=5)

    def reset(self, seed=None, options=None):
        self.time, self.agents = 0, [a for a, life in self.lives.items() if life[0] == 0]
        return dict.fromkeys(self.agents, np.zeros(1, np.float32)), {a: {} for a in self.agents}

    def step(self, actions):
        assert actions == dict.fromkeys(self.agents, 5)
        self.time += 1
        present = [a for a, (first, last, _) in self.lives.items() if first <= self.time <= last]
        self.agents = [a for a in present if self.time < self.lives[a][1]]
        flags = [
            {a: a not in self.agents and self.lives[a][2] == ending for a in present}
            for ending in ("terminated", "truncated")
        ]
        seen = dict.fromkeys(present, np.full(1, self.time, np.float32))
        return seen, {a: float(a in actions) for a in present}, *flags, {a: {} for a in present}


def play(env):
    episode = MultiAgentEpisode()
    episode.add_env_reset(observations=env.reset(seed=0)[0])
    while not episode.is_done:
        actions = dict.fromkeys(episode.get_agents_to_act(), 0)
        seen, rewards, terminateds, truncateds, _ = env.step(actions)
        episode.add_env_step(seen, actions, rewards, terminateds=terminateds, truncateds=truncateds)
    return episode


@pytest.mark.parametrize(
    "lives",
    [
        {"a": (0, 3, "terminated"), "b": (0, 3, "terminated")},
        {"a": (0, 3, "terminated"), "b": (0, 3, "truncated")},
        {"a": (0, 2, "terminated"), "b": (0, 4, "truncated")},
        {"a": (0, 2, "truncated"), "b": (0, 4, "terminated")},
        {"a": (0, 4, "truncated"), "b": (2, 4, "truncated")},
        {"a": (0, 2, "terminated"), "b": (2, 5, "truncated")},
    ],
)
def test_each_agent_keeps_its_own_steps_and_ending(lives):
    env = ZoneEnv(BridgingZone(Scripted(lives), "raw"))
    episode = play(env)
    assert len(episode) == max(last for _, last, _ in lives.values())
    for agent, (first, last, ending) in lives.items():
        own = episode.agent_episodes[agent]
        assert [seen["own"][0] for seen in own.get_observations()] == list(range(first, last + 1))
        assert own.get_return() == last - first
        assert own.is_done
        assert own.is_terminated == (ending == "terminated")
    assert env.summary()["return"] == np.mean([last - first for first, last, _ in lives.values()])


def test_the_zone_size_is_the_mean_over_agents_and_steps():
    env = ZoneEnv(BridgingZone(Scripted({"a": (0, 3, "truncated"), "b": (2, 3, "truncated")})))
    play(env)
    assert env.summary()["zone/size"] == (1 + 1 + 2 + 2) / 4


def test_a_turn_based_zone_is_refused_with_the_way_to_play_it():
    with pytest.raises(InputError, match=r"Task's env\.id"):
        ZoneEnv(BridgingZone(make("aec", "classic/tictactoe_v3"), "none"))
