"""Whole runs through Tune, and what can be done with their folders."""

import json
import re
import shutil
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest
from mpe2 import simple_speaker_listener_v4, simple_spread_v4
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata
from typer.testing import CliRunner

import bridgezone
from bridgezone.callbacks.pictures import episode_picture
from bridgezone.envs import usv_auv_v0
from bridgezone.envs.registry import make_env
from bridgezone.errors import InputError
from bridgezone.platform.cli import app
from bridgezone.platform.flat import edited_files
from bridgezone.platform.jobs import job_in
from bridgezone.platform.loading import dump_experiment, load_experiment
from bridgezone.platform.runs import prepare_run
from bridgezone.storage.checkpoints import read_tree
from bridgezone.storage.run_folder import Run
from tests.mishaps import curves
from tests.toy_tasks import experiment

pytestmark = pytest.mark.xdist_group("runs")

SHORT = {
    "steps": 2_000,
    "algorithm.warmup": 500,
    "gae.observations": 500,
    "gae.epochs": 2,
    "evaluation.episodes": 6,
    "evaluation.progress_episodes": 2,
}
SHORT_MISSION = SHORT | {"env.kwargs.max_cycles": 20, "env.kwargs.auvs": 2}


@pytest.fixture(scope="module")
def run(local_ray, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "mes essais [été]" / "a"
    return bridgezone.train("speaker_listener_muted", seeds=2, overrides=SHORT, out=out, quiet=True)


@pytest.fixture(scope="module")
def mission(local_ray, tmp_path_factory):
    out = tmp_path_factory.mktemp("mission")
    return bridgezone.train("usv_auv_bridged", overrides=SHORT_MISSION, out=out, quiet=True)


def play(policy, env, seeds):
    """The mean return, by PettingZoo's own loop."""
    total = 0.0
    for seed in seeds:
        observations, _ = env.reset(seed=seed)
        policy.reset()
        while env.agents:
            observations, rewards, *_ = env.step(policy.act(observations))
            total += np.mean(list(rewards.values()))
    return total / len(seeds)


def test_the_summary_has_every_seed(run):
    summary = json.loads((run.path / "summary.json").read_text())
    assert summary["format"] == 1
    assert list(summary["seeds"]) == ["0", "1"]
    for entry in summary["seeds"].values():
        assert (entry["status"], entry["env_steps"]) == ("done", 2_000)
        assert entry["steps_per_second"] > 0
        assert entry["evaluation"]["return_by_role"].keys() == {"speaker", "listener"}


def test_the_folder_holds_its_config_and_no_pickle_or_absolute_path(run):
    assert load_experiment(run.config) == load_experiment("speaker_listener_muted", SHORT)
    env = run.description()["env"]
    assert (env["id"], env["backend"]) == ("mpe/simple_speaker_listener_v4", "batched")
    files = [path for path in run.path.rglob("*") if path.is_file() and path.name != ".lock"]
    kinds = {"events" if path.name.startswith("events.") else path.suffix for path in files}
    assert kinds == {".json", ".jsonl", ".yaml", ".safetensors", "events"}
    assert not any(str(run.path).encode() in path.read_bytes() for path in files)
    assert run.seed(0).checkpoints.steps() == [1_750, 2_000]


def test_the_summarys_return_is_what_a_user_measures_on_mpe2(run):
    for seed, entry in run.seeds.items():
        policy = bridgezone.load_policy(run.path, seed=seed)
        env = policy.wrap(simple_speaker_listener_v4.parallel_env())
        assert play(policy, env, range(6)) == pytest.approx(entry["evaluation"]["return"])


def test_wrap_mutes_the_speaker(run):
    env = bridgezone.load_policy(run.path).wrap(simple_speaker_listener_v4.parallel_env())
    env.reset(seed=0)
    observations, *_ = env.step({"speaker_0": 1, "listener_0": 0})
    assert not observations["listener_0"]["own"][-3:].any()


def test_a_moved_run_evaluates_as_it_did(run, tmp_path):
    moved = shutil.copytree(run.path, tmp_path / "moved")
    assert bridgezone.evaluate(moved)["seeds"] == run.summary["seeds"]


def test_the_same_seed_gives_identical_weights(run, tmp_path):
    again = bridgezone.train(run.config, seeds=[1], out=tmp_path, quiet=True)
    weights = again.seed(1).policy.read_bytes()
    assert weights == run.seed(1).policy.read_bytes() != run.seed(0).policy.read_bytes()


def test_tensorboard_has_few_documented_tags_against_env_steps(run, mission):
    manual = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text()
    for each in (run, mission):
        tags, pretraining = curves(each.seed(0).path), curves(each.pretraining)
        pictures = EventAccumulator(str(each.seed(0).path)).Reload().Tags()["images"]
        assert pictures == ["evaluation/episode"]
        assert list(pretraining.values()) == [[1, 2]] * 3
        assert tags["evaluation/return"][-1] == tags["loss/value"][-1] == 2_000
        assert 5 < len(every := {*tags, *pretraining, *pictures}) <= 30
        assert every <= set(re.findall(r"`([\w/]+)`", manual))


def test_the_picture_shows_an_episodes_first_and_last_moments(run):
    job = job_in(run.location)
    moves = {"speaker": np.zeros((1, 1), int), "listener": np.ones((1, 1), int)}
    picture = episode_picture(job, MagicMock(act_batched=lambda view: moves))
    env = make_env(job.env, job.blueprint.zone, 1)
    env.reset([1_000_000])
    first = env.render()
    for _ in range(25):
        env.advance(moves)
    width = first.shape[1]
    assert np.array_equal(picture[:, :width], first)
    assert np.array_equal(picture[:, -width:], env.render())
    assert not np.array_equal(first, env.render())


def test_the_hparams_tab_gets_the_settings(run):
    events = EventAccumulator(str(run.seed(1).path)).Reload()
    content = events.PluginTagToContent(metadata.PLUGIN_NAME)[metadata.SESSION_START_INFO_TAG]
    shown = metadata.parse_session_start_info_plugin_data(content).hparams
    assert (shown["seed"].number_value, shown["algorithm.name"].string_value) == (1, "ddqn")
    final = events.Scalars("final/return")[0].value
    assert final == pytest.approx(run.seeds[1]["evaluation"]["return"])


MY_CALLBACKS = """
import pathlib
from ray import tune
from ray.rllib.callbacks.callbacks import RLlibCallback
from bridgezone.storage.checkpoints import write_tree

class InTheTrial(RLlibCallback):
    def on_algorithm_init(self, *, algorithm, **kwargs):
        first = algorithm.on_learner(lambda learner: learner.network_arrays())
        write_tree(algorithm.job.run.path / f"first_{algorithm.config.seed}", first)

    def on_train_result(self, *, result, **kwargs):
        result["scalars"]["mine/steps"] = result["timesteps_total"]

class InTheDriver(tune.Callback):
    def on_trial_complete(self, iteration, trials, trial, **info):
        pathlib.Path(trial.config["run"], "complete").touch()

class ForEpisodes(RLlibCallback):
    def on_episode_end(self, **kwargs):
        pass

class Neither:
    pass
"""


@pytest.fixture(scope="module")
def warm(run, tmp_path_factory):
    """Begins from `run`, with the user's callbacks, and logs to a mock of MLflow."""
    folder = tmp_path_factory.mktemp("warm")
    (folder / "mine.py").write_text(MY_CALLBACKS)
    settings = SHORT | {"steps": 1_000, "warm_start": str(run.path)}
    settings["callbacks"] = [f"{folder}/mine.py:InTheTrial", f"{folder}/mine.py:InTheDriver"]
    settings["loggers.mlflow"] = {"experiment_name": "lab", "tracking_uri": str(folder / "unused")}
    mlflow = MagicMock(__spec__=ModuleSpec("mlflow", None), __version__="3.0.0")
    with pytest.MonkeyPatch.context() as patch:
        for name in (
            "mlflow",
            "mlflow.tracking",
            "mlflow.exceptions",
            "mlflow.utils",
            "mlflow.utils.mlflow_tags",
        ):
            patch.setitem(sys.modules, name, mlflow)
        warm = bridgezone.train(
            "speaker_listener_muted", seeds=[1], overrides=settings, out=folder / "run", quiet=True
        )
    return warm, mlflow.MlflowClient.return_value


def test_a_warm_start_begins_from_the_same_seeds_policy(run, warm):
    np.testing.assert_equal(read_tree(warm[0].path / "first_1"), read_tree(run.seed(1).policy))
    assert warm[0].seed(1).policy.read_bytes() != run.seed(1).policy.read_bytes()
    with pytest.raises(InputError, match="had no finished seed 2"):
        bridgezone.resume(warm[0].path, seeds=3, overrides={"loggers.mlflow": False})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model.hidden": [8]}, "do not fit this experiment's networks"),
        ({"gae.epochs": 3}, "gae.epochs must be as in"),
        ({}, "had no finished seed 2.*warm_start=RUN/seed_0"),
    ],
)
def test_a_warm_start_that_does_not_fit_is_refused(run, tmp_path, settings, message):
    settings = SHORT | {"warm_start": str(run.path)} | settings
    with pytest.raises(InputError, match=message):
        bridgezone.train(run.config, seeds=3, overrides=settings, out=tmp_path / "warm")
    assert not list(tmp_path.iterdir())


