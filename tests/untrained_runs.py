"""Runs with untrained policies, made without Ray: what is tested holds whatever the weights are."""

import torch

from bridgezone.models.frozen import FrozenAutoencoder
from bridgezone.models.weights import arrays_of
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import blueprint_of
from bridgezone.platform.runs import prepare_run
from bridgezone.storage.checkpoints import write_tree
from bridgezone.storage.run_folder import Run

SMALL_AUTOENCODER = {"gae.observations": 300, "gae.epochs": 1}


def untrained_run(path, source, overrides, seeds=(0, 1)):
    if load_experiment(source, overrides).sharing.shares_graph:
        overrides = SMALL_AUTOENCODER | overrides
    new = prepare_run(load_experiment(source, overrides), quiet=True)
    run, plan = new.write(Run.at(path), list(seeds)), new.plan
    graph = plan.experiment.sharing.shares_graph
    autoencoder = FrozenAutoencoder.load(run.autoencoder, plan.experiment.gae) if graph else None
    for seed in seeds if plan.experiment.algorithm.name != "scripted" else ():
        torch.manual_seed(seed)
        blueprint = blueprint_of(plan.experiment, plan.roles, plan.state_size)
        networks = {role.name: blueprint.build(role, autoencoder) for role in plan.roles}
        weights = {role: arrays_of(network.state_dict()) for role, network in networks.items()}
        write_tree(run.seed(seed).policy, weights)
    run.record({seed: {"status": "done", "env_steps": 0} for seed in seeds})
    return run.path
