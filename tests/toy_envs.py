"""Small envs with the awkward cases: turns, masks, deaths, late joiners and odd spaces."""

from typing import ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from bridgezone.envs.protocol import BatchedEnv, Outcome, Role, View
from bridgezone.envs.streams import Streams


class TurnTaking(AECEnv):
    """Players name a number in turn. `late_0` joins at step 3, and the game ends at step 8.

    A player sees a target and the step. One other action is illegal, and raises. Naming the target
    earns 1. At the end `player_0` gets 10 more, and the others lose 5.
    """

    metadata: ClassVar = {"name": "turn_taking"}
    render_mode = None

    def __init__(self, mask_in_info=False):
        super().__init__()
        self.possible_agents = ["player_0", "player_1", "late_0"]
        self.mask_in_info = mask_in_info
        seen = spaces.Box(0, 8, (4,), np.float32)
        masked = spaces.Dict({"observation": seen, "action_mask": spaces.Box(0, 1, (3,), np.int8)})
        self._spaces = seen if mask_in_info else masked, spaces.Discrete(3)
        self.random = np.random.default_rng()

    def observation_space(self, agent):
        return self._spaces[0]

    def action_space(self, agent):
        return self._spaces[1]

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.agents, self.steps = [], 0
        self.rewards, self._cumulative_rewards, self.infos = {}, {}, {}
        self.terminations, self.truncations = {}, {}
        self._join("player_0")
        self._join("player_1")
        self._deal("player_0")

    def _join(self, agent):
        self.agents.append(agent)
        self.rewards[agent] = self._cumulative_rewards[agent] = 0
        self.terminations[agent] = self.truncations[agent] = False

    def _deal(self, agent):
        self.agent_selection = agent
        self.target, self.illegal, _ = self.random.permutation(3)
        for each in self.agents:
            self.infos[each] = {"action_mask": self._mask(each)} if self.mask_in_info else {}

    def _mask(self, agent):
        return ((np.arange(3) != self.illegal) & (agent == self.agent_selection)).astype(np.int8)

    def observe(self, agent):
        seen = np.array([*np.eye(3)[self.target], self.steps], np.float32)
        if self.mask_in_info:
            return seen
        return {"observation": seen, "action_mask": self._mask(agent)}

    def step(self, action):
        agent = self.agent_selection
        if self.terminations[agent]:
            self._was_dead_step(action)
            return
        assert action != self.illegal, f"{agent} made an illegal move"
        self.steps += 1
        self._cumulative_rewards[agent] = 0
        self._clear_rewards()
        self.rewards[agent] = float(action == self.target)
        if self.steps == 3:
            self._join("late_0")
        if self.steps == 8:
            for each in self.agents:
                self.rewards[each] += 10 if each == "player_0" else -5
                self.terminations[each] = True
        self._accumulate_rewards()
        self._deal(self.agents[(self.agents.index(agent) + 1) % len(self.agents)])


class ComeAndGo(ParallelEnv):
    """`walker_1` dies at step 2 and `scout_0` joins at step 3.

    At step 6 `walker_0` terminates and the scout is truncated. An agent sees a coin and the step,
    always in the same array. Calling the coin earns 1, and the step that ends it 10 more.
    """

    metadata: ClassVar = {"name": "come_and_go"}
    render_mode = None
    LAST_STEP: ClassVar = {"walker_0": 6, "walker_1": 2, "scout_0": 6}

    def __init__(self, last_observation=True):
        self.possible_agents = list(self.LAST_STEP)
        self.last_observation = last_observation
        self._spaces = spaces.Box(0, 6, (2,), np.float32), spaces.Discrete(2)
        self._seen = {agent: np.zeros(2, np.float32) for agent in self.possible_agents}
        self.random = np.random.default_rng()

    def observation_space(self, agent):
        return self._spaces[0]

    def action_space(self, agent):
        return self._spaces[1]

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.agents, self.steps = ["walker_0", "walker_1"], 0
        return self._observe(), {agent: {} for agent in self.agents}

    def _observe(self):
        for agent in self.agents:
            self._seen[agent][:] = self.random.integers(2), self.steps
        return {agent: self._seen[agent] for agent in self.agents}

    def step(self, actions):
        self.steps += 1
        right = {agent: actions[agent] == self._seen[agent][0] for agent in self.agents}
        if self.steps == 3:
            self.agents = [*self.agents, "scout_0"]
        ends = {agent: self.steps == self.LAST_STEP[agent] for agent in self.agents}
        rewards = {agent: right.get(agent, 0) + 10.0 * end for agent, end in ends.items()}
        terminations = {agent: end and agent != "scout_0" for agent, end in ends.items()}
        truncations = {agent: end and agent == "scout_0" for agent, end in ends.items()}
        observations = self._observe()
        if truncations.get("scout_0") and not self.last_observation:
            del observations["scout_0"]
        self.agents = [agent for agent, end in ends.items() if not end]
        return observations, rewards, terminations, truncations, {agent: {} for agent in ends}


def come_and_go_positions(env):
    """For `zone.positions`: the agents stand in a line, one unit apart."""
    return {agent: (float(x), 0.0) for x, agent in enumerate(env.possible_agents)}


