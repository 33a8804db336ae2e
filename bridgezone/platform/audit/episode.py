"""One evaluation episode of a saved policy, played step by step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bridgezone.algorithms.episodes import Player, Tally, summarise
from bridgezone.algorithms.seeds import FINAL_EVALUATION, PROGRESS_EVALUATION
from bridgezone.envs.protocol import ByRole, Step, View
from bridgezone.envs.stage import Stage
from bridgezone.errors import InputError
from bridgezone.platform.audit.revoking import Revocation
from bridgezone.platform.config import Experiment
from bridgezone.platform.evaluation import CHANGEABLE
from bridgezone.platform.layers import Overrides
from bridgezone.platform.overriding import run_experiment
from bridgezone.platform.policy import policy_of
from bridgezone.storage.run_folder import Run


@dataclass(frozen=True)
class Choice:
    """Which policy plays which episode."""

    run: Run
    experiment: Experiment
    seed: int
    episode: int
    revoke: Sequence[str]

    @property
    def file_stem(self) -> str:
        return f"{self.run.path.resolve().name}_seed{self.seed}_episode{self.episode}"


def choose(
    path: str | Path, overrides: Overrides, seed: int | None, episode: int, revoke: Sequence[str]
) -> Choice:
    """The default seed is the lowest that has finished."""
    run = Run.open(path)
    changeable = [key for key in CHANGEABLE if key != "evaluation.episodes"]
    experiment = run_experiment(run, overrides, changeable)
    if not 0 <= episode < PROGRESS_EVALUATION:
        raise InputError(f"--episode must be 0 to {PROGRESS_EVALUATION - 1:,}, not {episode:,}.")
    if seed is None:
        seed = min(run.seeds, key=lambda seed: (run.seeds[seed]["status"] != "done", seed))
    run.require_seed(seed)
    return Choice(run, experiment, seed, episode, revoke)


class Moment(NamedTuple):
    """The env is as `view` shows it until the next moment is asked for."""

    step: int
    view: View
    actions: ByRole | None
    """`None` after the last step."""


class Episode:
    def __init__(self, choice: Choice) -> None:
        self.choice, experiment = choice, choice.experiment
        self.stage = Stage(experiment.env, experiment.sharing)
        if (least := self.stage.least_steps) > (limit := experiment.evaluation.max_steps):
            raise InputError(
                f"The episode has {least:,} steps, and evaluation.max_steps is {limit:,}. "
                "Lower env.kwargs.max_cycles, or raise evaluation.max_steps."
            )
        self.revocation = Revocation(self.stage.env.roles, experiment.sharing, choice.revoke)
        self.policy = policy_of(choice.run, experiment, choice.seed)
        self.policy.check_fits(self.stage.env.roles)
        self.rewards: list[np.ndarray] = []
        """[agents] for each step taken."""
        self.summary: dict[str, Any] | None = None
        """As in an evaluation, once the episode has ended."""

    def moments(self, player: Player | None = None) -> Iterator[Moment]:
        """`player` stands in for the policy."""
        env, player = self.stage.env, player or self.policy
        view = env.reset([FINAL_EVALUATION + self.choice.episode])
        tally, limit = Tally(env, view), self.choice.experiment.evaluation.max_steps
        player.reset()
        for step in range(limit):
            view = self.revocation(view)
            actions = player.act_batched(view)
            yield Moment(step, view, actions)
            # `step` would start the next episode, and the last picture would be lost.
            outcome, after = env.advance(actions), env.observe()
            self.rewards.append(outcome.rewards[0].copy())
            if ended := tally.add(view, Step(outcome, after, after)):
                self.summary = summarise([ended])
                yield Moment(step + 1, after, None)
                return
            view = after
        raise InputError(
            f"The episode had not ended after {limit:,} steps. "
            "Give the env a time limit, or raise evaluation.max_steps."
        )

    def close(self) -> None:
        self.stage.env.close()
