"""What a seed is expected to need, against what it takes, and input that is too large."""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from types import SimpleNamespace

import psutil
import pytest

import bridgezone
from benchmarks.wide_jobs import SWARM, Trainer
from benchmarks.wide_training import with_peak
from bridgezone.errors import InputError
from bridgezone.platform import pretraining, ray_start, resources
from bridgezone.platform.footprint import Footprint
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import make_plan

GRAPH, DQN = {"zone.share": "graph"}, {"algorithm.name": "dqn"}
CROWD = {"env.kwargs.agents": 64, "env.kwargs.channels": 32}


def footprint_of(trainer):
    return Footprint(trainer.plan.experiment, trainer.plan.roles, trainer.plan.state_size)


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm.name": "mappo", "algorithm.gru": 8},
        {"zone.share": "raw", "env.kwargs.agents": 11, "env.kwargs.sees": "image"},
        GRAPH | {"env.kwargs.channels": 50, "env.kwargs.roles": 2, "gae.latent": 5},
        GRAPH | {"env.kwargs.sees": "text", "env.kwargs.channels": 3},
    ],
)
def test_a_frame_has_the_expected_size(settings):
    trainer = Trainer(settings)
    trainer.sample()
    frames = trainer.rollout.frames
    sizes = [array[0].nbytes for key, array in frames.items() if not key.startswith("summaries")]
    assert footprint_of(trainer).frame == sum(sizes)


def expected_over_taken(settings):
    trainer = Trainer(CROWD | DQN | settings)
    trainer.sample()
    trainer.learn()  # Compiles.
    (megabytes,) = with_peak(lambda _: trainer.learn() or [], {})
    return footprint_of(trainer).update / 1e6 / megabytes


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's peak memory")
def test_an_update_takes_somewhat_more_than_expected(monkeypatch):
    # In a new process that gives freed arrays back at once, so that no hole in the heap counts.
    monkeypatch.setenv("MALLOC_MMAP_THRESHOLD_", str(2**17))
    cases = [
        {"algorithm.batch_size": 2048},
        {"zone.share": "raw", "zone.max_size": 64, "algorithm.batch_size": 64},
        GRAPH | {"algorithm.batch_size": 64},
    ]
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        ratios = list(pool.map(expected_over_taken, cases))
    assert all(0.4 < ratio < 1 for ratio in ratios), ratios


@pytest.fixture
def small_machine(monkeypatch):
    """8 GB, on which nothing slow may start."""

    def fail(*args, **kwargs):
        pytest.fail("The refusal came late.")

    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=8e9))
    monkeypatch.setattr(resources, "has_cluster", lambda: False)
    monkeypatch.setattr(ray_start, "_start_local", fail)
    monkeypatch.setattr(pretraining, "make_env", fail)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (GRAPH | CROWD | DQN, r"needs [\d.]+ GB for its replay buffer .* Lower algorithm.buffer"),
        (GRAPH | CROWD | {"rollout.envs": 4096}, r"GB for a round .* or rollout.length\.$"),
        (
            CROWD
            | {
                "zone.share": "raw",
                "zone.max_size": 64,
                "rollout.envs": 16_384,
                "rollout.length": 1,
            },
            r"needs [\d.]+ GB for acting .* Lower rollout.envs\.$",
        ),
        (
            GRAPH | DQN | {"algorithm.batch_size": 500_000},
            r"needs [\d.]+ GB for an update.* Lower algorithm.batch_size",
        ),
        ({"model.hidden": [8192] * 8}, "GB for its networks.* Lower model.hidden"),
        (
            {
                "env.id": "bridgezone/usv_auv_v0",
                "env.kwargs.nodes.count": 10_000,
                "rollout.envs": 65_536,
                "rollout.length": 1,
            },
            r"needs [\d.]+ GB for its envs.* Lower rollout.envs",
        ),
        (
            GRAPH | CROWD | {"env.kwargs.agents": 1024},
            "32,768 nodes, and an env has at most 32,767. Set gae.max_nodes to 31",
        ),
        ({"zone.share": "raw", "env.kwargs.agents": 32_768}, "at most 32,767 agents"),
    ],
)
def test_what_is_too_large_is_refused_at_once(small_machine, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        bridgezone.train("basic", overrides=SWARM | settings, out=tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_a_seed_that_fits_this_machine_reserves_no_more_than_ray_has(monkeypatch):
    experiment = load_experiment("speaker_listener", {"algorithm.buffer": 10**7})
    roles, nodes = make_plan(experiment).roles, [{"CPU": 2, "memory": 5.5e9}]
    for here, fitting in ((True, 1), (False, 0)):
        monkeypatch.setattr(resources, "started_here", lambda here=here: here)
        assert resources.needs_of(experiment, roles, nodes).at_once(nodes) == fitting


def test_a_seed_may_use_what_a_clusters_node_keeps_for_its_store():
    experiment = load_experiment("speaker_listener", {"algorithm.buffer": 10**7})
    nodes = [{"CPU": 2, "memory": 5.5e9, "object_store_memory": 3e9}]
    needs = resources.needs_of(experiment, make_plan(experiment).roles, nodes)
    assert needs.memory <= 5.5e9 < sum(needs.uses.values())
    assert needs.at_once(nodes) == 1


def test_an_update_on_a_gpu_takes_none_of_the_nodes_memory():
    experiment = load_experiment("paper_speaker_listener", {"algorithm.batch_size": 50_000})
    roles, node = make_plan(experiment).roles, {"CPU": 2, "memory": 30e9}
    assert resources.needs_of(experiment, roles, [node]).memory >= 3e9
    assert resources.needs_of(experiment, roles, [node | {"GPU": 1}]).memory == 0