class Echo(ParallelEnv):
    """One agent with any spaces, for 3 steps. It keeps its last observation and action.

    `fault` replaces the "observation" or the "reward" of step 2.
    """

    metadata: ClassVar = {"name": "echo"}
    render_mode = None

    def __init__(self, observation_space=None, action_space=None, fault=None):
        self.possible_agents = ["echo_0"]
        self._observations = (
            spaces.Box(0, 1, (2,)) if observation_space is None else observation_space
        )
        self._actions = spaces.Discrete(2) if action_space is None else action_space
        self.fault = fault or {}

    def observation_space(self, agent):
        return self._observations

    def action_space(self, agent):
        return self._actions

    def reset(self, seed=None, options=None):
        if seed is not None:
            self._observations.seed(seed)
        self.agents, self.steps, self.seen = ["echo_0"], 0, self._observations.sample()
        return {"echo_0": self.seen}, {"echo_0": {}}

    def step(self, actions):
        self.steps += 1
        self.action, self.seen = actions["echo_0"], self._observations.sample()
        fault = self.fault if self.steps == 2 else {}
        self.agents = ["echo_0"] if self.steps < 3 else []
        results = fault.get("observation", self.seen), fault.get("reward", 0.0), False
        return tuple({"echo_0": result} for result in (*results, self.steps == 3, {}))


class Fleet(BatchedEnv):
    """A batched env that fills every optional part of a view with noise, for 5 steps.

    `diver_0` dies at step 2, and the last diver joins at step 3. Positions are on a coarse grid,
    so that many links tie.
    """

    def __init__(self, copies, divers=4):
        self.copies = copies
        names = tuple(f"diver_{index}" for index in range(divers))
        self.roles = (
            Role("boat", ("boat_0",), spaces.Box(0, 2, (3,)), spaces.Box(-1, 1, (2,)), "fleet"),
            Role("diver", names, spaces.Box(0, 2, (2,)), spaces.Discrete(3), "fleet"),
        )
        self.steps = np.zeros(copies, int)
        self.noise = np.zeros((copies, divers + 1, 9 + divers))
        self.first, self.last = np.zeros(divers + 1), np.full(divers + 1, 5)
        self.last[1], self.first[-1] = 2, 3

    def seed(self, seeds):
        self.streams = Streams(seeds)

    def _draw(self, which):
        for copy in np.flatnonzero(which):
            self.noise[copy] = self.streams[copy].integers(3, size=self.noise.shape[1:])

    def restart(self, which):
        self.steps[which] = 0
        self._draw(which)

    def advance(self, actions):
        acted = self.observe().acting
        self.steps += 1
        self._draw(np.ones(self.copies, bool))
        ends, done = self.steps[:, None] == self.last, self.steps == 5
        metrics = {"catch": self.noise.sum(axis=(1, 2))}
        return Outcome(1.0 * acted, ends & ~done[:, None], ends & done[:, None], done, metrics)

    def observe(self):
        steps, noise = self.steps[:, None], self.noise.copy()
        alive = (self.first <= steps) & (steps <= self.last)
        seen = (noise[..., :3] * alive[..., None]).astype(np.float32)
        links = noise[..., 8:] > 0
        return View(
            {"boat": seen[:, :1], "diver": seen[:, 1:, :2]},
            alive,
            alive & (steps < self.last),
            {"diver": (np.arange(3) != noise[:, 1:, :1]) | ~alive[:, 1:, None]},
            state=seen.reshape(self.copies, -1),
            positions=noise[..., 3:6],
            estimates=noise[..., 6:8] / 3,
            links=links | links.swapaxes(1, 2),
        )


class Dials(ParallelEnv):
    """Two agents each set two dials, for 2 steps. Each dial earns 1 for matching a coin.

    The first dial may be 1 or 2, and the second 0 or 2. Any other value raises. With `seen`, a
    space and a value in it for each side of the coin, that is how the coin is shown.
    """

    metadata: ClassVar = {"name": "dials"}
    render_mode = None
    MASK: ClassVar = np.array([0, 1, 1], np.int8), np.array([1, 0, 1, 0], np.int8)

    def __init__(self, mask_in_info=False, seen=None):
        self.possible_agents, self.mask_in_info = ["dial_0", "dial_1"], mask_in_info
        space, self.sides = seen or (spaces.Discrete(2), [0, 1])
        mask = spaces.Tuple([spaces.MultiBinary(3), spaces.MultiBinary(4)])
        self._seen = space if mask_in_info else spaces.Dict(coin=space, action_mask=mask)
        self._actions, self.random = spaces.MultiDiscrete([3, 4]), np.random.default_rng()

    def observation_space(self, agent):
        return self._seen

    def action_space(self, agent):
        return self._actions

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.random = np.random.default_rng(seed)
        self.agents, self.steps = list(self.possible_agents), 0
        return self._deal()

    def _deal(self):
        self.coins = {agent: self.random.integers(2) for agent in self.possible_agents}
        seen = {agent: self.sides[coin] for agent, coin in self.coins.items()}
        if self.mask_in_info:
            return seen, {agent: {"action_mask": np.concatenate(self.MASK)} for agent in seen}
        masked = {agent: {"coin": side, "action_mask": self.MASK} for agent, side in seen.items()}
        return masked, {agent: {} for agent in seen}

    def step(self, actions):
        rewards = {}
        for agent, (left, right) in actions.items():
            assert self.MASK[0][left] and self.MASK[1][right], "an illegal action was taken"
            rewards[agent] = int(left == 1 + self.coins[agent]) + int(
                right == 2 * self.coins[agent]
            )
        self.steps += 1
        ended = dict.fromkeys(self.agents, self.steps == 2)
        self.agents = [] if self.steps == 2 else self.agents
        observations, infos = self._deal()
        return observations, rewards, ended, dict.fromkeys(ended, False), infos
