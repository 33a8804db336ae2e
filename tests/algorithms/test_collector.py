"""Transitions, beside a plain reading of what the PettingZoo env itself did."""

import numpy as np
import pytest
import torch

from bridgezone.algorithms.collector import Collector
from bridgezone.algorithms.episodes import summarise
from bridgezone.algorithms.replay import Replay
from bridgezone.algorithms.rollout import NO_TRANSITION, join
from bridgezone.envs.config import ZoneConfig
from bridgezone.envs.from_pettingzoo import FromPettingZoo
from tests.teams import untrained_team
from tests.toy_envs import ComeAndGo, TurnTaking
from tests.toy_tasks import train_to_the_end


def collect(make, length, steps, copies=2):
    env = FromPettingZoo([make() for _ in range(copies)])
    collector = Collector(env, untrained_team(env.roles, ZoneConfig(share="none")))
    collector.start(range(copies))
    generator = np.random.default_rng(0)
    parts = [collector.collect(length, 1.0, generator) for _ in range(steps // length)]
    return env, join([rollout for rollout, _ in parts]), [e for _, ended in parts for e in ended]


def seen(env, frames, frame, slot):
    role = next(name for name, span in env.slots.items() if span.start <= slot < span.stop)
    return role, slot - env.slots[role].start, frames[f"observations/{role}"][frame]


def transitions(env, rollout):
    """(agent, observation, action, reward, next observation, terminated), sorted."""
    found = []
    for step, slot in np.argwhere(rollout.following != NO_TRANSITION):
        role, row, before = seen(env, rollout.frames, rollout.origin[step], slot)
        *_, after = seen(env, rollout.frames, rollout.following[step, slot], slot)
        action, reward = rollout.actions[role][step, row], rollout.rewards[step, slot]
        ended = rollout.terminated[step, slot]
        found.append(
            (env.agents[slot], tuple(before[row]), action, reward, tuple(after[row]), ended)
        )
    return sorted(found)


class Witnessed(TurnTaking):
    """Notes each transition by PettingZoo's own account: the rewards that `last()` would give."""

    def __init__(self, log):
        super().__init__()
        self.log, self.open = log, {}

    def step(self, action):
        mover = self.agent_selection
        self.open[mover] = (tuple(self.observe(mover)["observation"]), action)
        super().step(action)
        for agent in list(self.open):
            if agent == self.agent_selection or self.terminations[agent]:
                after = self._cumulative_rewards[agent], tuple(self.observe(agent)["observation"])
                self.log.append((agent, *self.open.pop(agent), *after, self.terminations[agent]))


@pytest.mark.parametrize("length", [1, 2, 3, 8, 24])
def test_turn_based_transitions_run_from_one_decision_to_the_next(length):
    log = []
    env, rollout, _ = collect(lambda: Witnessed(log), length, steps=24)
    assert len(log) == 2 * 24
    assert transitions(env, rollout) == sorted(log)
    assert {agent for agent, *_, ended in log if ended} == {"player_0", "player_1", "late_0"}


@pytest.mark.parametrize("length", [1, 2, 3, 4, 12])
def test_deaths_joins_and_time_limits(length):
    """With a length of 2, walker_1 dies exactly at a rollout's edge."""
    env, rollout, episodes = collect(ComeAndGo, length, steps=12, copies=1)
    found = transitions(env, rollout)
    lives = {"walker_0": range(6), "walker_1": range(2), "scout_0": range(3, 6)}
    assert sorted((agent, before[1]) for agent, before, *_ in found) == sorted(
        (agent, step) for agent, life in lives.items() for step in life for _ in range(2)
    )
    for agent, (coin, step), action, reward, (_, next_step), terminated in found:
        last = step == lives[agent][-1]
        assert next_step == step + 1, "the true last observation, not the next episode's first"
        assert reward == (action == coin) + 10 * last
        assert terminated == (last and agent != "scout_0")
    assert summarise(episodes)["return"] == pytest.approx(sum(t[3] for t in found) / 3 / 2)


@pytest.mark.parametrize(("capacity", "whole"), [(1000, True), (20, False)])
def test_replay_draws_only_real_transitions(capacity, whole):
    env = FromPettingZoo([TurnTaking(), TurnTaking()])
    collector = Collector(env, untrained_team(env.roles, ZoneConfig(share="none")))
    collector.start([0, 1])
    generator, replay, made = np.random.default_rng(0), Replay(capacity, 3), []
    for _ in range(20):
        rollout, _ = collector.collect(3, 1.0, generator)
        replay.add(rollout)
        made.append(set(transitions(env, rollout)))

    batch, drawn = replay.sample(5_000, generator), set()
    for step, slot in np.argwhere(batch.counts):
        role, row, before = seen(env, batch.now, step, slot)
        *_, after = seen(env, batch.following, step, slot)
        rest = batch.actions[role][step, row], batch.rewards[step, slot], tuple(after[row])
        drawn.add((env.agents[slot], tuple(before[row]), *rest, not batch.continues[step, slot]))

    if whole:
        assert drawn == set.union(*made)
    else:
        assert len(replay) <= capacity
        assert made[-1] <= drawn <= set.union(*made[-4:])


@pytest.mark.xdist_group("algorithms")
@pytest.mark.parametrize("name", ["ddqn", "ppo"])
def test_every_player_of_a_turn_based_game_learns_the_late_one_too(build_algorithm, name):
    off_policy = {"warmup": 200, "update_every": 8, "batch_size": 64} if name == "ddqn" else {}
    config = {
        "steps": 15_000,
        "env": {"id": "tests.toy_envs:TurnTaking"},
        "zone": {"share": "none"},
        "model": {"hidden": [32, 32]},
        "algorithm": {"name": name, "lr": 1e-2, "gamma": 0.5, **off_policy},
        "rollout": {"envs": 10, "length": 13},
    }
    returns = train_to_the_end(build_algorithm(config)).play(0, 100)["return_by_role"]
    # Every move right: the players make 6 between them and share 10 - 5, and late_0 makes 2.
    assert returns == pytest.approx({"player": (6 + 5) / 2, "late": 2 - 5}, abs=0.1)


def test_an_env_may_use_autograd():
    slopes = []

    class Learning(ComeAndGo):
        def step(self, actions):
            x = torch.tensor(3.0, requires_grad=True)
            slopes.extend(torch.autograd.grad(x * x, x))
            return super().step(actions)

    collect(Learning, 2, 2, copies=1)
    assert slopes == [6, 6]
