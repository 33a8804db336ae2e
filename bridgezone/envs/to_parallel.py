"""One copy of a batched env, shown as a PettingZoo `ParallelEnv`."""

from collections.abc import Mapping
from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from bridgezone.envs.actions import natural_mask
from bridgezone.envs.observations import MASK, natural_observation, natural_space
from bridgezone.envs.protocol import BatchedEnv, ByRole, View
from bridgezone.errors import InputError, suggestion

RENDER_MODES = ("human", "rgb_array")


class ParallelView(ParallelEnv):
    """It never resets by itself.

    Action masks are in the infos, under "action_mask". The infos of an episode's last step hold
    its metrics, under "metrics". `view` and `metrics` serve code that looks under other wrappers.
    """

    view: View

    def __init__(self, env: BatchedEnv, name: str, render_mode: str | None = None) -> None:
        if env.copies != 1:
            raise InputError(f"A ParallelView shows one copy of an env, not {env.copies}.")
        if render_mode is not None and render_mode not in RENDER_MODES:
            hint = suggestion(str(render_mode), RENDER_MODES)
            raise InputError(f"Unknown render_mode {render_mode!r}. {hint}")
        self.batched = env
        self.render_mode = render_mode
        self.metadata = {"name": name, "render_modes": list(RENDER_MODES), "render_fps": 10}
        self.possible_agents = list(env.agents)
        self.agents: list[str] = []
        self.metrics: dict[str, float] = {}
        roles = {agent: role for role in env.roles for agent in role.agents}
        # A space holds a random stream, so each agent has its own.
        self.observation_spaces = {a: deepcopy(natural_space(role)) for a, role in roles.items()}
        self.action_spaces = {a: deepcopy(role.action_space) for a, role in roles.items()}
        self._seats = [(agent, role, role.agents.index(agent)) for agent, role in roles.items()]
        self._ended: set[str] = set()
        self._started = False

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        if seed is not None:
            if seed < 0:
                raise InputError(f"A reset seed cannot be negative, as {seed} is.")
            self.batched.seed([seed])
        elif not self._started:
            self.batched.seed([int(np.random.default_rng().integers(2**63))])
        self._started = True
        self.batched.restart(np.ones(1, bool))
        self._ended.clear()
        self.metrics = {}
        observations, infos = self._observe()
        self.agents = list(observations)
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        if not self.agents:
            raise InputError("No episode is running. Call reset() before step().")
        outcome = self.batched.advance(self._batch(actions))
        observations, infos = self._observe()
        done = bool(outcome.done[0])
        rewards, terminations, truncations = {}, {}, {}
        for agent, reward, terminated, truncated in zip(
            self.possible_agents,
            outcome.rewards[0].tolist(),
            outcome.terminated[0].tolist(),
            outcome.truncated[0].tolist(),
            strict=True,
        ):
            if agent in observations:
                rewards[agent] = reward
                terminations[agent] = terminated
                truncations[agent] = truncated or (done and not terminated)
                if terminated or truncated or done:
                    self._ended.add(agent)
        self.agents = [agent for agent in observations if agent not in self._ended]
        if done:
            self.metrics = {name: float(values[0]) for name, values in outcome.metrics.items()}
            for info in infos.values():
                info["metrics"] = dict(self.metrics)
        return observations, rewards, terminations, truncations, infos

    def _observe(self) -> tuple[dict, dict]:
        view = self.view = self.batched.observe()
        observations = {}
        infos: dict[str, dict] = {}
        for (agent, role, index), alive in zip(self._seats, view.alive[0].tolist(), strict=True):
            if alive and agent not in self._ended:
                observations[agent] = natural_observation(
                    role, view.observations[role.name][0, index]
                )
                infos[agent] = {}
                if (masks := view.action_masks.get(role.name)) is not None:
                    infos[agent][MASK] = natural_mask(role.action_space, masks[0, index])
        if self.render_mode == "human":
            self.render()
        return observations, infos

    def _batch(self, actions: Mapping[str, Any]) -> ByRole:
        for agent in actions:
            if agent not in self.action_spaces:
                hint = suggestion(str(agent), self.possible_agents)
                raise InputError(f"There is an action for {agent!r}, which is no agent. {hint}")
        batch: ByRole = {}
        for role in self.batched.roles:
            shape = (1, len(role.agents), *(role.action_space.shape or ()))
            batch[role.name] = np.zeros(
                shape, np.float32 if isinstance(role.action_space, spaces.Box) else np.int64
            )
        acting = self.view.acting[0].tolist()
        for (agent, role, index), acts in zip(self._seats, acting, strict=True):
            if acts:
                batch[role.name][0, index] = self._action(agent, actions)
        return batch

    def _action(self, agent: str, actions: Mapping[str, Any]) -> np.ndarray:
        if agent not in actions:
            raise InputError(f"There is no action for {agent}.")
        action, space = np.asarray(actions[agent]), self.action_spaces[agent]
        kinds = "iuf" if isinstance(space, spaces.Box) else "iu"
        if action.shape != space.shape or action.dtype.kind not in kinds:
            raise InputError(f"The action of {agent}, {actions[agent]!r}, does not fit {space}.")
        return action

    def state(self) -> np.ndarray:
        if not self._started:
            raise InputError("Call reset() before state().")
        if self.view.state is None:
            raise NotImplementedError(f"{self.metadata['name']} has no global state")
        return self.view.state[0]

    @cached_property
    def state_space(self) -> spaces.Box:
        # Only a view tells the state's size. The first real reset seeds the env again.
        state = (self.view if self._started else self.batched.reset([0])).state
        if state is None:
            raise AttributeError(f"{self.metadata['name']} has no global state")
        return spaces.Box(-np.inf, np.inf, state.shape[1:], np.float32)

    def render(self) -> np.ndarray | None:
        if self.render_mode is None:
            raise InputError("To render, make the env with render_mode='rgb_array' or 'human'.")
        if not self._started:
            raise InputError("Call reset() before render().")
        frame = self.batched.render()
        if self.render_mode == "rgb_array":
            return frame
        import pygame

        window = pygame.display.get_surface() or pygame.display.set_mode(frame.shape[1::-1])
        window.blit(pygame.surfarray.make_surface(frame.swapaxes(0, 1)), (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        return None

    def close(self) -> None:
        if self.render_mode == "human":
            import pygame

            pygame.display.quit()
        self.batched.close()
