"""Steps a batched env with a team, and cuts what happens into transitions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bridgezone.algorithms.episodes import Episodes, Tally
from bridgezone.algorithms.rollout import NO_TRANSITION, Rollout, link, without_idle_steps
from bridgezone.envs.protocol import BatchedEnv, ByRole, View
from bridgezone.models.features import Frames, concatenate
from bridgezone.models.team import Team

_TALLIED = ("steps", "returns", "took_part")


class Moment(NamedTuple):
    """One step of every copy. Arrays are [envs, agents] unless noted."""

    frames: Frames
    acted: np.ndarray
    actions: ByRole
    log_probs: np.ndarray
    rewards: np.ndarray
    terminated: np.ndarray
    closes: np.ndarray
    done: np.ndarray
    """[envs]."""
    final_frames: Frames = {}
    """The last observation of each copy that is done."""


class Collector:
    def __init__(self, env: BatchedEnv, team: Team, *, in_step: bool = False) -> None:
        """With `in_step`, every agent in the episode decides on every step, even to no effect."""
        self.env, self.team, self.in_step = env, team, in_step
        self.started = False
        self._unfinished: list[Moment] = []

    def start(self, seeds: Sequence[int]) -> None:
        self._begin(self.env.reset(seeds), {})

    def collect(
        self, length: int, exploration: float, generator: np.random.Generator
    ) -> tuple[Rollout, list[Episodes]]:
        """Take `length` steps in each copy. Also returns the episodes that ended."""
        moments, episodes = self._unfinished, []
        for _ in range(length):
            moment, ended = self._step(exploration, generator)
            moments.append(moment)
            if ended:
                episodes.append(ended)
        return self._cut(moments), episodes

    def get_state(self) -> dict[str, Any]:
        """Empty if the env takes no snapshots. A resumed run then begins new episodes."""
        snapshot = self.env.snapshot() if self.started else None
        if snapshot is None:
            return {}
        return {
            "env": snapshot,
            "tally": {name: getattr(self._tally, name).copy() for name in _TALLIED},
            "unfinished": {str(i): moment._asdict() for i, moment in enumerate(self._unfinished)},
            "memory": self._memory,
            "ended": self._ended,
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self.env.reset(range(self.env.copies))  # Allocates what the snapshot then overwrites.
        self.env.restore(state["env"])
        self._begin(self.env.observe(), state.get("memory", {}))
        for name in _TALLIED:
            getattr(self._tally, name)[:] = state["tally"][name]
        self._ended = state["ended"]
        unfinished = state.get("unfinished", {})
        self._unfinished = [Moment(**unfinished[str(i)]) for i in range(len(unfinished))]

    def _begin(self, view: View, memory: ByRole) -> None:
        self.started = True
        self._tally = Tally(self.env, view)
        self._unfinished = []
        self._ended = np.zeros_like(view.alive)
        self._face(view, memory)

    def _face(self, view: View, memory: ByRole) -> None:
        self._view, self._memory = view, memory
        self._frames = self.team.with_memory(self.team.features(view), memory)

    def _step(
        self, exploration: float, generator: np.random.Generator
    ) -> tuple[Moment, Episodes | None]:
        before, frames = self._view, self._frames
        choices, memory = self.team.explore(frames, before.acting, exploration, generator)
        actions = {role: choice.actions for role, choice in choices.items()}
        log_probs = np.empty(before.acting.shape, np.float32)
        for role, choice in choices.items():
            log_probs[:, self.env.slots[role]] = choice.log_probs

        step = self.env.step({r: self.team.networks[r].for_env(a) for r, a in actions.items()})
        rewards, terminated, truncated, done, _ = step.outcome
        episodes = self._tally.add(before, step)
        acted, closes = before.acting, step.last.acting | terminated | truncated | done[:, None]
        if self.in_step:
            acted, closes = before.alive & ~self._ended, np.ones_like(closes)
            self._ended = (terminated | truncated) & ~done[:, None]
        final_frames: Frames = {}
        if episodes:
            last_memory = {role: kept[done] for role, kept in memory.items()}
            final_frames = self.team.with_memory(self.team.features(step.last, done), last_memory)
            memory = {role: kept * ~done[:, None, None] for role, kept in memory.items()}
        self._face(step.view, memory)
        moment = Moment(
            frames,
            acted,
            actions,
            log_probs,
            rewards,
            terminated,
            closes,
            done,
            final_frames,
        )
        return moment, episodes

    def _cut(self, moments: list[Moment]) -> Rollout:
        def stacked(name: str) -> np.ndarray:
            return np.array([getattr(moment, name) for moment in moments])

        acted, done, copies = stacked("acted"), stacked("done"), self.env.copies
        origin = np.arange(done.size)
        after = origin.reshape(done.shape) + copies
        after[done] = done.size + copies + np.arange(done.sum())
        rewards = stacked("rewards").astype(np.float32)
        following, rewards, terminated = link(
            acted, stacked("closes"), after, rewards, stacked("terminated")
        )

        # A player that awaits its next turn still has rewards to come. Its step is cut again.
        awaiting = acted & (following == NO_TRANSITION)
        times = np.flatnonzero(awaiting.any((1, 2)))
        kept = range(times[0], len(moments)) if len(times) else ()
        self._unfinished = [moments[time]._replace(acted=awaiting[time]) for time in kept]

        finals = [moment.final_frames for moment in moments if moment.final_frames]
        rollout = Rollout(
            frames=concatenate([*(moment.frames for moment in moments), self._frames, *finals]),
            origin=origin,
            copies=origin % copies,
            following=following.reshape(done.size, -1),
            actions=concatenate([moment.actions for moment in moments]),
            log_probs=stacked("log_probs").reshape(done.size, -1),
            rewards=rewards.reshape(done.size, -1),
            terminated=terminated.reshape(done.size, -1),
        )
        return without_idle_steps(rollout)
