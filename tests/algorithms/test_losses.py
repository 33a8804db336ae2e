"""Our losses beside RLlib's own, on one batch and the same network outputs."""

from collections import defaultdict
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch
from ray.rllib.algorithms.dqn.torch.dqn_torch_learner import DQNTorchLearner
from ray.rllib.algorithms.ppo.torch.ppo_torch_learner import PPOTorchLearner
from ray.rllib.algorithms.sac.torch.sac_torch_learner import SACTorchLearner
from ray.rllib.core.distribution.torch.torch_distribution import (
    TorchCategorical,
    TorchDiagGaussian,
)
from torch.distributions import Normal, TanhTransform, TransformedDistribution

from bridgezone.algorithms.minibatch import Counted
from bridgezone.algorithms.ppo_objective import Objective, Targets
from bridgezone.models.features import take
from tests.toy_tasks import experiment, train_to_the_end

pytestmark = pytest.mark.xdist_group("algorithms")

ROLE = "right"


def learner_and_batch(build_algorithm, name):
    config = experiment("NameYourOwn", name, steps=600, ending="terminated")
    learner = train_to_the_end(build_algorithm(config)).on_learner(lambda learner: learner)
    batch = learner.draw(64, np.random.default_rng(0))
    # Large enough to reach the straight part of the Huber loss.
    batch.rewards[ROLE].mul_(3)
    terminated = batch.discounts[ROLE].flatten() == 0
    assert 0 < terminated.sum() < len(terminated)
    columns = {
        "actions": batch.actions[ROLE].flatten(0, 1),
        "rewards": batch.rewards[ROLE].flatten(),
        "terminateds": terminated,
        "weights": torch.ones(len(terminated)),
        "n_step": torch.ones(len(terminated)),
    }
    return learner, batch, columns


def test_sac(build_algorithm):
    learner, batch, columns = learner_and_batch(build_algorithm, "sac")
    network, target = learner.networks[ROLE], learner.targets[ROLE]
    now, following = batch.now.observations(ROLE), batch.following.observations(ROLE)

    torch.manual_seed(0)
    wanted = learner.target_values(batch)[ROLE]
    critic_loss = learner.critic_loss(batch, ROLE, now, wanted)
    actor_loss = learner.actor_loss(batch, ROLE, now, now)

    def draw(observations):
        mean, log_spread = network.gaussian(network.actor(observations))
        squashed = TransformedDistribution(
            Normal(mean, log_spread.exp()), TanhTransform(cache_size=1)
        )
        actions = squashed.rsample()
        return actions, squashed.log_prob(actions).sum(-1).flatten()

    torch.manual_seed(0)
    torch.randn(64, 1, 1)  # The other role's next actions.
    next_actions, next_log_probs = draw(following)
    actions, log_probs = draw(now)
    taken = network.action_values(now, batch.actions[ROLE]).flatten(1)
    outputs = {
        "qf_preds": taken[0],
        "qf_twin_preds": taken[1],
        "q_curr": network.action_values(now, actions).amin(0).flatten(),
        "q_target_next": target.action_values(following, next_actions).amin(0).flatten(),
        "logp_resampled": log_probs,
        "logp_next_resampled": next_log_probs,
    }
    stock = SimpleNamespace(
        curr_log_alpha={ROLE: network.log_temperature[None]},
        target_entropy={ROLE: torch.tensor(-1.0)},
        metrics=MagicMock(),
        _temp_losses={},
    )
    config = SimpleNamespace(gamma=0.5, twin_q=True)
    theirs = SACTorchLearner._compute_loss_for_module_continuous(
        stock, module_id=ROLE, config=config, batch=columns, fwd_out=outputs
    )
    parts = {key[1]: loss for key, loss in stock._temp_losses.items()}

    torch.testing.assert_close(critic_loss + actor_loss, theirs)
    for group, ours, stock_loss in [
        ("critic", critic_loss, parts["qf_loss"] + parts["qf_twin_loss"]),
        ("actor", actor_loss, parts["policy_loss"] + parts["alpha_loss"]),
    ]:
        parameters = network.parameter_groups()[group]
        torch.testing.assert_close(
            torch.autograd.grad(ours, parameters), torch.autograd.grad(stock_loss, parameters)
        )


