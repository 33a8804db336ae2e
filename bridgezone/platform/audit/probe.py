"""A learned policy that also tells what it read, and what each agent would have done alone."""

from typing import Any, NamedTuple

import numpy as np

from bridgezone.envs.protocol import ByRole, View
from bridgezone.models.features import Frames
from bridgezone.platform.audit.revoking import Revocation
from bridgezone.platform.policy import LearnedPolicy


class Decision(NamedTuple):
    actions: ByRole
    outputs: ByRole
    """Of the networks: each action's score, if actions are discrete."""
    frames: Frames


class Probe:
    """`isolation` revokes every agent. Only the steps in `window` are looked into."""

    def __init__(self, policy: LearnedPolicy, isolation: Revocation | None, window: range) -> None:
        self.policy, self.isolation, self.window = policy, isolation, window
        self.taken: Decision
        self.alone: Decision | None = None
        self.reset()

    def reset(self) -> None:
        self.policy.reset()
        self._step = -1

    def act_batched(self, view: View) -> ByRole:
        self._step += 1
        if self._step not in self.window:
            return self.policy.act_batched(view)
        if self.isolation is not None:
            # A copy, so that a GRU remembers only what really happened.
            self.alone = self._decide(self.isolation(view), dict(self.policy.memory))
        self.taken = self._decide(view, self.policy.memory)
        return self.taken.actions

    def _decide(self, view: View, memory: ByRole) -> Decision:
        outputs: dict[str, np.ndarray] = {}
        frames: Frames = {}

        def note(network: Any, arguments: Any, output: Any) -> None:
            outputs[network.role.name] = output.numpy(force=True)
            frames.update(arguments[0].frames)

        team = self.policy.team
        hooks = [network.register_forward_hook(note) for network in team.networks.values()]
        try:
            return Decision(team.greedy(view, memory=memory), outputs, frames)
        finally:
            for hook in hooks:
                hook.remove()
