"""RLlib's view of one role: its network, with the frozen autoencoder beside it."""

from typing import Any

import numpy as np
import torch
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.multi_rl_module import MultiRLModule, MultiRLModuleSpec
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule

from bridgezone.envs.bridging_zone import pack_view
from bridgezone.models.blueprint import Blueprint
from bridgezone.models.features import FrozenFeatures
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.inputs import Inputs
from bridgezone.models.team import Team


class ZoneRLModule(TorchRLModule):
    """`model_config` holds a `blueprint`, the `role`'s name, and the `autoencoder` or None.

    Our runners and learners hand `network` the frames that they have stored. Given `BridgingZone`'s
    bare observations, the module works the frames out itself.
    """

    def setup(self) -> None:
        config: Any = self.model_config
        self.blueprint: Blueprint = config["blueprint"]
        role = self.blueprint.roles[self.blueprint.role_names.index(config["role"])]
        self.network: Any = self.blueprint.build(role, config["autoencoder"])
        self.features = FrozenFeatures(self.blueprint, config["autoencoder"])

    def inputs(self, observations: dict[str, Any]) -> Inputs:
        """From stacked Dict observations. In each step, the observer is its role's first agent."""
        arrays = {
            key: value.numpy(force=True) if torch.is_tensor(value) else np.asarray(value)
            for key, value in observations.items()
        }
        view = pack_view(arrays, self.blueprint.roles, self.network.role.name)
        device = next(self.parameters()).device
        return Inputs(self.features(view), self.blueprint.role_names, device)

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        return {Columns.ACTION_DIST_INPUTS: self.network(self.inputs(batch[Columns.OBS]))[:, 0]}


def module_spec(blueprint: Blueprint, autoencoder: FrozenAutoencoder | None) -> MultiRLModuleSpec:
    """One module for each role, under the role's name."""
    return MultiRLModuleSpec(
        rl_module_specs={
            role.name: RLModuleSpec(
                module_class=ZoneRLModule,
                observation_space=role.observation_space,
                action_space=role.action_space,
                model_config={
                    "blueprint": blueprint,
                    "role": role.name,
                    "autoencoder": autoencoder,
                },
            )
            for role in blueprint.roles
        }
    )


def team_of(module: MultiRLModule) -> Team:
    members: list[Any] = [member.unwrapped() for member in module.values()]
    first = members[0]
    networks = {member.network.role.name: member.network for member in members}
    return Team({role: networks[role] for role in first.blueprint.role_names}, first.features)
