"""A PettingZoo env in its bridging zone, as RLlib's `MultiAgentEnv`."""

from collections import Counter
from typing import Any

import numpy as np
from ray.rllib.env.multi_agent_env import MultiAgentEnv

from bridgezone.envs.actions import to_env_action
from bridgezone.envs.bridging_zone import BridgingZone
from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.envs.registry import make_env
from bridgezone.envs.to_parallel import ParallelView
from bridgezone.errors import InputError


class ZoneEnv(MultiAgentEnv):
    """Agents may join late, leave early and end in different ways, unlike in RLlib's wrapper.

    RLlib asks for an action from every agent that is given an observation. So one that waits for
    its turn is given none, and its rewards add up until its next decision.
    """

    def __init__(self, env: BridgingZone) -> None:
        super().__init__()
        if not isinstance(env, BridgingZone):
            raise InputError(
                f"ZoneEnv takes a parallel env in a BridgingZone, not a {type(env).__name__}. "
                "For a turn-based env, name it in a Task's env.id."
            )
        self.zoned = env
        self.possible_agents = self.agents = list(env.possible_agents)
        roles = {agent: role for role in env.roles for agent in role.agents}
        self._roles = {agent: roles[str(agent)] for agent in self.agents}
        self.observation_spaces = dict(env.observation_spaces)
        self.action_spaces = {agent: role.action_space for agent, role in self._roles.items()}
        self.render_mode = getattr(env, "render_mode", None)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        observations, self._infos = self.zoned.reset(seed=seed, options=options)
        self._returns = dict.fromkeys(observations, 0.0)
        self._zone_sizes: Counter[int] = Counter()
        # Those that RLlib knows and has not seen end, and the endings that it is yet to be told.
        self._playing: dict[Any, None] = {}
        self._endings: dict[Any, tuple[dict, bool]] = {}
        return self._to_act(observations), {}

    def step(self, action_dict: dict) -> tuple:
        zoned = self.zoned
        actions = {a: to_env_action(zoned.action_space(a), x) for a, x in action_dict.items()}
        observations, rewards, terminations, truncations, self._infos = zoned.step(actions)
        for agent, observation in observations.items():
            self._returns[agent] = self._returns.get(agent, 0.0) + float(rewards.get(agent, 0))
            if agent in self._playing and agent not in zoned.agents:
                terminated = terminations.get(agent) or not truncations.get(agent)
                self._endings[agent] = observation, bool(terminated)

        over = not zoned.agents
        # RLlib ends the episode once all the agents that it knows have ended, though more may join.
        endings = self._endings if over or len(self._endings) < len(self._playing) else {}
        paid = {agent: float(rewards.get(agent, 0)) for agent in self._playing}
        seen = self._to_act(observations) | {agent: last for agent, (last, _) in endings.items()}
        terminateds = {agent: terminated for agent, (_, terminated) in endings.items()}
        cut_short = not all(terminateds.values())
        # If each were flagged at the end, one agent's termination would count for all of them.
        truncateds = {} if over else {agent: not flag for agent, flag in terminateds.items()}
        for agent in terminateds:
            del self._playing[agent], self._endings[agent]
        terminateds["__all__"], truncateds["__all__"] = over and not cut_short, over and cut_short
        return seen, paid, terminateds, truncateds, {}

    def summary(self) -> dict[str, float]:
        """Of the episode that just ended, under the names that bridgezone's own runs use."""
        by_role: dict[str, list[float]] = {}
        for agent, total in self._returns.items():
            by_role.setdefault(self._roles[agent].name, []).append(total)
        summary = {f"return_by_role/{role}": float(np.mean(x)) for role, x in by_role.items()}
        summary["return"] = float(np.mean(list(self._returns.values())))
        if sizes := self._zone_sizes:
            summary["zone/size"] = float(np.average(list(sizes), weights=list(sizes.values())))
        metrics = self.zoned.unwrapped.metrics if self._batched else {}
        return {name: x for name, x in metrics.items() if np.isfinite(x)} | summary

    def render(self) -> Any:
        return self.zoned.render()

    def close(self) -> None:
        self.zoned.close()

    @property
    def _batched(self) -> bool:
        return isinstance(self.zoned.unwrapped, ParallelView)

    def _to_act(self, observations: dict) -> dict:
        agents = self.zoned.agents
        for seen in (observations[agent] for agent in agents if "offset" in observations[agent]):
            self._zone_sizes[1 + sum(int(seen[k].sum()) for k in seen if k.endswith("/mask"))] += 1
        if self._batched:
            source = self.zoned.unwrapped
            acts = dict(zip(source.possible_agents, source.view.acting[0], strict=True))
            agents = [agent for agent in agents if acts[agent]]
        self._playing |= dict.fromkeys(agents)
        return {agent: observations[agent] for agent in agents}


class ConfiguredEnv(ZoneEnv):
    """Made from RLlib's `env_config`, which has an experiment's `env` and `zone` as plain data."""

    def __init__(self, config: dict[str, Any]) -> None:
        env, zone = EnvConfig(**config["env"]), ZoneConfig(**config["zone"])
        # By way of the batched form, which has the twins, the turns and the metrics.
        batched = make_env(env, zone.model_copy(update={"share": "none"}), 1)
        parallel = ParallelView(batched, env.id)
        super().__init__(BridgingZone(parallel, zone.share, zone.radius, zone.max_size, zone.teams))
