"""Batched tasks whose right answers are known, and that take seconds to learn."""

from dataclasses import replace

import numpy as np
from gymnasium import spaces

from bridgezone.envs.protocol import BatchedEnv, Outcome, Role, View
from bridgezone.envs.streams import Streams

CHOICES = 3


def channels(count):
    return spaces.Box(-np.inf, np.inf, (count,), np.float32)


class Toy(BatchedEnv):
    """Episodes of `length` steps, with a new secret in [-1, 1] for each agent on every step."""

    def __init__(self, copies, length=4, ending="truncated", continuous=False):
        self.copies, self.length, self.ending, self.continuous = copies, length, ending, continuous
        # Not ±1, so that a missing conversion of actions shows.
        box = spaces.Box(2.0, 6.0, (1,), np.float32)
        actions = box if continuous else spaces.Discrete(CHOICES)
        self.roles = (
            Role("left", ("left_0",), channels(1), actions),
            Role("right", ("right_0", "right_1"), channels(1), actions),
        )
        self.clock = np.zeros(copies, int)
        self.secrets = np.zeros((copies, 3), np.float32)

    def seed(self, seeds):
        self.streams = Streams(seeds)

    def restart(self, which):
        self.clock[which] = 0
        self._draw(which)

    def advance(self, actions):
        chosen = np.concatenate([actions["left"], actions["right"]], 1)
        rewards = self.pay((chosen[..., 0] - 4) / 2 if self.continuous else chosen)
        self.clock += 1
        self._draw(np.ones(self.copies, bool))
        done = self.clock == self.length
        ends, never = np.repeat(done[:, None], 3, 1), np.zeros((self.copies, 3), bool)
        flags = (ends, never) if self.ending == "terminated" else (never, ends)
        return Outcome(rewards, *flags, done)

    def observe(self):
        seen = self.secrets[..., None].copy()
        alive = np.ones((self.copies, 3), bool)
        acting = alive & (self.clock < self.length)[:, None]
        return View({"left": seen[:, :1], "right": seen[:, 1:]}, alive, acting)

    def score(self, chosen, secrets):
        """1 for naming the secret. At random it is 1/3, or about 1/3 when continuous."""
        if self.continuous:
            return 1 - np.abs(chosen - secrets)
        return (chosen == np.rint(secrets / 0.7) + 1).astype(float)

    def _draw(self, which):
        for copy in np.flatnonzero(which):
            self.secrets[copy] = 0.7 * self.streams[copy].integers(-1, 2, 3)


class NameYourOwn(Toy):
    def pay(self, chosen):
        return self.score(chosen, self.secrets)


class NameTheLeaders(Toy):
    """Everyone must name what only left_0 sees."""

    def pay(self, chosen):
        return self.score(chosen, self.secrets[:, :1])


class AlwaysPaid(Toy):
    def pay(self, chosen):
        return np.ones((self.copies, 3))


class PaidForTheLeadersMove(Toy):
    def pay(self, chosen):
        return np.repeat(chosen[:, :1], 3, 1)


class BestIsIllegal(Toy):
    """Action 0 would pay most, but is masked. Taking it is an error."""

    def pay(self, chosen):
        assert (chosen != 0).all(), "an illegal action was taken"
        return (chosen == 2).astype(float)

    def observe(self):
        view = super().observe()
        view.action_masks = {
            role: np.broadcast_to(np.arange(CHOICES) > 0, (*seen.shape[:2], CHOICES)).copy()
            for role, seen in view.observations.items()
        }
        return view


class BreaksForSeedOne(NameYourOwn):
    """Raises in the trial of seed 1, which RLlib gives to torch."""

    def advance(self, actions):
        import torch

        if torch.initial_seed() == 1:
            raise ZeroDivisionError("the toy broke")
        return super().advance(actions)


class PaysNan(Toy):
    def pay(self, chosen):
        return np.where(np.arange(3) == 2, np.nan, np.ones((self.copies, 3)))


class ShowsNan(NameYourOwn):
    def observe(self):
        view = super().observe()
        view.observations["right"][self.clock == 3, 0] = np.nan
        return view


class NeverArrives(NameYourOwn):
    def advance(self, actions):
        return super().advance(actions)._replace(metrics={"time": np.full(self.copies, np.inf)})


class SeldomActs(NameYourOwn):
    """Everyone acts only on every 50th step."""

    def observe(self):
        view = super().observe()
        view.acting &= (self.clock % 50 == 0)[:, None]
        return view


def experiment(task, name, share="none", steps=4_000, **kwargs):
    """A small experiment on one of these tasks."""
    algorithm = {"name": name, "lr": 5e-3, "gamma": 0.5}
    if name not in ("ppo", "mappo"):
        algorithm |= {"warmup": 200, "update_every": 10, "batch_size": 64, "tau": 0.1}
    if name in ("ddpg", "td3", "sac"):
        kwargs["continuous"] = True
    config = {
        "steps": steps,
        "env": {"id": f"tests.toy_tasks:{task}", "kwargs": kwargs},
        "zone": {"share": share},
        "model": {"hidden": [32, 32]},
        "algorithm": algorithm,
        "rollout": {"envs": 20, "length": 10},
        "evaluation": {"episodes": 100, "progress_episodes": 10},
    }
    if share in ("graph", "both"):
        config["gae"] = {"observations": 600, "epochs": 4}
    return config


