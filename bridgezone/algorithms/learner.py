"""What the families' RLlib Learners share: optimisers, schedules, and state without pickles."""

from abc import abstractmethod
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from torch import Tensor

from bridgezone.algorithms import seeds
from bridgezone.algorithms.job import Job
from bridgezone.algorithms.rollout import Rollout
from bridgezone.errors import InputError
from bridgezone.models.rl_modules import team_of


def counted_mean(values: Tensor, counts: Tensor) -> Tensor:
    """The mean over the entries where `counts` is 1. Leading axes of `values` are summed."""
    return (values * counts).sum() / counts.sum().clamp_min(1)


class ArrayLearner(TorchLearner):
    """A whole round's updates in one call: `Learner.update` costs more than a small update does."""

    def build(self) -> None:
        config: Any = self.config
        self.job: Job = config.job
        self.settings: Any = self.job.algorithm
        # RLlib's seeding turns this on, and it doubles the cost of every new tensor.
        torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
        self.optimizers: dict[str, torch.optim.Adam] = {}
        super().build()
        self.team = team_of(self.module)
        self.networks: Any = self.team.networks
        self._measures: dict[str, list[Tensor]] = defaultdict(list)

    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        module: Any = self.module[module_id]
        for group, parameters in module.network.parameter_groups().items():
            optimizer = torch.optim.Adam(parameters, self.settings.lr, fused=True)
            self.optimizers[f"{module_id}/{group}"] = optimizer
            self.register_optimizer(
                module_id=module_id, optimizer_name=group, optimizer=optimizer, params=parameters
            )

    def learn(self, rollout: Rollout, round_index: int) -> dict[str, float]:
        """Learn from one round. Returns the mean of each measure over its updates and roles."""
        seed: Any = self.config.seed
        generator = seeds.stream(seed, seeds.Purpose.LEARNING, round_index)
        torch.manual_seed(int(generator.integers(2**63)))
        lr = self.settings.lr * (1 - (1 - self.settings.lr_end) * round_index / self.job.rounds)
        for optimizer in self.optimizers.values():
            optimizer.param_groups[0]["lr"] = lr

        self.run_updates(
            rollout._replace(rewards=self._shaped(rollout.rewards)), round_index, generator
        )

        measures = {name: torch.stack(x).mean().item() for name, x in self._measures.items()}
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

    def descend(self, loss: Tensor, role: str, group: str = "all") -> None:
        optimizer = self.optimizers[f"{role}/{group}"]
        parameters = optimizer.param_groups[0]["params"]
        for parameter in parameters:
            parameter.grad = None
        loss.backward(inputs=parameters)
        if self.settings.grad_clip is not None:
            torch.nn.utils.clip_grad_norm_(parameters, self.settings.grad_clip, foreach=True)
        optimizer.step()

    def measure(self, name: str, value: Tensor) -> None:
        self._measures[name].append(value.detach())

    def network_arrays(self) -> dict[str, dict[str, np.ndarray]]:
        return {role: arrays_of(network.state_dict()) for role, network in self.networks.items()}

    def get_arrays(self) -> dict[str, Any]:
        """All that learning needs to go on exactly, as nested dicts of arrays."""
        return {
            "networks": self.network_arrays(),
            "optimizers": {
                name: {str(i): arrays_of(x) for i, x in optimizer.state_dict()["state"].items()}
                for name, optimizer in self.optimizers.items()
            },
        }

    def set_arrays(self, arrays: dict[str, Any]) -> None:
        for role, network in self.networks.items():
            network.load_state_dict(tensors_of(arrays["networks"][role]))
        for name, saved in arrays.get("optimizers", {}).items():
            state = {int(i): tensors_of(moments) for i, moments in saved.items()}
            self.optimizers[name].load_state_dict(
                self.optimizers[name].state_dict() | {"state": state}
            )

    def _shaped(self, rewards: np.ndarray) -> np.ndarray:
        if self.settings.reward_transform == "sqrt":
            rewards = np.sign(rewards) * np.sqrt(np.abs(rewards))
        limit = self.settings.reward_clip
        return rewards if limit is None else rewards.clip(-limit, limit)


def arrays_of(tensors: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.numpy(force=True) for name, tensor in tensors.items()}


def tensors_of(arrays: dict[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