def test_the_users_rllib_and_tune_callbacks_are_called(warm):
    assert curves(warm[0].seed(1).path)["mine/steps"] == [250, 500, 750, 1_000]
    assert (warm[0].path / "complete").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [("ForEpisodes", "on_episode_end would never be called"), ("Neither", "neither")],
)
def test_a_callback_that_would_be_ignored_is_refused(tmp_path, name, message):
    (tmp_path / "mine.py").write_text(MY_CALLBACKS)
    with pytest.raises(InputError, match=message):
        settings = {"callbacks": [f"{tmp_path}/mine.py:{name}"]}
        bridgezone.train("spread", overrides=settings, out=tmp_path / "run")


def test_a_named_logger_gets_the_settings_and_the_curves(warm):
    calls = [call.kwargs for call in warm[1].log_metric.call_args_list]
    assert [c["step"] for c in calls if c["key"] == "evaluation/return"] == [250, 500, 750, 1_000]
    logged = {call.kwargs["key"]: call.kwargs["value"] for call in warm[1].log_param.call_args_list}
    assert (logged["algorithm.name"], logged["seed"]) == ("ddqn", 1)


def test_resume_goes_on_from_a_checkpoint_to_the_same_weights(run, tmp_path):
    broken = Run(shutil.copytree(run.path, tmp_path / "broken"))
    folder = broken.seed(1)
    folder.policy.unlink()
    newest = folder.checkpoints.path(2_000)
    newest.write_bytes(newest.read_bytes()[:-10])
    broken.record({1: {"status": "running", "env_steps": 2_000}})

    bridgezone.resume(broken.path, quiet=True)

    assert folder.policy.read_bytes() == run.seed(1).policy.read_bytes()
    assert broken.seeds[1]["evaluation"] == run.seeds[1]["evaluation"]
    steps = [json.loads(line)["env_steps"] for line in folder.metrics.read_text().splitlines()]
    assert steps == list(range(250, 2_001, 250))
    assert curves(folder.path) == curves(run.seed(1).path)


