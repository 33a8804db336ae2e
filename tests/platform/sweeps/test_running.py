"""Whole sweeps through Tune."""

import json
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import bridgezone
from bridgezone.errors import InputError
from bridgezone.models import pretraining
from bridgezone.platform.sweeps import running
from bridgezone.storage.run_folder import Run
from bridgezone.storage.sweep_folder import Sweep
from tests.toy_tasks import experiment

pytestmark = pytest.mark.xdist_group("runs")

PROGRAM = str(Path(sys.executable).with_name("bridgezone"))
# Each trial process costs seconds to start.
ONE_AT_A_TIME = {"resources.cpus": 4}


def test_4_configs_by_3_seeds_are_ranked_and_a_crashed_seed_is_not_averaged_away(
    local_ray, tmp_path, monkeypatch
):
    trained = []
    train = pretraining.train
    monkeypatch.setattr(pretraining, "train", lambda *given: trained.append(1) or train(*given))
    monkeypatch.setenv("BRIDGEZONE_CACHE", "/dev/null")
    config = experiment("NameYourOwn", "ppo", "graph", steps=1_200) | ONE_AT_A_TIME
    config["gae"]["epochs"] = 1
    arms = {
        "idle": {"algorithm.lr": 1e-9},
        "crashes": {"env.id": "tests.toy_tasks:BreaksForSeedOne", "zone.share": "none"},
        "ppo": {},
        "dqn": {"algorithm.name": "dqn", "zone.share": "none"},
    }
    with pytest.raises(running.SweepFailed, match=r"crashes, seed 1, failed: .*toy broke") as stop:
        running.sweep(config | {"sweep": {"arms": arms, "confirm": 1}}, out=tmp_path, quiet=True)
    sweep = stop.value.sweep
    *ranked, crashed, confirmed = sweep.ranking
    assert (crashed["name"], crashed["status"], crashed["mean"]) == ("crashes", "failed", None)
    assert list(crashed["seeds"]) == ["0", "2"]
    for entry in ranked:
        seeds = Run.open(tmp_path / entry["name"]).seeds
        returns = [seeds[seed]["evaluation"]["return"] for seed in range(3)]
        assert entry["mean"] == pytest.approx(statistics.fmean(returns))
        assert entry["spread"] == pytest.approx(statistics.stdev(returns))
    assert ranked[0]["mean"] >= ranked[1]["mean"] > ranked[2]["mean"]
    assert ranked[2]["name"] == "idle"
    assert (confirmed["name"], list(confirmed["seeds"])) == (
        f"{ranked[0]['name']}-confirm",
        ["1000"],
    )
    assert list(sweep.named_runs()) == list(arms)
    assert trained == [1], "even with no cache, the arms share one autoencoder"


def test_reward_weights_are_ranked_by_the_data_rate_beside_the_pilot(local_ray, tmp_path):
    overrides = ONE_AT_A_TIME | {
        "steps": 1_000,
        "env.kwargs.max_cycles": 60,
        "evaluation.episodes": 8,
        "sweep.trials": 2,
        "sweep.asha": None,
        "sweep.confirm": 0,
        "sweep.arms": {"sac": {}, "pilot": {"algorithm.name": "scripted"}},
    }
    sweep = running.sweep(
        "usv_auv_reward_search", seeds=1, overrides=overrides, out=tmp_path, quiet=True
    )
    rates = [sweep.run(e["name"]).seeds[0]["evaluation"]["sdr"] for e in sweep.ranking]
    assert [entry["mean"] for entry in sweep.ranking] == rates == sorted(rates, reverse=True)
    assert list(sweep.winners) == ["pilot", "sac"]


MY_ENV = """
from pathlib import Path

from tests.toy_tasks import Recall


class Bonus(Recall):
    def __init__(self, copies):
        super().__init__(copies)
        self.bonus = float(Path("maps/a.txt").read_text())

    def pay(self, chosen):
        return self.bonus + super().pay(chosen)
"""
SEARCH = """
steps: 1600
env: {id: "my_env.py:Bonus"}
zone: {share: none}
model: {hidden: [16]}
rollout: {envs: 20, length: 10}
evaluation: {episodes: 40, progress_episodes: 40}
resources: {cpus: 2}
sweep:
  seeds: 2
  confirm: 1
  trials: 5
  random_trials: 2
  parallel: 2
  asha: {rungs: 1, reduction: 2}
  search:
    algorithm.lr: {low: 1e-5, high: 1e-1, log: true}
"""


