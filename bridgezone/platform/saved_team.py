"""A seed's final networks, from its run folder."""

from bridgezone.envs.protocol import Role
from bridgezone.errors import InputError
from bridgezone.models.features import FrozenFeatures
from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.isolation import isolated_torch
from bridgezone.models.team import Team
from bridgezone.models.weights import load_weights
from bridgezone.platform.config import Experiment
from bridgezone.platform.plan import blueprint_of
from bridgezone.platform.run_description import state_size_in
from bridgezone.storage.checkpoints import read_tree
from bridgezone.storage.run_folder import Run


def load_team(run: Run, experiment: Experiment, roles: tuple[Role, ...], seed: int) -> Team:
    graph = experiment.zone.shares_graph
    autoencoder = FrozenAutoencoder.load(run.autoencoder, experiment.gae) if graph else None
    blueprint, path = blueprint_of(experiment, roles, state_size_in(run)), run.seed(seed).policy
    weights = read_tree(path)
    with isolated_torch():
        networks = {role.name: blueprint.build(role, autoencoder).eval() for role in roles}
    try:
        load_weights(networks, weights)
    except InputError as error:
        raise InputError(f"{path} does not fit {run.config}. {error}") from None
    return Team(networks, FrozenFeatures(blueprint, autoencoder))
