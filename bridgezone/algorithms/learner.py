"""What the families' RLlib Learners share: optimisers, schedules, and state without pickles."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from typing import Any

import numpy as np
import torch
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from torch import Tensor, distributed

from bridgezone.algorithms import seeds
from bridgezone.algorithms.job import Job
from bridgezone.algorithms.optimizer import FlatAdam, flat_gradient
from bridgezone.algorithms.rollout import Rollout
from bridgezone.errors import InputError
from bridgezone.models.rl_modules import team_of
from bridgezone.models.standardiser import Standardiser
from bridgezone.models.weights import arrays_of, load_weights, tensors_of


class ArrayLearner(TorchLearner):
    """A whole round's updates in one call: `Learner.update` costs more than a small update does."""

    def build(self) -> None:
        config: Any = self.config
        self.job: Job = config.job
        self.settings: Any = self.job.algorithm
        # RLlib's seeding turns this on, and it doubles the cost of every new tensor.
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        self.optimizers: dict[str, FlatAdam] = {}
        super().build()
        self.learners: int = config.num_learners
        self.team = team_of(self.module)
        self.networks: Any = self.team.networks
        self._measures: dict[tuple[str, ...], list[Tensor]] = defaultdict(list)
        modules = [module for network in self.networks.values() for module in network.modules()]
        self.standardisers = [module for module in modules if isinstance(module, Standardiser)]

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        module: Any = self.module[module_id]
        for group, parameters in module.network.parameter_groups().items():
            optimizer = FlatAdam(parameters, self.settings.lr)
            self.optimizers[f"{module_id}/{group}"] = optimizer
            self.register_optimizer(
                module_id=module_id, optimizer_name=group, optimizer=optimizer, params=parameters
            )

    def learn(self, rollout: Rollout, round_index: int) -> dict[str, float]:
        """Learn from one round. Returns the mean of each measure over its updates and roles.

        Several learners each get the whole round and draw the same minibatches. Each works out the
        gradient of its share, so together they make the update that one would.
        """
        seed: Any = self.config.seed
        generator = seeds.stream(seed, seeds.Purpose.LEARNING, round_index)
        # Learners draw noise alike, for the whole minibatch, unless dropout needs them not to.
        own = (
            distributed.get_rank() if self.learners > 1 and self.job.blueprint.model.dropout else 0
        )
        # `torch.manual_seed` also seeds every other kind of device, which is slow.
        device: Any = self.device
        seed_torch = (
            torch.default_generator.manual_seed if device.type == "cpu" else torch.manual_seed
        )
        seed_torch(int(generator.integers(2**63)) + own)
        lr = self.settings.lr * (1 - (1 - self.settings.lr_end) * round_index / self.job.rounds)
        for optimizer in self.optimizers.values():
            optimizer.param_groups[0]["lr"] = lr

        # After the updates, so that PPO's ratios start at 1. A new policy is near uniform anyway.
        if round_index == 0:
            self._standardise(rollout)
        self.run_updates(
            rollout._replace(rewards=self._shaped(rollout.rewards)), round_index, generator
        )
        if round_index > 0:
            self._standardise(rollout)

        measures: dict[str, float] = {}
        for names, values in self._measures.items():
            mean = torch.stack(values).mean(0)
            if self.learners > 1:
                distributed.all_reduce(mean)
            measures.update(zip(names, mean.flatten().tolist(), strict=True))
        self._measures.clear()
        if not np.isfinite(list(measures.values())).all():
            raise InputError(
                f"Learning diverged by step {(round_index + 1) * self.job.rollout.steps:,}: a loss "
                "is not finite. Lower algorithm.lr, or scale the env's rewards and observations."
            )
        return measures | {"schedule/lr": lr}

    @abstractmethod
    def run_updates(
        self, rollout: Rollout, round_index: int, generator: np.random.Generator
    ) -> None:
        """Call `descend` for each update, and `measure` for what should be logged."""

    def compute_loss_for_module(self, **kwargs: Any) -> Tensor:
        raise TypeError("This learner takes whole rollouts. Call learn(), not update().")

    def descend(self, loss: Tensor | Iterable[Tensor], *roles: str, group: str = "all") -> None:
        """A loss that comes in pieces is their sum. Each is freed before the next is made."""
        optimizers = [self.optimizers[f"{role}/{group}"] for role in roles]
        parameters = [parameter for optimizer in optimizers for parameter in optimizer.parameters]
        losses = [loss] if isinstance(loss, Tensor) else loss
        gradient = reduce(Tensor.add_, (flat_gradient(each, parameters) for each in losses))
        if self.learners > 1:
            # The DDP wrapper would do this only once for each forward pass through it.
            distributed.all_reduce(gradient)
        norm = torch.linalg.vector_norm(gradient)
        pieces = (
            gradient.split([len(each.flat) for each in optimizers]) if roles[1:] else [gradient]
        )
        for optimizer, piece in zip(optimizers, pieces, strict=True):
            optimizer.descend(piece, self.settings.grad_clip, norm)

    def measure(self, value: Tensor, *names: str) -> None:
        """`value` has this learner's part of each, as `Counted.mean` gives."""
        self._measures[names].append(value.detach())

    def warm_start(self, arrays: dict[str, dict[str, np.ndarray]]) -> None:
        """Take another run's networks. The optimisers and schedules start afresh."""
        load_weights(self.networks, arrays)

    def network_arrays(self) -> dict[str, dict[str, np.ndarray]]:
        return {role: arrays_of(network.state_dict()) for role, network in self.networks.items()}

    def get_arrays(self) -> dict[str, Any]:
        """All that learning needs to go on exactly, as nested dicts of arrays."""
        return {
            "networks": self.network_arrays(),
            "optimizers": {name: arrays_of(each.moments) for name, each in self.optimizers.items()},
        }

    def set_arrays(self, arrays: dict[str, Any]) -> None:
        for role, network in self.networks.items():
            network.load_state_dict(tensors_of(arrays["networks"][role]))
        for name, optimizer in self.optimizers.items():
            for key, moment in tensors_of(arrays["optimizers"][name]).items():
                optimizer.moments[key].copy_(moment)

    def _standardise(self, rollout: Rollout) -> None:
        inputs = self.team.inputs(rollout.frames)
        for standardiser in self.standardisers:
            standardiser.update(inputs)

    def _shaped(self, rewards: np.ndarray) -> np.ndarray:
        if self.settings.reward_transform == "sqrt":
            rewards = np.sign(rewards) * np.sqrt(np.abs(rewards))
        limit = self.settings.reward_clip
        return rewards if limit is None else rewards.clip(-limit, limit)