def test_a_killed_search_on_a_users_env_is_moved_and_resumed_to_the_same_end(local_ray, tmp_path):
    project = tmp_path / "project"
    (project / "maps").mkdir(parents=True)
    for name, text in {"my_env.py": MY_ENV, "maps/a.txt": "100", "s.yaml": SEARCH}.items():
        (project / name).write_text(text)
    unbroken = running.sweep(
        project / "s.yaml", overrides=ONE_AT_A_TIME, out=tmp_path / "unbroken", quiet=True
    )
    assert any(config.pruned_at for config in unbroken.configs)

    killed = Sweep.at(tmp_path / "killed")
    with subprocess.Popen(
        [PROGRAM, "sweep", project / "s.yaml", "--out", killed.path], stderr=subprocess.DEVNULL
    ) as driver:
        command = psutil.Process(driver.pid)
        try:
            while not any(killed.path.glob("config-002/seed_0/checkpoints/0*")):
                assert driver.poll() is None
                time.sleep(0.02)
            command.suspend()
            with pytest.raises(InputError, match="Another command"):
                bridgezone.resume(killed.path)
        finally:
            for process in [command, *command.children(True)] if command.is_running() else ():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
    assert not Sweep.open(killed.path).winners

    shutil.rmtree(project)
    moved = killed.path.rename(tmp_path / "mes essais [été]")
    resumed = bridgezone.resume(moved, quiet=True)
    assert (resumed.configs, resumed.ranking) == (unbroken.configs, unbroken.ranking)
    for policy in unbroken.path.glob("*/seed_*/policy.safetensors"):
        assert (moved / policy.relative_to(unbroken.path)).read_bytes() == policy.read_bytes()
    assert resumed.ranking[0]["mean"] > 400, "every step pays the map's 100"
    assert str(tmp_path) not in resumed.index.read_text() + resumed.best.read_text()
    assert not [path for path in moved.rglob("*") if path.suffix in (".pkl", ".pickle")]
    winner = bridgezone.evaluate(resumed.run(resumed.winners["config"]).path)["seeds"]["0"]
    assert winner["evaluation"]["return"] == pytest.approx(resumed.ranking[0]["seeds"]["0"])
    check = subprocess.run([PROGRAM, "check", resumed.best], capture_output=True, text=True)
    assert check.returncode == 0, check.stderr


def test_the_command_prints_the_ranking_and_fails_with_a_config(tmp_path):
    """Pilots need no Ray."""
    config = {
        "env": {"id": "bridgezone/usv_auv_v0", "kwargs": {"max_cycles": 200}},
        "algorithm": {"name": "scripted"},
        "evaluation": {"episodes": 8},
        "sweep": {"metric": "sdr", "confirm": 0, "grid": {"algorithm.speed": [1.2, 2.2]}},
    }
    (tmp_path / "s.json").write_text(json.dumps(config))

    def command(*arguments):
        return subprocess.run([PROGRAM, *arguments], cwd=tmp_path, capture_output=True, text=True)

    done = command("sweep", "s.json", "--seed", "4", "--seed", "7", "--out", "out")
    assert done.returncode == 0, done.stderr
    rows = [line.split() for line in done.stdout.splitlines() if "±" in line][1:]
    assert [(row[0], row[1], row[-1]) for row in rows] == [
        ("1", "config-001", "2.2"),
        ("2", "config-000", "1.2"),
    ]

    run = Run.open(tmp_path / "out" / "config-001")
    run.record({7: run.seeds[7] | {"evaluation": {"sdr": None}}})
    failed = command("resume", "out")
    assert failed.returncode == 1
    assert "failed: seed 7" in failed.stdout
    assert "Best config:  config-000" in failed.stdout
    assert "no finite sdr" in failed.stderr