def test_resume_adds_steps_and_seeds(run, tmp_path):
    longer = shutil.copytree(run.path, tmp_path / "longer")
    longer = bridgezone.resume(longer, seeds=3, overrides={"steps": 2_500}, quiet=True)
    assert [(e["status"], e["env_steps"]) for e in longer.seeds.values()] == [("done", 2_500)] * 3
    assert load_experiment(longer.config).steps == 2_500


def test_a_policy_trained_with_2_auvs_runs_with_6(mission):
    larger = bridgezone.evaluate(mission.path, overrides={"env.kwargs.auvs": 6}, episodes=2)
    policy = bridgezone.load_policy(mission.path)
    kwargs = policy.experiment.env.kwargs | {"auvs": 6}
    env = policy.wrap(usv_auv_v0.parallel_env(**kwargs))
    assert len(env.possible_agents) == 7
    reported = larger["seeds"]["0"]["evaluation"]["return"]
    assert play(policy, env, range(2)) == pytest.approx(reported, rel=1e-3)


def test_a_run_from_32_runners_and_a_gpu_evaluates_here(run, tmp_path):
    large = Run(shutil.copytree(run.path, tmp_path / "large"))
    settings = {"rollout.runners": 32, "resources.gpus": 1}
    large.config.write_text(dump_experiment(load_experiment(run.config, settings)))
    assert bridgezone.evaluate(large.path)["seeds"] == run.summary["seeds"]


