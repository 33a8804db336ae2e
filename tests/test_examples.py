import ast
import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from matplotlib.image import imread
from pettingzoo.test import parallel_api_test
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import bridgezone
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import make_plan
from tests.toy_tasks import train_to_the_end

pytestmark = pytest.mark.xdist_group("algorithms")

EXAMPLES = Path(__file__).parents[1] / "examples"
COMMANDS = ["env", "batched_env", "vectorizer", "graph_builder", "sharing", "model", "callback"]


@pytest.fixture(autouse=True)
def beside_the_examples(monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)


def command(name):
    """The experiment and the overrides of the command in an example's docstring."""
    text = ast.get_docstring(ast.parse((EXAMPLES / f"own_{name}.py").read_text()))
    experiment, *overrides = text.partition("bridgezone train ")[2].split()
    return experiment, overrides


@pytest.mark.parametrize("name", COMMANDS)
def test_an_examples_command_is_valid(name):
    experiment, overrides = command(name)
    assert any(f"examples/own_{name}.py:" in text for text in overrides)
    assert make_plan(load_experiment(experiment, overrides)).roles


def test_own_env(build_algorithm):
    parallel_api_test(runpy.run_path("examples/own_env.py")["Corridor"]())
    evaluation = train_to_the_end(build_algorithm(*command("env"))).play(0, 100)
    assert evaluation["arrived"] == 1
    # Two different places among seven are 8/3 steps apart on average.
    assert evaluation["return"] == pytest.approx(-0.1 * 8 / 3, abs=0.03)


def test_own_batched_env(build_algorithm):
    evaluation = train_to_the_end(build_algorithm(*command("batched_env"))).play(0, 100)
    assert evaluation["return"] == evaluation["both_right"] == 1


def test_own_sharing_model_and_callback_in_one_run(local_ray, tmp_path):
    experiment, overrides = command("batched_env")
    overrides = [text for text in overrides if not text.startswith("zone.share")]
    overrides += [text for name in ("sharing", "model", "callback") for text in command(name)[1]]
    run = bridgezone.train(experiment, overrides=overrides, out=tmp_path / "run", quiet=True)
    # The seekers see nothing themselves.
    assert run.seeds[0]["evaluation"]["return"] == 1

    network = bridgezone.load_policy(run.path, trust_code=True).team.networks["seeker"]
    assert [type(each).__name__ for each in network.encoder.branches.values()] == ["Loudest"]
    assert type(network.actor.body).__name__ == type(network.critic.body).__name__ == "Gated"
    last = json.loads(run.seed(0).metrics.read_text().splitlines()[-1])
    weights = torch.cat([each.flatten() for each in network.state_dict().values()])
    assert last["weights/seeker"] == pytest.approx(weights.norm().item(), rel=1e-4)


def test_stock_rllib(local_ray):
    main = runpy.run_path("examples/stock_rllib.py")["main"]
    measured = main(1, ["gae.observations=200", "gae.epochs=1"])["env_runners"]
    assert measured["return"] == pytest.approx(measured["episode_return_mean"] / 2)
    assert measured["zone/size"] == 2


def test_own_tuner(local_ray, tmp_path, monkeypatch):
    from bridgezone.rllib import ExperimentAlgorithm

    monkeypatch.chdir(tmp_path)
    np.random.seed(0)  # Tune draws the widths from this.
    toy = {"env.id": "tests.toy_tasks:NameYourOwn", "steps": 6_000, "rollout.envs": 8}
    results = runpy.run_path(str(EXAMPLES / "own_tuner.py"))["main"](toy)
    assert not results.errors
    by_choice = {(each.config["lr"], each.config["seed"]): each for each in results}
    assert set(by_choice) == {(lr, seed) for lr in (3e-3, 1e-6) for seed in (0, 1)}
    for (lr, _), trial in by_choice.items():
        assert (trial.metrics["evaluation/return"] == 4) == (lr == 3e-3)
        assert trial.metrics["schedule/lr"] <= lr
    assert by_choice[1e-6, 1].metrics["timesteps_total"] < 6_000

    best = results.get_best_result()
    points = EventAccumulator(best.path).Reload().Scalars("ray/tune/evaluation/return")
    assert [point.step for point in points if point.step] == [1200, 2400, 3600, 4800, 6000]
    restored = ExperimentAlgorithm(best.config)
    restored.restore(best.checkpoint)
    assert (restored.env_steps, restored.play(0, 10)["return"]) == (6_000, 4)
    restored.stop()

    # The last trial, which ran in a reused actor, is just what its own seed and width give alone.
    last = by_choice[1e-6, 1]
    alone = ExperimentAlgorithm(last.config)
    result = [alone.train() for _ in range(last.metrics["training_iteration"])][-1]
    assert result["loss/value"] == last.metrics["loss/value"]
    alone.stop()


def test_draw_mission(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = runpy.run_path(str(EXAMPLES / "draw_mission.py"))["run"]
    assert run.seeds[0]["evaluation"]["visits"] > 4
    assert imread(run.path / "mission.png").std() > 0
