from types import SimpleNamespace

import numpy as np
import pytest
from mpe2 import simple_spread_v4

from bridgezone.algorithms import episodes
from bridgezone.algorithms.config import EvaluationConfig
from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.envs.mpe.pilots import PILOTS, spread
from bridgezone.platform.baselines import add_baselines
from bridgezone.reports.arms import Arm, Seed, Task

SPEAKER_LISTENER, REFERENCE, SPREAD = PILOTS


def measured(id, count, progress=(), wrappers=(), **kwargs):
    arms = [Arm("", {"evaluation.progress_episodes": each}, []) for each in progress]
    env = {"id": id, "kwargs": kwargs, "wrappers": list(wrappers)}
    task = Task(id, env, {"evaluation.episodes": count}, arms)
    add_baselines(task)
    return task


@pytest.mark.parametrize(
    ("id", "random", "scripted"),
    [(SPEAKER_LISTENER, -40.0, -7.6), (REFERENCE, -28.7, -8.2), (SPREAD, -26.6, -8.2)],
)
def test_baselines_agree_with_figures_measured_on_mpe2_by_other_scripts(id, random, scripted):
    ours = [baseline.final["return"] for baseline in measured(id, 1000).baselines]
    assert ours[0] == pytest.approx(random, rel=0.04)
    assert scripted <= ours[1] <= scripted + 1


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("id", PILOTS)
def test_the_quick_route_plays_mpe2s_own_episodes(id, continuous):
    kwargs = {"continuous_actions": continuous}
    pilot = SimpleNamespace(
        reset=lambda: None, act_batched=lambda view: PILOTS[id](view.observations, continuous)
    )
    env = EnvConfig(id=id, kwargs=kwargs, wrappers=["mute"])
    real = episodes.play(env, ZoneConfig(share="none"), pilot, range(6), EvaluationConfig())
    random, scripted = measured(id, 6, wrappers=["mute"], **kwargs).baselines
    assert scripted.final["return"] == pytest.approx(real["return"], rel=1e-4)
    assert scripted.final["return"] > random.final["return"] / 2


def test_the_curves_baseline_is_on_the_curves_own_episodes():
    env, total = simple_spread_v4.parallel_env(N=2), 0.0
    for seed in (1_000_000, 1_000_001):
        seen, _ = env.reset(seed=seed)
        while env.agents:
            [moves] = spread({"agent": np.array([list(seen.values())])}, False)["agent"]
            seen, rewards, *_ = env.step(dict(zip(env.agents, moves.tolist(), strict=True)))
            total += np.mean(list(rewards.values()))
    assert measured(SPREAD, 3, [2, 2], N=2).baselines[1].progress == pytest.approx(total / 2)
    assert measured(SPREAD, 3, [2, 5], N=2).baselines[1].progress is None


def test_a_baseline_is_measured_once_for_each_task(monkeypatch):
    first = measured(SPREAD, 4, N=4).baselines
    monkeypatch.setattr(episodes, "play", lambda *_: {"return": 1.0})
    assert measured(SPREAD, 4, N=4).baselines == first
    assert measured(SPREAD, 4, N=5).baselines[0].final == {"return": 1}


def test_the_auv_pilot_flies_at_the_speed_that_the_reward_favours():
    random, pilot = measured("bridgezone/usv_auv_v0", 2).baselines
    assert pilot.name == "Scripted (1.85 m/s)"
    assert pilot.final["sdr"] > 10 > 1 > random.final["sdr"]


def test_other_envs_have_a_random_baseline_alone():
    [random] = measured("mpe/simple_adversary_v3", 2).baselines
    assert {"return of adversary", "return of agent"} <= random.final.keys()


@pytest.mark.parametrize("as_wrapper", [False, True])
def test_no_code_that_a_config_names_is_run(as_wrapper, tmp_path, monkeypatch):
    (tmp_path / "own_world.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    for code in ("own_world:make", f"{tmp_path}/own_world.py:make"):
        task = measured(SPREAD, 2, wrappers=[{code: {}}]) if as_wrapper else measured(code, 2)
        assert not task.baselines
        assert code in task.notes[0]
    assert not (tmp_path / "ran").exists()


def test_a_run_from_another_version_of_the_env_is_pointed_out():
    task = measured(SPREAD, 2, [2])
    assert not task.notes
    task.arms[0].seeds.append(Seed(0, "", {}, {}, {"mpe2": "0.1", "ray": "0.1"}))
    add_baselines(task)
    assert task.notes[0].endswith("not with mpe2 0.1.")


def test_an_env_that_cannot_be_made_is_a_note():
    task = measured("mpe/simple_spread_v99", 2)
    assert not task.baselines
    assert "There is no env" in task.notes[0]


def test_the_random_team_reports_the_arms_metrics():
    env = {"id": SPREAD, "kwargs": {"benchmark_data": True}, "wrappers": []}
    arm = Arm("", {"env.metrics.benchmark_data.0": "sum"}, [])
    task = Task(SPREAD, env, {"evaluation.episodes": 2}, [arm])
    add_baselines(task)
    assert task.baselines[0].final["benchmark_data.0"] < 0
