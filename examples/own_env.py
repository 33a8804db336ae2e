"""A PettingZoo env: walkers on a line, each looking for its own door.

bridgezone train basic env.id=examples/own_env.py:Corridor env.metrics=[arrived] steps=10000
"""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Corridor(ParallelEnv):
    """Each step costs 0.1. Agents named `walker_N` share the role `walker`, and so a policy."""

    metadata = {"name": "corridor_v0"}

    def __init__(self, walkers=2, length=7, max_cycles=20):
        self.possible_agents = [f"walker_{i}" for i in range(walkers)]
        self.length, self.max_cycles = length, max_cycles
        self.observation_spaces = {a: spaces.Box(-1.0, 1.0, (1,)) for a in self.possible_agents}
        self.action_spaces = {a: spaces.Discrete(2) for a in self.possible_agents}
        self.random = np.random.default_rng()

    def observation_space(self, agent):
        return self.observation_spaces[agent]

    def action_space(self, agent):
        return self.action_spaces[agent]

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.agents, self.time, self.places, self.doors = self.possible_agents[:], 0, {}, {}
        for agent in self.agents:
            self.places[agent], self.doors[agent] = self.random.permutation(self.length)[:2]
        return self.observe(), {agent: {} for agent in self.agents}

    def step(self, actions):
        self.time += 1
        for agent, right in actions.items():
            self.places[agent] = np.clip(self.places[agent] + 2 * right - 1, 0, self.length - 1)
        arrived = {agent: bool(self.places[agent] == self.doors[agent]) for agent in self.agents}
        late = {agent: self.time == self.max_cycles and not arrived[agent] for agent in arrived}
        infos = {agent: {"arrived": float(arrived[agent])} for agent in arrived}
        observations = self.observe()
        self.agents = [agent for agent in self.agents if not (arrived[agent] or late[agent])]
        return observations, dict.fromkeys(arrived, -0.1), arrived, late, infos

    def observe(self):
        return {a: np.float32([self.doors[a] - self.places[a]]) / self.length for a in self.agents}
