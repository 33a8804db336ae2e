"""What a seed reserves on given nodes. tests/platform/test_clusters.py has the real placement."""

import pytest
import torch

import bridgezone
from bridgezone.errors import InputError
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import make_plan
from bridgezone.platform.resources import needs_of

GPU_NODE, CPU_NODE = {"CPU": 8, "GPU": 2, "memory": 30e9}, {"CPU": 16, "memory": 10e9}


def needs(settings, nodes, seeds=1):
    experiment = load_experiment("speaker_listener", settings)
    return needs_of(experiment, make_plan(experiment).roles, nodes, seeds)


@pytest.mark.parametrize(
    ("settings", "nodes", "seeds", "share", "at_once"),
    [
        ([], [CPU_NODE], 8, 0, 16),
        ([], [GPU_NODE], 2, 1, 2),
        ([], [GPU_NODE], 5, 0.3333, 6),
        ([], [GPU_NODE], 8, 0.25, 8),
        ([], [GPU_NODE, CPU_NODE], 100, 0.25, 8),
        ([], [{"CPU": 64, "GPU": 1}], 100, 0.125, 8),
        (["rollout.runners=3"], [GPU_NODE], 8, 1, 2),
        (["resources.gpus=0"], [GPU_NODE, CPU_NODE], 100, 0, 24),
        (["resources.gpus=0.4"], [GPU_NODE], 8, 0.4, 4),
        (["resources.learners=2"], [GPU_NODE], 8, 1, 1),
        (["resources.learners=3"], [GPU_NODE], 8, 0, 2),
        (["algorithm.buffer=6e6"], [CPU_NODE], 8, 0, 2),
    ],
)
def test_seeds_are_spread_over_what_there_is(settings, nodes, seeds, share, at_once):
    found = needs(settings, nodes, seeds)
    assert (found.gpus, found.at_once(nodes)) == (share, at_once)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["rollout.runners=30", "resources.learners=2"], "33 CPUs (1 for itself + 30 for rollout"),
        (["resources.gpus=0.5"], "0.5 GPUs (1 to learn × 0.5 for resources.gpus), and it has 0."),
        (["algorithm.buffer=1e9"], "GB for its replay buffer"),
        (["resources.cpus=20"], "no nodes of it can hold"),
    ],
)
def test_a_shortfall_shows_the_sum(settings, message):
    assert message in needs(settings, [CPU_NODE] * 2).shortfall([CPU_NODE] * 2, "it")


@pytest.mark.xdist_group("runs")
@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_a_gpu_that_is_not_there_is_refused(local_ray, tmp_path):
    with pytest.raises(InputError, match=r"needs 1 GPUs .* this machine has 0"):
        bridgezone.train("spread", overrides=["resources.gpus=1"], out=tmp_path / "a" / "b")
    assert not list(tmp_path.iterdir())


@pytest.mark.xdist_group("runs")
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_seeds_learn_on_the_gpu_with_no_setting(local_ray, tmp_path):
    settings = ["steps=12800", "evaluation.episodes=2", "callbacks=[tests.mishaps:NeedsCuda]"]
    run = bridgezone.train("spread", seeds=2, overrides=settings, out=tmp_path, quiet=True)
    assert bridgezone.evaluate(run.path)["seeds"].keys() == {"0", "1"}