def test_a_policy_runs_without_one_of_its_roles(mission):
    planned = bridgezone.evaluate(
        mission.path, overrides=["env.kwargs.usv_control=planned"], seeds=1
    )
    assert planned["seeds"]["0"]["evaluation"]["return_by_role"].keys() == {"auv"}


def test_the_scripted_pilot_is_evaluated_and_drawn_without_training(tmp_path):
    overrides = {
        "algorithm.name": "scripted",
        "evaluation.episodes": 1,
        "env.kwargs.max_cycles": 200,
        "env.kwargs.auv.max_speed": [2.2, 1.8],
    }
    run = bridgezone.train("usv_auv", overrides=overrides, out=tmp_path)
    evaluation = run.seeds[0]["evaluation"]
    assert evaluation["visits"] > 5
    policy = bridgezone.load_policy(run.path)
    env = policy.wrap(
        usv_auv_v0.parallel_env(render_mode="rgb_array", **policy.experiment.env.kwargs)
    )
    assert play(policy, env, [0]) == pytest.approx(evaluation["return"])
    assert env.render().ndim == 3


def test_an_option_that_the_twin_lacks_trains_on_mpe2_itself(local_ray, tmp_path):
    overrides = {"steps": 100, "rollout.envs": 2, "evaluation.episodes": 2}
    overrides |= {"evaluation.progress_episodes": 1, "env.wrappers": ["frame_stack_v1"]}
    run = bridgezone.train("spread", overrides=overrides, out=tmp_path, quiet=True)
    assert run.description()["env"]["backend"] == "pettingzoo"
    policy = bridgezone.load_policy(run.path)
    env = policy.wrap(simple_spread_v4.parallel_env())
    assert play(policy, env, range(2)) == pytest.approx(run.seeds[0]["evaluation"]["return"])