def train_to_the_end(algorithm):
    while not algorithm.train()["done"]:
        pass
    return algorithm


class Recall(Toy):
    """Each agent must name, on every step, the secret that it saw only on the first."""

    def restart(self, which):
        super().restart(which)
        self.first = np.where(which[:, None], self.secrets, getattr(self, "first", 0))

    def pay(self, chosen):
        return self.score(chosen, self.first)

    def observe(self):
        view = super().observe()
        for seen in view.observations.values():
            seen[self.clock > 0] = 2
        return view

    def snapshot(self):
        arrays = {name: getattr(self, name).copy() for name in ("clock", "secrets", "first")}
        return arrays | {"streams": self.streams.snapshot()}

    def restore(self, snapshot):
        for name in ("clock", "secrets", "first"):
            setattr(self, name, snapshot[name].copy())
        self.streams.restore(snapshot["streams"])


class TwoAnswers(Toy):
    """MultiDiscrete: name the secret, and say whether it is zero. The unused 4th name is masked."""

    def __init__(self, copies, **kwargs):
        super().__init__(copies, **kwargs)
        space = spaces.MultiDiscrete([CHOICES + 1, 2])
        self.roles = tuple(replace(role, action_space=space) for role in self.roles)

    def pay(self, chosen):
        assert (chosen < [CHOICES, 2]).all(), "an illegal action was taken"
        named = self.score(chosen[..., 0], self.secrets)
        return (named + (chosen[..., 1] == (self.secrets == 0))) / 2

    def observe(self):
        view = super().observe()
        view.action_masks = {
            role: np.tile(np.arange(CHOICES + 3) != CHOICES, (*seen.shape[:2], 1))
            for role, seen in view.observations.items()
        }
        return view


class FarFromOne(NameYourOwn):
    def observe(self):
        view = super().observe()
        view.observations = {role: 5000 + 3 * x for role, x in view.observations.items()}
        return view


class PaidTheLeadersSecret(Toy):
    """Only left_0 sees the coming reward, or with `in_state` only the global state holds it."""

    def __init__(self, copies, in_state=False, **kwargs):
        super().__init__(copies, **kwargs)
        self.in_state = in_state

    def pay(self, chosen):
        return np.repeat(self.secrets[:, :1], 3, 1)

    def observe(self):
        view = super().observe()
        if self.in_state:
            view.state, view.observations["left"][:] = 100 * self.secrets[:, :1], 0
        return view


class TwoStepGame(BatchedEnv):
    """After the QMIX paper. The first agent picks a game: one always pays 7, and the other pays 8
    if both agents then play 2, but 1 or 0 otherwise. A sum of two values cannot hold that 8.

    There are three actions because, with the paper's two, the Huber loss has no single best sum.
    """

    PAYOFFS = np.array([np.full((3, 3), 7), [[0, 0, 1], [0, 0, 1], [1, 1, 8]]])

    def __init__(self, copies):
        self.copies, self.stage = copies, np.zeros(copies, int)
        self.roles = tuple(
            Role(name, (f"{name}_0",), channels(3), spaces.Discrete(3))
            for name in ("first", "second")
        )

    def seed(self, seeds):
        pass

    def restart(self, which):
        self.stage[which] = 0

    def advance(self, actions):
        first, second, done = actions["first"][:, 0], actions["second"][:, 0], self.stage > 0
        paid = self.PAYOFFS[self.stage - 1, first, second] * done
        self.stage = np.where(done, self.stage, 1 + (first > 0))
        ends = np.repeat(done[:, None], 2, 1)
        return Outcome(np.repeat(paid[:, None], 2, 1).astype(float), ends, ends & False, done)

    def observe(self):
        state, alive = np.eye(3, dtype=np.float32)[self.stage], np.ones((self.copies, 2), bool)
        return View(dict.fromkeys(self.slots, state[:, None]), alive, alive, state=state)


class Relay(Toy):
    """left_0 acts and leaves. right_0 is paid while it waits, then acts. right_1 joins last."""

    ALIVE = np.array([[1, 1, 0], [1, 1, 0], [0, 1, 1], [0, 1, 1]], bool)
    ACTING = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 0]], bool)
    ENDS = np.array([[1, 0, 0], [0, 0, 0], [0, 1, 1]], bool)
    PAID = np.array([[1.0, 2, 0], [0, 6, 0], [0, 4, 8]])

    def advance(self, actions):
        paid, ends = self.PAID[self.clock], self.ENDS[self.clock]
        self.clock += 1
        return Outcome(paid, ends, ends & False, self.clock == 3)

    def observe(self):
        alive = self.ALIVE[self.clock]
        seen = (alive * (self.clock[:, None] - 1)).astype(np.float32)[..., None]
        return View({"left": seen[:, :1], "right": seen[:, 1:]}, alive, self.ACTING[self.clock])