@pytest.mark.parametrize("name", ["dqn", "ddqn"])
def test_q_learning(build_algorithm, name):
    learner, batch, columns = learner_and_batch(build_algorithm, name)
    network, target = learner.networks[ROLE], learner.targets[ROLE]
    target.head.output.bias.data += torch.tensor([0.5, 0.0, -0.5])  # So that the two disagree.
    outputs = {
        "qf_preds": network(batch.now).flatten(0, 1),
        "qf_next_preds": network(batch.following).flatten(0, 1),
        "qf_target_next_preds": target(batch.following).flatten(0, 1),
    }
    config = SimpleNamespace(
        gamma=0.5, double_q=name == "ddqn", num_atoms=1, td_error_loss_fn="huber"
    )
    theirs = DQNTorchLearner.compute_loss_for_module(
        MagicMock(config=config), module_id=ROLE, config=config, batch=columns, fwd_out=outputs
    )
    torch.testing.assert_close(learner.loss(batch, ROLE), theirs)


@pytest.mark.parametrize("continuous", [False, True])
def test_ppo(build_algorithm, continuous):
    algorithm = build_algorithm(experiment("NameYourOwn", "ppo", steps=400, continuous=continuous))
    rollout = algorithm.env_runner.sample().rollout
    # Training now makes the rollout stale, so that some ratios are clipped.
    learner = train_to_the_end(algorithm).on_learner(lambda learner: learner)
    network, targets = learner.networks[ROLE], learner.targets(rollout, 0)[ROLE]
    inputs = learner.team.inputs(take(rollout.frames, rollout.origin))
    flat = Targets(*(column.flatten(0, 1) for column in targets))
    distribution = network(inputs).flatten(0, 1)
    ratios = (network.log_prob_and_entropy(distribution, flat.actions)[0] - flat.log_probs).exp()
    assert ((ratios - 1).abs() > 0.2).any()

    module = MagicMock()
    family = TorchDiagGaussian if continuous else TorchCategorical
    module.get_train_action_dist_cls.return_value = family
    module.get_exploration_action_dist_cls.return_value = family
    module.compute_values.return_value = network.scaled_values(
        network.encoder(inputs), inputs
    ).flatten()
    stock = MagicMock(
        module={ROLE: MagicMock(unwrapped=lambda: module)},
        entropy_coeff_schedulers_per_module=defaultdict(
            lambda: SimpleNamespace(get_current_value=lambda: 0.01)
        ),
    )
    config = SimpleNamespace(
        clip_param=0.2, use_kl_loss=False, use_critic=True, vf_clip_param=1e9, vf_loss_coeff=0.5
    )
    columns = {
        "actions": flat.actions,
        "action_logp": flat.log_probs,
        "action_dist_inputs": distribution,
        "advantages": flat.advantages,
        "value_targets": flat.returns,
    }
    theirs = PPOTorchLearner.compute_loss_for_module(
        stock,
        module_id=ROLE,
        config=config,
        batch=columns,
        fwd_out={"action_dist_inputs": distribution},
    )
    everything = Counted(torch.ones_like(targets.returns), len(flat.returns))
    ours = learner.loss(ROLE, inputs, targets, everything)
    torch.testing.assert_close(ours, theirs)
    slopes = (torch.autograd.grad(3 * loss, list(network.parameters())) for loss in (ours, theirs))
    torch.testing.assert_close(*slopes)


def test_ppos_own_gradient_matches_finite_differences_in_torch_and_numpy():
    torch.manual_seed(0)
    mask = (torch.rand(9, 2) < 0.7).double()
    given = [(0.3 * torch.randn(9, 2, dtype=torch.float64)).requires_grad_() for _ in range(3)]
    columns = 0.3 * torch.randn(3, 9, 2, dtype=torch.float64)
    settings = SimpleNamespace(clip=0.2, value_weight=0.5, entropy=0.1)

    def loss(*tensors, kind=torch.float64):
        targets, counts = Targets(None, *columns.to(kind)), Counted(mask.to(kind), 25.0)
        return Objective.apply(*(x.to(kind) for x in tensors), targets, counts, settings)[0]

    assert torch.autograd.gradcheck(loss, given)
    slopes = (
        torch.autograd.grad(loss(*given, kind=x), given) for x in (torch.float32, torch.float64)
    )
    torch.testing.assert_close(*slopes, atol=1e-7, rtol=1e-5)
