"""Thin heads that let RLlib's own PPO and DQN train our networks."""

from typing import Any

import numpy as np
import torch
from ray.rllib.algorithms.dqn.dqn_learner import QF_NEXT_PREDS, QF_PREDS, QF_TARGET_NEXT_PREDS
from ray.rllib.core.columns import Columns
from ray.rllib.core.learner.utils import make_target_network
from ray.rllib.core.models.catalog import Catalog
from ray.rllib.core.rl_module.apis import (
    InferenceOnlyAPI,
    QNetAPI,
    TargetNetworkAPI,
    ValueFunctionAPI,
)
from ray.rllib.utils.schedules.scheduler import Scheduler
from torch import Tensor

from bridgezone.errors import InputError
from bridgezone.models.inputs import Inputs
from bridgezone.models.rl_modules import ZoneRLModule
from bridgezone.models.standardiser import Standardiser

Batch = dict[str, Any]


class ActionsCatalog(Catalog):
    """Picks the action distribution. RLlib's catalogs also want an encoder, and fail on a Dict."""

    def _determine_components_hook(self) -> None:
        pass

    def get_action_dist_cls(self, framework: str) -> Any:
        return self._get_dist_cls_from_action_space(self.action_space, framework=framework)


class _StockModule(ZoneRLModule):
    def training_inputs(self, batch: Batch) -> Inputs:
        """Also updates `model.standardise`'s statistics, which no stock learner knows of."""
        inputs = self.inputs(batch[Columns.OBS])
        for part in self.network.modules():
            if isinstance(part, Standardiser):
                part.update(inputs)
        return inputs


class PPOModule(_StockModule, ValueFunctionAPI):
    def _forward_train(self, batch: Batch, **kwargs: Any) -> Batch:
        inputs = self.training_inputs(batch)
        features = self.network.features(inputs)
        return {
            Columns.ACTION_DIST_INPUTS: self.network.distribution(features, inputs)[:, 0],
            Columns.EMBEDDINGS: features[:, 0],
        }

    def compute_values(self, batch: Batch, embeddings: Any = None) -> Tensor:
        # Only the loss passes embeddings. The advantages must see no dropout.
        self.network.train(embeddings is not None)
        if embeddings is None:
            embeddings = self.network.features(self.inputs(batch[Columns.OBS]))[:, 0]
        return self.network.values(embeddings, None)


class DQNModule(_StockModule, QNetAPI, TargetNetworkAPI, InferenceOnlyAPI):
    def setup(self) -> None:
        config: Any = self.model_config
        if config["dueling"] or config["num_atoms"] > 1:
            raise InputError(
                "bridgezone's Q-network has one plain head. Set dueling=False and num_atoms=1."
            )
        super().setup()
        self.double_q = config["double_q"]
        self.epsilon = Scheduler(config["epsilon"], framework="torch")

    def _forward(self, batch: Batch, **kwargs: Any) -> Batch:
        return {Columns.ACTIONS: self.compute_q_values(batch)[QF_PREDS].argmax(-1)}

    @torch.no_grad()
    def _forward_exploration(self, batch: Batch, t: int = 0, **kwargs: Any) -> Batch:
        self.epsilon.update(t)
        # From torch's stream, which RLlib seeds.
        generator = np.random.default_rng(int(torch.randint(2**62, ())))
        inputs = self.inputs(batch[Columns.OBS])
        choice = self.network.explore(inputs, float(self.epsilon.get_current_value()), generator)
        return {Columns.ACTIONS: inputs.tensor(choice.actions[:, 0])}

    def _forward_train(self, batch: Batch, **kwargs: Any) -> Batch:
        outputs = {QF_PREDS: self.network(self.training_inputs(batch))[:, 0]}
        following = self.inputs(batch[Columns.NEXT_OBS])
        with torch.no_grad():
            outputs[QF_TARGET_NEXT_PREDS] = self.target(following)[:, 0]
            if self.double_q:
                outputs[QF_NEXT_PREDS] = self.network(following)[:, 0]
        return outputs

    def compute_q_values(self, batch: Batch) -> Batch:
        return {QF_PREDS: self.network(self.inputs(batch[Columns.OBS]))[:, 0]}

    def make_target_networks(self) -> None:
        self.target: Any = make_target_network(self.network)

    def get_target_network_pairs(self) -> list[tuple[Any, Any]]:
        return [(self.network, self.target)]

    @torch.no_grad()
    def forward_target(self, batch: Batch) -> Batch:
        return {QF_PREDS: self.target(self.inputs(batch[Columns.OBS]))[:, 0]}

    def get_non_inference_attributes(self) -> list[str]:
        return ["target"]
