"""Untrained teams, for tests of what holds whatever the weights are."""

import torch

from bridgezone.algorithms.config import QLearningConfig
from bridgezone.models.blueprint import Blueprint
from bridgezone.models.config import ModelConfig
from bridgezone.models.features import FrozenFeatures
from bridgezone.models.team import Team


def untrained_blueprint(roles, zone, model=None, algorithm=None):
    algorithm = algorithm or QLearningConfig(name="dqn")
    model = model or ModelConfig(hidden=[16])
    return Blueprint(roles, zone, model, algorithm.network_class, algorithm.network_options())


def untrained_team(roles, zone, autoencoder=None, **settings):
    blueprint = untrained_blueprint(roles, zone, **settings)
    autoencoder = autoencoder if zone.shares_graph else None
    torch.manual_seed(0)
    networks = {role.name: blueprint.build(role, autoencoder) for role in roles}
    return Team(networks, FrozenFeatures(blueprint, autoencoder))


class NormalisingBody(torch.nn.Sequential):
    def __init__(self, inputs, widths):
        frozen, learned = (
            torch.nn.Linear(inputs, 8).requires_grad_(False),
            torch.nn.Linear(8, widths[-1]),
        )
        # A plain mean, since a moving one would start far from the data and give wild targets.
        super().__init__(
            torch.nn.BatchNorm1d(inputs, momentum=None), frozen, learned, torch.nn.ReLU()
        )