def test_one_seed_crashes_and_the_other_finishes(local_ray, tmp_path, tmp_path_factory):
    config = tmp_path_factory.mktemp("config") / "breaks.json"
    config.write_text(json.dumps(experiment("BreaksForSeedOne", "ppo", steps=400)))
    result = CliRunner().invoke(app, ["train", str(config), "--seeds=2", f"--out={tmp_path}"])
    assert result.exit_code == 1
    assert "Seed 1 failed: ZeroDivisionError: the toy broke\n" in result.stderr
    run = Run.open(tmp_path)
    assert [entry["status"] for entry in run.seeds.values()] == ["done", "failed"]
    assert "toy_tasks.py" in run.seed(1).error.read_text()
    assert "evaluation" not in bridgezone.evaluate(tmp_path, episodes=1)["seeds"]["1"]
    with pytest.raises(InputError, match="Seed 1 has no final policy"):
        bridgezone.load_policy(tmp_path, seed=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: bridgezone.train("spread", out=p), "already holds a run.*bridgezone resume"),
        (lambda p: bridgezone.train("spread", out=p / "seed_0"), "not an empty folder"),
        (lambda p: bridgezone.resume(p, overrides={"algorithm.lr": 1}), "algorithm.lr was fixed"),
        (lambda p: bridgezone.train("spread", out=p, resume=True), "a run with another"),
        (lambda p: bridgezone.train("spread", resume=True), "needs --out"),
        (lambda p: bridgezone.resume(p, overrides=["steps=2e5", "resources.cpus=5"]), "5 CPUs"),
        (lambda p: bridgezone.resume(p, overrides={"steps": 10}), "not lower"),
        (lambda p: bridgezone.evaluate(p, overrides=["zone.share=raw"]), "was fixed"),
        (lambda p: bridgezone.evaluate(p, episodes=0), "episodes must be"),
        (lambda p: bridgezone.evaluate(p, seeds=[7]), "no seed 7"),
        (lambda p: bridgezone.evaluate(p, overrides={"evaluation.max_steps": 3}), "had not ended"),
        (lambda p: bridgezone.load_policy(p, seed=7), "no seed 7"),
        (lambda p: bridgezone.load_policy(p.parent), "not a run folder"),
        (lambda p: bridgezone.load_policy(p).act({"speaker_0": np.zeros(3)}), "policy.wrap"),
        (
            lambda p: bridgezone.load_policy(p).wrap(simple_spread_v4.parallel_env()),
            "no role agent",
        ),
    ],
)
def test_misuse_is_refused_and_changes_nothing(run, call, message):
    def contents():
        return {p: p.read_bytes() for p in run.path.rglob("*") if p.is_file() and p.name != ".lock"}

    before = contents()
    with pytest.raises(InputError, match=message):
        call(run.path)
    assert contents() == before


def test_train_with_resume_refuses_edited_code(tmp_path):
    code = tmp_path / "my_env.py"
    code.write_text("from mpe2.simple_spread_v4 import parallel_env\n")
    settings = {"env.id": f"{code}:parallel_env"}
    run = prepare_run(load_experiment("basic", settings), quiet=True).write(Run(tmp_path / "a"), [])
    assert not edited_files(load_experiment(run.config), load_experiment("basic", settings))
    code.write_text(f"{code.read_text()}SPEED = 2\n")
    with pytest.raises(InputError, match=r"my_env\.py has changed since the run began"):
        bridgezone.train("basic", overrides=settings, out=run.path, resume=True)


def test_a_finished_seed_without_checkpoints_is_not_started_again(run, tmp_path):
    copy = Run(shutil.copytree(run.path, tmp_path / "copy"))
    shutil.rmtree(copy.seed(1).checkpoints.folder)
    with pytest.raises(InputError, match="Seed 1 cannot go on"):
        bridgezone.resume(copy.path, overrides={"steps": 3_000})
    assert (copy.summary, copy.config.read_text()) == (run.summary, run.config.read_text())


def test_a_second_writer_is_refused(run):
    with run.locked(), pytest.raises(InputError, match="Another command"):
        bridgezone.resume(run.path)


def test_a_damaged_or_newer_folder_is_named(run, tmp_path):
    copy = Run(shutil.copytree(run.path, tmp_path / "copy"))
    copy.seed(0).policy.write_bytes(copy.seed(0).policy.read_bytes()[:1000])
    with pytest.raises(InputError, match=r"policy\.safetensors is damaged"):
        bridgezone.load_policy(copy.path)
    (copy.path / "run.json").write_text('{"format": 1}')
    with pytest.raises(InputError, match=r"run\.json is damaged"):
        bridgezone.evaluate(copy.path)
    (copy.path / "summary.json").write_text('{"format": 1, "seeds": {"0": 3}}')
    with pytest.raises(InputError, match=r"summary\.json is damaged"):
        bridgezone.evaluate(copy.path)
    (copy.path / "run.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="Upgrade bridgezone"):
        bridgezone.load_policy(copy.path)
