"""The search, ASHA and the ranking, with a known function in place of training."""

import random
import shutil
import statistics
from contextlib import closing

import pytest

from bridgezone.errors import InputError
from bridgezone.platform import pretraining
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.sweeps import running, search
from bridgezone.platform.sweeps.config import SweepConfig
from bridgezone.platform.sweeps.results import print_ranking
from bridgezone.platform.sweeps.schedule import Schedule
from bridgezone.storage.sweep_folder import Config, Sweep
from tests.toy_tasks import experiment

GAMMA = {"algorithm.gamma": {"low": 0, "high": 1}}


class Trainer:
    """Stands in for Tune. A seed scores −|γ − 0.3|, and a little for its number."""

    def __init__(self):
        self.slots, self.interrupt_after, self.breaks = 1, None, lambda name, seed: False
        self.order = random.Random(0)
        self.trained = []

    def __call__(self, function, location, quiet):
        under_way = []
        with closing(Schedule(Sweep.open(location))) as schedule:
            while True:
                while len(under_way) < self.slots and (trial := schedule.next()):
                    under_way.append(trial)
                if not under_way:
                    return
                trial = under_way.pop(self.order.randrange(len(under_way)))
                self.train(*trial)
                schedule.ended(trial)
                if len(self.trained) == self.interrupt_after:
                    raise KeyboardInterrupt

    def train(self, run, seed, stop_at):
        self.trained.append((run.path.name, seed, stop_at))
        gamma = float(run.config.read_text().partition("gamma: ")[2].split()[0])
        result = {"return": seed % 1000 / 100 - abs(gamma - 0.3)}
        if self.breaks(run.path.name, seed):
            entry = {"status": "failed", "env_steps": 0, "error": "it broke"}
        elif stop_at:
            entry = {"status": "paused", "env_steps": stop_at, "progress": result}
        else:
            entry = {"status": "done", "env_steps": 9000, "evaluation": result}
            run.seed(seed).path.mkdir()
            run.seed(seed).policy.touch()
        run.record({seed: entry})


@pytest.fixture
def trainer(monkeypatch):
    monkeypatch.setattr(running, "with_ray", trainer := Trainer())
    return trainer


def run_sweep(out, overrides=(), resume=False, **section):
    config = experiment("NameYourOwn", "ppo", steps=9000) | {"sweep": section}
    return running.sweep(config, overrides=overrides, out=out, resume=resume, quiet=True)


def names(sweep, status="done"):
    return [entry["name"] for entry in sweep.ranking if entry["status"] == status]


@pytest.mark.parametrize(("mode", "order"), [("max", [1, 0, 2]), ("min", [2, 0, 1])])
def test_configs_are_ranked_by_their_mean_and_the_winner_gets_fresh_seeds(
    trainer, tmp_path, mode, order
):
    gammas = [0.1, 0.3, 0.9]
    sweep = run_sweep(tmp_path, mode=mode, seeds=[0, 2, 1000], grid={"algorithm.gamma": gammas})
    winner = f"config-00{order[0]}"
    assert names(sweep) == [*(f"config-00{number}" for number in order), f"{winner}-confirm"]
    for entry, number in zip(sweep.ranking, order, strict=False):
        assert entry["mean"] == pytest.approx(0.02 / 3 - abs(gammas[number] - 0.3))
        assert entry["spread"] == pytest.approx(statistics.stdev([0, 0.02, 0]))
    assert list(sweep.run(f"{winner}-confirm").seeds) == [1001, 1002, 1003]
    assert load_experiment(sweep.best) == load_experiment(sweep.run(winner).config)
    assert list(sweep.named_runs()) == [f"algorithm.gamma={gamma}" for gamma in gammas]


def test_a_config_with_a_failed_seed_cannot_win_until_resume_mends_it(trainer, tmp_path, capsys):
    arms = {"good": {"algorithm.gamma": 0.3}, "poor": {"algorithm.gamma": 0.9}}
    trainer.breaks = lambda name, seed: (name, seed) == ("good", 0)
    with pytest.raises(running.SweepFailed, match="good, seed 0, failed: it broke") as stop:
        run_sweep(tmp_path, arms=arms)
    sweep = stop.value.sweep
    assert (sweep.winners, names(sweep, "failed")) == ({"poor": "poor"}, ["good"])
    assert (sweep.ranking[1]["mean"], list(sweep.ranking[1]["seeds"])) == (None, ["1", "2"])
    print_ranking(sweep)
    assert "failed: seed 0" in capsys.readouterr().out

    trainer.breaks, trainer.trained = lambda name, seed: False, []
    sweep = running.resume_sweep(tmp_path, quiet=True)
    assert names(sweep) == ["good", "poor", "good-confirm"]
    assert [trial for trial in trainer.trained if trial[1] < 1000] == [("good", 0, None)]


def test_tuned_arms_get_equal_budgets_and_each_winner_is_confirmed(trainer, tmp_path):
    arms = {"far": {"search": {"algorithm.gamma": {"low": 0.8, "high": 1}}}, "near": {}}
    sweep = run_sweep(tmp_path, arms=arms, search=GAMMA, trials=4, seeds=1, confirm=2)
    assert [len(sweep.tried(arm)) for arm in arms] == [4, 4]
    assert list(sweep.winners) == ["near", "far"]
    for arm, run in sweep.named_runs().items():
        assert (run.path.name, list(run.seeds)) == (f"{sweep.winners[arm]}-confirm", [1000, 1001])


