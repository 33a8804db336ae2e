"""Any PettingZoo env, parallel or turn-based, as a batched env."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pettingzoo import AECEnv, ParallelEnv

from bridgezone.envs.actions import to_env_action
from bridgezone.envs.config import IMAGE_SIZE
from bridgezone.envs.info_metrics import InfoMetrics
from bridgezone.envs.protocol import BatchedEnv, ByRole, Outcome, View
from bridgezone.envs.recorder import Positions, Recorder
from bridgezone.envs.roles import ChosenRoles
from bridgezone.envs.states import state_reader
from bridgezone.errors import InputError


class FromPettingZoo(BatchedEnv):
    """Steps the envs one after another. In a turn-based env, a step is one agent's move.

    An agent that ends with no last observation keeps its previous one.

    Arguments:
        envs: the copies.
        positions: gives the agents' positions. mpe2's envs and our own need none.
        state: whether views hold the env's `state()`, if it has one. It can cost a step's time.
        roles, metrics, image_size: as in `EnvConfig`, with a reduction for each metric.
    """

    def __init__(
        self,
        envs: Sequence[ParallelEnv | AECEnv],
        positions: Positions = None,
        state: bool = False,
        *,
        roles: ChosenRoles = None,
        metrics: Mapping[str, str] | None = None,
        image_size: int | None = IMAGE_SIZE,
    ) -> None:
        if not envs:
            raise InputError("An env needs at least one copy, not 0.")
        self.envs, self.copies = list(envs), len(envs)
        self._recorder = Recorder(self.envs, positions, roles, image_size)
        self.roles = self._recorder.roles
        self._turn_based = isinstance(envs[0], AECEnv)
        self._read_states = state_reader(envs[0]) if state else None
        self.metrics = InfoMetrics(metrics or {}, self.copies)
        self._seeds: list[int | None] = [None] * self.copies
        # In each copy: the agents in the episode, those that have left it, and those that moved.
        self._playing: list[list[Any]] = [[] for _ in envs]
        self._ended: list[set[Any]] = [set() for _ in envs]
        self._moved: list[set[Any]] = [set() for _ in envs]

    def seed(self, seeds: Sequence[int]) -> None:
        if len(seeds) != self.copies:
            raise InputError(f"{self.copies} copies need as many seeds, not {len(seeds)}.")
        self._seeds = [int(seed) for seed in seeds]

    def restart(self, which: np.ndarray) -> None:
        for copy in np.flatnonzero(which).tolist():
            env = self.envs[copy]
            started = env.reset(seed=self._seeds[copy])
            self._seeds[copy] = None
            self._recorder.steps[copy] = 0
            self._ended[copy].clear()
            self._moved[copy].clear()
            self.metrics.restart(copy)
            for agent in self._recorder.seats:
                self._recorder.remove(copy, agent)
            if not env.agents:
                raise InputError("The env has no agents after reset().")
            if self._turn_based:
                self._record_turn(copy)
            else:
                self._record_all(copy, *started)

    def advance(self, actions: ByRole) -> Outcome:
        shape = self._recorder.alive.shape
        flags = np.zeros(shape, bool), np.zeros(shape, bool)
        outcome = Outcome(np.zeros(shape), *flags, np.zeros(self.copies, bool), {})
        for copy, playing in enumerate(self._playing):
            if not playing:
                raise InputError(f"No episode is running in copy {copy}. Restart it first.")
            self._recorder.steps[copy] += 1
            for agent in self._ended[copy]:
                self._recorder.remove(copy, agent)
            if self._turn_based:
                self._move(copy, actions, outcome)
            else:
                self._step(copy, actions, outcome)
            outcome.done[copy] = not self._playing[copy]
        sources = self._recorder.sources
        metrics = {
            name: np.array([source.metrics.get(name, np.nan) for source in sources])
            for name in dict.fromkeys(name for source in sources for name in source.metrics)
        }
        return outcome._replace(metrics=metrics | self.metrics.of_episodes(outcome.done))

    def _step(self, copy: int, actions: ByRole, outcome: Outcome) -> None:
        """One step of a parallel env."""
        env = self.envs[copy]
        result = env.step({agent: self._action(copy, agent, actions) for agent in env.agents})
        if result is None or len(result) != 5:
            raise InputError(
                "The env's step() must return five dicts: observations, rewards, terminations, "
                "truncations and infos."
            )
        observations, rewards, terminations, truncations, infos = result
        present = dict.fromkeys(env.agents)
        for agent in dict.fromkeys(self._playing[copy]) | present:
            terminated, truncated = terminations.get(agent), truncations.get(agent)
            if agent in self._ended[copy]:
                if agent in terminations and not (terminated or truncated):
                    raise self._recorder.fault(copy, agent, "It came back after it had ended.")
                continue
            self._reward(copy, agent, rewards.get(agent, 0), outcome)
            self.metrics.add(copy, agent, infos.get(agent))
            if terminated or truncated or agent not in present:
                last = observations.get(agent), infos.get(agent)
                self._end(copy, agent, bool(terminated or not truncated), *last, outcome)
        if self.metrics.reductions:  # Some envs put what concerns no one agent beside the agents.
            others = {key: x for key, x in infos.items() if key not in self._recorder.seats}
            self.metrics.add(copy, None, others)
        self._record_all(copy, observations, infos)

    def _record_all(self, copy: int, observations: Mapping, infos: Mapping) -> None:
        recorder = self._recorder
        self._playing[copy] = [a for a in self.envs[copy].agents if a not in self._ended[copy]]
        for agent in self._playing[copy]:
            if agent not in observations:
                raise recorder.fault(copy, agent, "The env gave it no observation.")
            can_act = recorder.record(copy, agent, observations[agent], infos.get(agent))
            recorder.acting[copy, recorder.seats[agent].slot] = can_act

    def _move(self, copy: int, actions: ByRole, outcome: Outcome) -> None:
        """One move of a turn-based env, and the dead steps that follow it."""
        env, ended = self.envs[copy], self._ended[copy]
        self._moved[copy].add(env.agent_selection)
        env.step(self._action(copy, env.agent_selection, actions))
        for agent, reward in env.rewards.items():
            if agent not in ended:
                self._reward(copy, agent, reward, outcome)
        # The env forgets an agent in its dead step, so its ending is read first.
        for _ in range(len(self._recorder.seats) + 1):
            for agent in env.agents:
                if agent not in ended and (env.terminations[agent] or env.truncations[agent]):
                    last = env.observe(agent), env.infos.get(agent)
                    self.metrics.add(copy, agent, last[1])
                    self._end(copy, agent, bool(env.terminations[agent]), *last, outcome)
            if ended.issuperset(env.agents) or env.agent_selection not in ended:
                break
            env.step(None)
        else:
            problem = "It has ended, but step(None) does not remove it."
            raise self._recorder.fault(copy, env.agent_selection, problem)
        for agent in self._playing[copy]:
            if agent not in ended and agent not in env.agents:
                self._end(copy, agent, True, None, None, outcome)
        self._record_turn(copy)

    def _record_turn(self, copy: int) -> None:
        env, recorder = self.envs[copy], self._recorder
        self._playing[copy] = [agent for agent in env.agents if agent not in self._ended[copy]]
        for agent in self._playing[copy]:
            can_act = recorder.record(copy, agent, env.observe(agent), env.infos.get(agent))
            selected = agent == env.agent_selection
            if selected and agent in self._moved[copy]:  # What `last()` says of its previous move.
                self.metrics.add(copy, agent, env.infos.get(agent))
            if selected and not can_act:
                raise recorder.fault(copy, agent, "It must move, but has no legal action.")
            recorder.acting[copy, recorder.seats[agent].slot] = selected

    def _action(self, copy: int, agent: Any, actions: ByRole) -> Any:
        seat = self._recorder.seat(copy, agent)
        action = actions[seat.role][copy, seat.row]
        if not self._recorder.acting[copy, seat.slot] or self._idles(copy, agent):
            action = np.zeros_like(action)
        try:
            return to_env_action(seat.action_space, action)
        except InputError as error:
            raise self._recorder.fault(copy, agent, error) from error

    def _idles(self, copy: int, agent: Any) -> bool:
        """Whether a batched env under the wrappers ignores the agent in this step."""
        if not self._recorder.sources:
            return False
        source = self._recorder.sources[copy]
        return not source.view.acting[0, source.possible_agents.index(agent)]

    def _reward(self, copy: int, agent: Any, reward: Any, outcome: Outcome) -> None:
        value = reward
        if not isinstance(reward, float | int):
            array = np.asarray(reward)
            value = array.item() if array.size == 1 and array.dtype.kind in "biuf" else math.nan
        if not math.isfinite(value):
            problem = f"The reward is {reward!r}, not one finite number."
            raise self._recorder.fault(copy, agent, problem)
        outcome.rewards[copy, self._recorder.seat(copy, agent).slot] = value

    def _end(
        self, copy: int, agent: Any, terminated: bool, last: Any, info: Any, outcome: Outcome
    ) -> None:
        slot = self._recorder.seat(copy, agent).slot
        (outcome.terminated if terminated else outcome.truncated)[copy, slot] = True
        if last is not None:
            self._recorder.record(copy, agent, last, info)
        self._recorder.acting[copy, slot] = False
        self._ended[copy].add(agent)

    def observe(self) -> View:
        view = self._recorder.view()
        if self._read_states:
            view.state = self._read_states(self.envs, self._recorder.steps)
        return view

    def render(self, copy: int = 0) -> np.ndarray:
        if getattr(self.envs[copy], "render_mode", None) != "rgb_array":
            raise InputError("To draw this env, set env.kwargs.render_mode=rgb_array.")
        return np.asarray(self.envs[copy].render())

    def close(self) -> None:
        for env in self.envs:
            env.close()
