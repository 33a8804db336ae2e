"""A GRU that learns along sequences must see what it saw when it acted."""

import numpy as np
import pytest
import torch

from bridgezone.algorithms.collector import Collector
from bridgezone.algorithms.config import OnPolicyConfig
from bridgezone.algorithms.rollout import NO_TRANSITION, join
from bridgezone.algorithms.sequences import successors_in, windows_of
from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.envs.registry import make_env
from bridgezone.models.features import take
from tests.teams import untrained_team


@pytest.mark.parametrize("id", ["tests.toy_tasks:Recall", "classic/tictactoe_v3"])
@pytest.mark.parametrize("length", [1, 3, 32])
def test_unrolling_gives_the_probabilities_that_acting_did(id, length):
    zone, generator = ZoneConfig(share="none"), np.random.default_rng(0)
    envs = [make_env(EnvConfig(id=id), zone, copies) for copies in (3, 2)]
    team = untrained_team(envs[0].roles, zone, algorithm=OnPolicyConfig(name="ppo", gru=8))
    for network in team.networks.values():
        network.actor.output.weight.data *= 300  # So that the memory has a say.
    collectors = [Collector(env, team) for env in envs]
    for collector in collectors:
        collector.start(range(collector.env.copies))
    for _ in range(3):
        rollout = join([each.collect(11, 0, generator)[0] for each in collectors])
        windows = generator.permutation(windows_of(rollout, length))
        steps = windows[windows >= 0]
        assert sorted(steps) == list(range(len(rollout.origin)))
        inputs = team.inputs(take(rollout.frames, rollout.origin[steps]))
        inputs.successors = successors_in(rollout, windows)
        assert (inputs.successors >= 0).any() == (length > 1)
        for role, network in team.networks.items():
            slots = inputs.slots[role]
            joined, agents = np.nonzero(inputs.successors[:, slots] >= 0)
            # Only a sequence's first memory may be read from the frames.
            inputs.frames[f"memory/{role}"][inputs.successors[:, slots][joined, agents], agents] = 9
            actions = torch.tensor(rollout.actions[role][steps])
            log_probs = network.log_prob_and_entropy(network(inputs), actions)[0].detach().numpy()
            made = rollout.following[steps][:, slots] != NO_TRANSITION
            wanted = rollout.log_probs[steps][:, slots]
            np.testing.assert_allclose(log_probs[made], wanted[made], atol=1e-5)