def test_asha_judges_the_mean_and_spares_the_steps_of_the_trailing(trainer, tmp_path):
    grid = {"algorithm.gamma": [0.5, 0.9, 0.3, 0.6, 0.35, 0.8]}
    sweep = run_sweep(tmp_path, grid=grid, asha={}, seeds=2, confirm=0)
    assert [config.pruned_at for config in sweep.configs] == [None, 1000, None, 1000, 3000, 1000]
    assert sweep.configs[0].rungs == pytest.approx([-0.195, -0.195])
    assert names(sweep, "pruned") == ["config-004", "config-003", "config-005", "config-001"]
    assert [stop for name, seed, stop in trainer.trained if (name, seed) == ("config-002", 0)] == [
        1000,
        3000,
        None,
    ]


def test_a_search_is_the_same_at_any_parallelism_and_after_any_interruption(trainer, tmp_path):
    section = {"search": GAMMA, "trials": 8, "random_trials": 3, "parallel": 2, "seeds": 2}
    section["asha"] = {"rungs": 1, "reduction": 2}
    unbroken = run_sweep(tmp_path / "unbroken", **section)
    assert names(unbroken, "pruned")

    trainer.slots, trainer.trained, trainer.interrupt_after = 5, [], 1
    with pytest.raises(running.SweepInterrupted, match="bridgezone resume"):
        run_sweep(tmp_path / "0", **section)
    for place in range(1, 100):
        shutil.move(tmp_path / str(place - 1), tmp_path / str(place))
        trainer.interrupt_after += 1 + place
        try:
            resumed = running.resume_sweep(tmp_path / str(place), quiet=True)
            break
        except running.SweepInterrupted as stop:
            assert not stop.sweep.winners
    assert place > 4
    assert (resumed.configs, resumed.ranking) == (unbroken.configs, unbroken.ranking)


def test_resume_adds_seeds_and_trials_and_nothing_else(trainer, tmp_path):
    first = run_sweep(tmp_path, search=GAMMA, trials=2, seeds=1, confirm=0)
    sweep = running.resume_sweep(tmp_path, seeds=2, overrides=["sweep.trials=3"], quiet=True)
    assert sweep.configs[:2] == first.configs
    assert [list(entry["seeds"]) for entry in sweep.ranking] == [["0", "1"]] * 3
    assert len(trainer.trained) == 6
    for override, message in [
        ("steps=5", "fixed when the sweep began"),
        ("sweep.trials=2", "not lower"),
        ("sweep.trials=many", "should be an integer"),
    ]:
        with pytest.raises(InputError, match=message):
            running.resume_sweep(tmp_path, overrides=[override])
    with pytest.raises(InputError, match=r"already holds a sweep.*bridgezone resume"):
        run_sweep(tmp_path, search=GAMMA)


def test_a_requeued_job_repeats_its_command_to_start_or_continue(trainer, tmp_path):
    section = {"search": GAMMA, "trials": 2, "seeds": 2, "confirm": 0}
    trainer.interrupt_after = 3
    with pytest.raises(running.SweepInterrupted):
        run_sweep(tmp_path, resume=True, **section)
    assert len(names(run_sweep(tmp_path, ["sweep.trials=3"], resume=True, **section))) == 3
    assert len(trainer.trained) == 6
    for key, value in [("sweep.mode", "min"), ("algorithm.lr", 0.5)]:
        with pytest.raises(InputError, match=f"holds a sweep with another {key}"):
            run_sweep(tmp_path, {key: value}, resume=True, **section)


def test_a_searchs_later_runs_copy_the_first_ones_autoencoder(trainer, tmp_path, monkeypatch):
    calls, collect = [], pretraining.PretrainingData.collect
    monkeypatch.setattr(
        pretraining.PretrainingData, "collect", lambda *given: calls.append(1) or collect(*given)
    )
    shared = ["zone.share=graph", "gae.observations=100", "gae.epochs=1"]
    sweep = run_sweep(tmp_path, shared, search=GAMMA, trials=2, seeds=1)
    copies = [file.read_bytes() for file in sweep.path.glob("*/autoencoder/*.safetensors")]
    assert (len(calls), len(copies), len(set(copies))) == (1, 3, 1)


def test_a_drawn_point_that_no_corner_showed_to_be_invalid_fails_alone(
    trainer, tmp_path, monkeypatch
):
    draws = iter([0.5, 7, 0.3])
    monkeypatch.setattr(search, "propose", lambda *_: {"algorithm.gamma": next(draws)})
    with pytest.raises(running.SweepFailed, match=r"config-001 failed: .*algorithm\.gamma") as stop:
        run_sweep(tmp_path, search=GAMMA, trials=3, seeds=1, confirm=0)
    assert names(stop.value.sweep) == ["config-002", "config-000"]


def test_a_damaged_index_cannot_point_outside_the_folder(tmp_path):
    Sweep(tmp_path, configs=[Config("../elsewhere", "a")]).save()
    with pytest.raises(InputError, match=r"sweep\.json is damaged"):
        running.resume_sweep(tmp_path)


@pytest.mark.parametrize("mode", ["max", "min"])
def test_tpe_closes_in_on_the_best_and_keeps_away_from_failures(mode):
    space = {"x": {"low": 1e-4, "high": 1, "log": True}, "net": [[8], [8, 8], None]}
    space["n"] = {"low": 1, "high": 9, "integer": True}
    settings = SweepConfig(mode=mode, arms={"a": {"search": space}}, random_trials=10, parallel=2)
    configs, scores = [], {}
    for number in range(50):
        values = search.propose(settings, "a", configs, scores)
        assert type(values["n"]) is int
        configs.append(Config(str(number), "a", values))
        miss = max(values["x"] / 0.01, 0.01 / values["x"])
        scores[str(number)] = None if values["net"] is None else -settings.sign * miss
    late = [config.values for config in configs[30:]]
    # At random, a quarter of the draws are this near, and a third of them fail.
    assert sum(0.00316 < values["x"] < 0.0316 for values in late) >= 12
    assert sum(values["net"] is None for values in late) <= 3
