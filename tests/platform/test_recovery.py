"""Runs that lose a process. Every process killed here was started by the test."""

import os
import random
import signal
import subprocess
from pathlib import Path

import numpy as np
import psutil
import pytest

import bridgezone
from benchmarks import kills
from bridgezone.algorithms.learner import ArrayLearner
from bridgezone.platform.training import SeedsFailed
from bridgezone.storage.checkpoints import read_tree
from bridgezone.storage.run_folder import Run
from tests.clusters import PATIENCE, PROGRAM, wait_for
from tests.mishaps import curves, logged_steps
from tests.toy_tasks import experiment, train_to_the_end

pytestmark = pytest.mark.xdist_group("runs")

SPREAD = {"steps": 1000, "rollout.envs": 10, "rollout.length": 10, "checkpoint_every": 400}
SPREAD |= {"evaluation.episodes": 2, "evaluation.progress_episodes": 1}


def assert_ends_like(run, unbroken):
    expected = train_to_the_end(unbroken).on_learner(ArrayLearner.network_arrays)
    np.testing.assert_equal(read_tree(run.seed(0).policy), expected)


def assert_one_curve(run, steps):
    assert logged_steps(run.seed(0)) == curves(run.seed(0).path)["schedule/lr"] == list(steps)


@pytest.mark.parametrize(("family", "seed"), [("ddqn", 0), ("ppo", 2), ("sac", 3)])
def test_kill_9_and_resume_end_in_the_unbroken_weights(build_algorithm, tmp_path, family, seed):
    kills.break_repeatedly(family, tmp_path, 1, random.Random(seed))
    saved, logged = kills.saved(tmp_path), kills.logged(tmp_path)[-1]
    assert 0 < saved < kills.STEPS and logged - saved <= kills.ROUND

    run = bridgezone.resume(tmp_path, quiet=True)

    preset, *overrides = kills.FAMILIES[family]
    assert_ends_like(run, build_algorithm(preset, overrides))
    assert_one_curve(run, range(kills.ROUND, kills.STEPS + 1, kills.ROUND))
    assert len(list(run.seed(0).checkpoints.folder.iterdir())) == 2


def test_a_seed_whose_runner_dies_ends_in_the_unbroken_weights(build_algorithm, tmp_path):
    settings = SPREAD | {"rollout.runners": 1}
    killing = settings | {"callbacks": ["tests.mishaps:KillsARunner"]}
    run = bridgezone.train("spread", overrides=killing, out=tmp_path, quiet=True)
    assert run.seeds[0]["retries"] == 1
    assert_one_curve(run, range(100, 1001, 100))
    assert_ends_like(run, build_algorithm("spread", settings))


def test_a_seed_that_loses_one_of_two_learners_finishes(local_ray, tmp_path):
    settings = SPREAD | {"resources.learners": 2, "callbacks": ["tests.mishaps:KillsALearner"]}
    run = bridgezone.train("spread", overrides=settings, out=tmp_path, quiet=True)
    assert (run.seeds[0]["status"], run.seeds[0]["retries"]) == ("done", 1)
    assert_one_curve(run, range(100, 1001, 100))


def test_a_seed_with_no_retry_left_fails(local_ray, tmp_path):
    settings = SPREAD | {"resources.retries": 0, "callbacks": ["tests.mishaps:KillsItself"]}
    with pytest.raises(SeedsFailed, match="no retry was left"):
        bridgezone.train("spread", overrides=settings, out=tmp_path, quiet=True)
    assert "died" in Run.open(tmp_path).seed(0).error.read_text()


def test_an_envs_error_in_a_remote_runner_is_shown_and_not_retried(local_ray, tmp_path):
    with pytest.raises(SeedsFailed, match="Seed 0 failed: The env gave right_1 a reward"):
        config = experiment("PaysNan", "ppo")
        bridgezone.train(config, overrides={"rollout.runners": 1}, out=tmp_path, quiet=True)
    assert "retries" not in Run.open(tmp_path).seeds[0]


def test_the_slurm_script_checkpoints_requeues_and_goes_on_within_its_cpus(local_ray, tmp_path):
    """Run by bash, with the variables and the signal that Slurm would give it."""
    scontrol = tmp_path / "scontrol"
    scontrol.write_text('#!/bin/sh\necho "$@" > asked\n')
    scontrol.chmod(0o755)
    slurm = {"SLURM_CPUS_ON_NODE": "1", "SLURM_JOB_ID": "7"}
    slurm["PATH"] = os.pathsep.join([str(tmp_path), str(Path(PROGRAM).parent), os.environ["PATH"]])
    settings = [f"{key}={value}" for key, value in SPREAD.items()]
    settings += ["steps=40000", "checkpoint_every=1e9"]
    script = Path(__file__).parents[2] / "deploy" / "slurm.sh"
    job = psutil.Popen(
        ["bash", script, "spread", *settings, "--seeds", "2", "--out", "run"],
        cwd=tmp_path,
        env=os.environ | slurm,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    run = Run(tmp_path / "run")
    try:
        wait_for(lambda: list(run.path.glob("seed_*/metrics.jsonl")), job)
        family = job.children(recursive=True)
        job.send_signal(signal.SIGUSR1)
        job.communicate(timeout=PATIENCE)
    finally:
        if job.poll() is None:
            kills.kill(job, alone=False)

    assert job.returncode == 130
    assert (tmp_path / "asked").read_text() == "requeue 7\n"
    _, left = psutil.wait_procs(family, timeout=30)
    assert not [member for member in left if member.status() != psutil.STATUS_ZOMBIE]
    waited, began = sorted(run.seeds, key=lambda seed: run.seeds[seed]["env_steps"])
    assert not run.seed(waited).path.exists()
    saved = run.seeds[began]["env_steps"]
    assert run.seed(began).checkpoints.steps() == [saved]
    assert saved >= logged_steps(run.seed(began))[-1]

    history = run.seed(began).metrics.read_text()
    bridgezone.train("spread", seeds=2, overrides=settings, out=run.path, resume=True, quiet=True)
    assert [entry["status"] for entry in run.seeds.values()] == ["done", "done"]
    assert run.seed(began).metrics.read_text().startswith(history)
