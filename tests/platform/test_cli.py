"""The command line, as a user's shell runs it."""

import json
import os
import re
import signal
import subprocess
import sys

import psutil
import pytest

from bridgezone.envs.ids import known_ids
from bridgezone.platform.listing import described_presets
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import make_plan
from bridgezone.platform.training import default_folder
from bridgezone.storage.run_folder import Run
from tests.clusters import PROGRAM, wait_for

PRESETS, _ = described_presets()


def command(*arguments, cwd, **variables):
    return subprocess.run(
        [PROGRAM, *arguments], cwd=cwd, env=os.environ | variables, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train speaker_listner", "Did you mean speaker_listener?"),
        ("train speaker_listener algorithm.lrr=1", "Did you mean"),
        ("train speaker_listener steps=-5", "steps"),
        ("train speaker_listener zone.share=none zone.radius=1", "zone.radius"),
        ("train speaker_listener env.kwargs.continuous_actions=true", "ppo, mappo, ddpg, td3"),
        ("train speaker_listener algorithm.name=sac", "fit: dqn, ddqn, vdn, qmix, ppo, mappo."),
        ("train spread env.id=pettingzoo.mpe.simple_spread_v3", "mpe/simple_spread_v4"),
        ("train spread algorithm.name=scripted", "pilots only"),
        ("train spread model.hidden_by_role.agnt=[8]", "Did you mean agent?"),
        ("train spread rollout.envs=9999 rollout.runners=9999", "10000 CPUs (1 for itself + 9999"),
        ("train speaker_listener algorithm.buffer=1e12", "GB for its replay buffer"),
        ("train spread loggers.wandb.api_key=abc", "Set WANDB_API_KEY"),
        ("train spread loggers.wand.project=a", "wandb"),
        ("train spread warm_start=nowhere", "not a run folder"),
        ("train speaker_listener env.id=classic/tictactoe_v3", "would read what their opponents"),
        ("train speaker_listener env.id=pettingzoo.classic.rps_v2:env", "their opponents"),
        ("train speaker_listener algorithm.update_every=1e9", "nothing would be learned"),
        ("train speaker_listener algorithm.buffer=10 steps=500", "override algorithm.buffer=10"),
        ("train usv_auv env.kwargs.time_step=10 env.kwargs.auvs=3", "env.kwargs.time_step=10"),
        ("train usv_auv env.kwargs.max_cycles=200000", "evaluation.max_steps"),
        ("train usv_auv env.kwargs.dropout.schedule.auv_1=3000", "has no effect"),
        ("pretrain speaker_listener gae.epochs=1 gae.observations=16 gae.lr=1e9", "diverged"),
        ("train spread --seeds 0", "1 to 1,000 seeds"),
        ("train spread --seed 3 --seed 3", "given 2 times"),
        ("train spread --seed -1", "whole number"),
        ("train spread --seeds 2 --seed 1", "not both"),
        ("train usv_auv env.kwargs.auv.depth=-1", "depth"),
        ("train paper_speaker_listener gae.vectorizer.model=nobody/nothing", "nobody/nothing"),
        ("pretrain spread", "uses a GAE"),
        ("evaluate nowhere", "not a run folder"),
        ("network links.C.M1=1.5", "links.C.M1"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(tmp_path, arguments, message):
    result = command(*arguments.split(), cwd=tmp_path, HF_HUB_OFFLINE="1")
    assert result.returncode == 1
    assert result.stderr.startswith("Error: ")
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", ["--help", "list", "check spread", "train spread stepz=1"])
def test_light_commands_import_neither_torch_nor_ray(tmp_path, arguments):
    timings = command(*arguments.split(), cwd=tmp_path, PYTHONPROFILEIMPORTTIME="1").stderr
    imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "ray"}


def test_list_names_every_preset_and_algorithm(tmp_path):
    words = command("list", cwd=tmp_path).stdout.replace(",", " ").split()
    assert {*PRESETS, "dqn", "ddqn", "ppo", "ddpg", "td3", "sac", "scripted"} <= set(words)
    assert "bridgezone/usv_auv_v0" in words
    assert [word for word in words if re.fullmatch(r"\w+/\w+_v\d+", word)] == known_ids()


def test_what_check_prints_is_a_valid_experiment(tmp_path):
    printed = command("check", "speaker_listener", "steps=1e3", cwd=tmp_path).stdout
    assert "11 channels, 5 discrete actions" in printed
    (tmp_path / "again.yaml").write_text(printed)
    assert load_experiment(tmp_path / "again.yaml") == load_experiment(
        "speaker_listener", ["steps=1e3"]
    )


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_fits_its_env(name):
    plan = make_plan(load_experiment(name, ["env.id=mpe/simple_tag"] if name == "basic" else []))
    adapted = ("basic", "tictactoe", "pursuit", "speaker_listener_text", "speaker_listener_picture")
    assert plan.backend == ("pettingzoo" if name in adapted else "batched")


def test_pretrain_saves_an_autoencoder(tmp_path):
    settings = "gae.observations=300", "gae.epochs=1"
    result = command("pretrain", "speaker_listener", *settings, "--out", "gae", cwd=tmp_path)
    assert "mean absolute error" in result.stdout
    assert {path.suffix for path in (tmp_path / "gae").iterdir()} == {".json", ".safetensors"}


def test_train_then_evaluate_in_the_users_home(tmp_path):
    # Ray's own start sees another HOME, so the environment's is free to be a temporary one.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    settings = ["steps=6400", "evaluation.episodes=3", "evaluation.progress_episodes=1"]
    out = "~/runs/é b"
    trained = command("train", "spread", *settings, "--out", out, cwd="/", HOME=str(tmp_path))
    assert trained.returncode == 0, trained.stderr
    assert f"tensorboard --logdir '{tmp_path}/runs/é b'" in trained.stdout
    assert all(line.startswith("seed 0: ") for line in trained.stderr.splitlines())
    assert {path.name for path in tmp_path.iterdir()} == {"runs", "ray_bootstrap_config.yaml"}

    evaluated = command(
        "evaluate", "./runs/é b", "--json", cwd=tmp_path, PYTHONPROFILEIMPORTTIME="1"
    )
    summary = json.loads((tmp_path / "runs" / "é b" / "summary.json").read_text())
    assert json.loads(evaluated.stdout)["seeds"] == summary["seeds"]
    assert f"{summary['seeds']['0']['evaluation']['return']:.2f}" in trained.stdout
    assert "| ray\n" not in evaluated.stderr.replace("  ", "")


# As if Ray had been imported for the network, so that training moves to a child process.
THROUGH_A_CHILD = """
from bridgezone.platform import cli, ray_start
ray_start.can_start_here = lambda: False
cli.main()
"""


@pytest.mark.parametrize(
    ("program", "stop"),
    [
        ([PROGRAM], signal.SIGINT),
        ([PROGRAM], signal.SIGTERM),
        ([sys.executable, "-c", THROUGH_A_CHILD], signal.SIGTERM),
    ],
)
def test_a_stopped_run_says_how_to_go_on_and_leaves_no_process(tmp_path, program, stop):
    arguments = ["train", "bench_dqn", "steps=1e7", "checkpoint_every=1e7", "--out", "run"]
    process = subprocess.Popen(
        [*program, *arguments], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    )
    try:
        summary = tmp_path / "run" / "summary.json"
        wait_for(lambda: summary.exists() and "steps_per_second" in summary.read_text(), process)
        family = psutil.Process(process.pid).children(recursive=True)
        addresses = {
            connection.laddr.ip
            for member in [psutil.Process(process.pid), *family]
            for connection in member.net_connections("tcp")
            if connection.status == psutil.CONN_LISTEN
        }
        process.send_signal(stop)
        _, errors = process.communicate(timeout=120)
    finally:
        process.kill()

    assert addresses and addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
    assert process.returncode == 130
    assert f"bridgezone resume {tmp_path}/run" in errors
    assert "Traceback" not in errors
    run = Run.open(tmp_path / "run")
    assert run.seeds[0]["status"] == "interrupted"
    assert run.seed(0).checkpoints.steps() == [run.seeds[0]["env_steps"]]
    _, left = psutil.wait_procs(family, timeout=10)
    assert not [member for member in left if member.status() != psutil.STATUS_ZOMBIE]


def test_commands_that_start_together_get_their_own_folders():
    assert default_folder("spread") != default_folder("spread")
