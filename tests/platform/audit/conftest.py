"""Runs with untrained policies, made without Ray: what is tested holds whatever the weights are."""

import json

import pytest
import torch

from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import blueprint_of
from bridgezone.platform.runs import prepare_run
from bridgezone.storage.checkpoints import write_tree
from bridgezone.storage.run_folder import Run

SMALL_AUTOENCODER = {"gae.observations": 300, "gae.epochs": 1}


@pytest.fixture(scope="session")
def untrained(tmp_path_factory):
    """`untrained(experiment, overrides)` is a run with seeds 0 and 1. Do not edit it."""
    made = {}

    def make(source, overrides):
        if load_experiment(source, overrides).sharing.shares_graph:
            overrides = SMALL_AUTOENCODER | overrides
        new = prepare_run(load_experiment(source, overrides), quiet=True)
        run, plan = new.write(Run.at(tmp_path_factory.mktemp("run")), [0, 1]), new.plan
        for seed in (0, 1) if plan.experiment.algorithm.name != "scripted" else ():
            torch.manual_seed(seed)
            blueprint = blueprint_of(plan.experiment, plan.roles, plan.state_size)
            networks = {role.name: blueprint.build(role, new.autoencoder) for role in plan.roles}
            weights = {
                role: {name: tensor.numpy() for name, tensor in network.state_dict().items()}
                for role, network in networks.items()
            }
            write_tree(run.seed(seed).policy, weights)
        run.record({seed: {"status": "done", "env_steps": 0} for seed in (0, 1)})
        return run.path

    def cached(source, overrides=None):
        key = json.dumps([source, overrides])
        if key not in made:
            made[key] = make(source, overrides or {})
        return made[key]

    return cached


@pytest.fixture
def muted(untrained):
    return untrained("speaker_listener_muted")


@pytest.fixture
def mission(untrained):
    return untrained("usv_auv_bridged", {"env.kwargs.max_cycles": 30})
