"""Reading a sweep, and everything that is refused before Ray starts."""

import re
import textwrap

import pytest

from bridgezone.errors import InputError
from bridgezone.platform.listing import described_presets
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.sweeps.checking import check_design, describe_sweep
from bridgezone.platform.sweeps.design import load_sweep


@pytest.fixture
def declare(tmp_path):
    """Line 1 is `extends`, line 2 is `sweep:`, and the section starts on line 3."""

    def write(section, base="speaker_listener"):
        path = tmp_path / "s.yaml"
        path.write_text(f"extends: {base}\nsweep:\n{textwrap.indent(section, '  ')}\n")
        return path

    return write


def experiments(design):
    return {config.name: experiment for config, experiment in design.fixed()}


@pytest.mark.parametrize("name", described_presets()[1])
def test_every_shipped_sweep_is_valid(name):
    check_design(load_sweep(name))


def test_an_arm_is_the_experiment_that_its_overrides_give(declare):
    path = declare("arms:\n  plain:\n  ppo: {algorithm.name: ppo, zone: {share: raw}}")
    assert experiments(load_sweep(path, ["steps=7000"])) == {
        "plain": load_experiment("speaker_listener", ["steps=7000"]),
        "ppo": load_experiment(
            "speaker_listener", ["steps=7000", "algorithm.name=ppo", "zone.share=raw"]
        ),
    }


def test_an_arm_may_extend_another_experiment_and_keeps_the_files_own_settings(declare, tmp_path):
    (tmp_path / "other.yaml").write_text("extends: spread\nalgorithm.epochs: 9")
    path = declare("arms:\n  a: {}\n  b: {extends: other.yaml}")
    path.write_text(path.read_text() + "steps: 64000")
    assert experiments(load_sweep(path))["b"] == load_experiment(
        "spread", ["algorithm.epochs=9", "steps=64000"]
    )


def test_a_grid_has_every_combination_and_arms_take_turns(declare):
    path = declare(
        "arms: {a: {}, b: {zone.share: raw}}\n"
        "grid:\n  algorithm.lr: [1e-3, 1e-2]\n  model: {hidden: [[8], [8, 8]]}"
    )
    found = experiments(load_sweep(path))
    assert list(found) == [f"{arm}-00{number}" for number in range(4) for arm in "ab"]
    assert {(e.zone.share, e.algorithm.lr, len(e.model.hidden)) for e in found.values()} == {
        (share, lr, layers)
        for share in ("graph", "raw")
        for lr in (1e-3, 1e-2)
        for layers in (1, 2)
    }


def test_a_shared_key_is_searched_only_where_it_applies(declare):
    path = declare(
        "metric: sdr\n"
        "arms:\n"
        "  sac: {}\n"
        "  ppo: {algorithm.name: ppo, search: {algorithm.clip: [0.1, 0.3]}}\n"
        "  pinned: {algorithm.lr: 1e-3}\n"
        "  pilot: {algorithm.name: scripted}\n"
        "search:\n"
        "  algorithm.lr: {low: 1e-4, high: 1e-2, log: true}\n"
        "  algorithm.tau: {low: 0.01, high: 0.1}",
        base="usv_auv",
    )
    settings = load_sweep(path, ["steps=20000"]).settings
    assert {arm: list(space.search) for arm, space in settings.arms.items()} == {
        "sac": ["algorithm.lr", "algorithm.tau"],
        "ppo": ["algorithm.lr", "algorithm.clip"],
        "pinned": ["algorithm.tau"],
        "pilot": [],
    }
    assert list(map(settings.budget, settings.arms)) == [20, 20, 20, 1]


def test_overrides_reach_into_the_section():
    overrides = [
        "sweep.only=[ddqn]",
        "sweep.arms.ddqn.zone.share=raw",
        "sweep.search.algorithm.lr.high=0.5",
        "sweep.search.model.dropout=null",
        "sweep.asha=null",
    ]
    design = load_sweep("paper_search", overrides)
    ((arm, space),) = design.settings.arms.items()
    assert (arm, space.search["algorithm.lr"].high, design.settings.asha) == ("ddqn", 0.5, None)
    assert "model.dropout" not in space.search
    assert {candidate.experiment.zone.share for candidate in design.every()} == {"raw"}


LR = "algorithm.lr: {low: 1e-4, high: 1e-2}"
TEN = list(range(1, 11))


@pytest.mark.parametrize(
    ("section", "line", "message"),
    [
        ("metrik: sdr", 3, "Did you mean metric?"),
        ("mode: best\narms: {a: {}}", 3, "sweep.mode cannot be"),
        ("seeds: [1, 1]\narms: {a: {}}", 3, "given 2 times"),
        ("seeds: 2", 2, "nothing to compare"),
        ("arms: [a, b]", 3, "should be a section"),
        ("arms:\n  a: {}\n  b: {algorithm.lrr: 1}", 5, "Did you mean lr?\nThis is in the arm b."),
        ("arms:\n  a: {zone.share: none, zone.radius: 1}", 4, "zone.radius has no effect"),
        ("arms:\n  ../a: {}", 4, "cannot name an arm's folder"),
        ("arms:\n  a: {}\n  A: {}", 5, "cannot name an arm's folder"),
        ("arms:\n  a-confirm: {}", 4, "cannot name an arm's folder"),
        ("arms:\n  a: {extends: spraed}", 4, "Did you mean spread?"),
        ("arms:\n  a: {extends: table2_ours}", 4, "is a sweep"),
        ("arms: {ab: {}}\nonly: [abc]", 4, "Did you mean ab?"),
        ("arms: {a: {}}\ntrials: 5", 4, "sweep.trials has no effect"),
        ("arms: {a: {}, b: {}}\nasha: {}", 4, "sweep.asha has no effect"),
        ("arms:\n  a: {}\n  b: {evaluation.episodes: 5}", 3, "the same episodes"),
        (f"arms:\n  a: {{search: {{{LR}}}}}\n  b: {{}}", 5, "Configs for each: a 20, b 1."),
        ("grid:\n  algorithm.lr: 0.1", 4, "should be a list"),
        ("grid:\n  algorithm.lr: []", 4, "at least 1 item"),
        ("grid:\n  algorithm.lr: [0.1, 0.1]", 4, "listed twice"),
        ("grid:\n  algorithm.lr:\n  - 0.1\n  - -1", 6, "This is in algorithm.lr=-1."),
        ("grid:\n  algoritm.lr: [0.1]", 4, "Did you mean algorithm?"),
        ("grid:\n  algorithm.clip: [0.1, 0.2]", 4, "no effect"),
        (f"grid: {{gae.epochs: {TEN}, gae.seed: {TEN}, steps: {[*TEN, 11]}}}", 2, "1,100 configs"),
        (f"grid:\n  steps: [4000]\nsearch:\n  {LR}", 4, "do not mix"),
        ("search:\n  algorithm.lr: {low: 1, high: 0.1}", 4, "low must be below high"),
        ("search:\n  algorithm.lr: {low: 0, high: 1, log: true}", 4, "above 0 on a log scale"),
        ("search:\n  algorithm.lr: {low: 0.1, hihg: 1}", 4, "Did you mean high?"),
        ("search:\n  algorithm.gamma: {low: 0.5, high: 1.5}", 4, "algorithm.gamma=1.5"),
        ("search:\n  algorithm.batch_size: {low: 8, high: 64}", 4, "without `integer: true`"),
        ("search:\n  zone.share: [none, graph]", 3, "make an arm of each"),
        (
            "search:\n  algorithm.buffer: [100000, 500]\n  rollout.envs: [51, 10]",
            4,
            "algorithm.buffer=500 rollout.envs=51",
        ),
    ],
)
def test_a_fault_is_refused_with_its_line(declare, section, line, message):
    with pytest.raises(InputError, match=rf"s\.yaml, line {line}\b(?s:.*){re.escape(message)}"):
        load_sweep(declare(section))


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("zone.share=raw", "override sweep.arms.b.zone.share"),
        ("algorithm.lr=0.5", "varied by the sweep"),
        ("gae.epochs=3", "no effect in any arm"),
    ],
)
def test_an_override_that_would_be_ignored_is_refused(declare, override, message):
    path = declare(
        "arms: {b: {zone.share: none}, c: {zone.share: raw}}\ngrid: {algorithm.lr: [0.1, 0.2]}"
    )
    with pytest.raises(InputError, match=message):
        load_sweep(path, [override])


@pytest.mark.parametrize("metric", ["return", "return_by_role.auv", "reward_task"])
@pytest.mark.parametrize("preset", ["usv_auv_reward_search", "usv_auv_reward_terms"])
def test_reward_weights_cannot_be_scored_by_the_reward(preset, metric):
    with pytest.raises(InputError, match=r"reward\.distance differs between configs.*such as sdr"):
        load_sweep(preset, [f"sweep.metric={metric}"])


def test_the_return_may_score_configs_that_are_paid_alike(declare):
    path = declare("grid: {algorithm.reward_transform: [none, sqrt]}", base="usv_auv")
    assert len(load_sweep(path, ["env.kwargs.reward.distance=1"]).fixed()) == 2


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("metric: sdrr\narms: {a: {}}", "line 3: sweep.metric.*Did you mean sdr?"),
        ("show: [visit]\narms: {a: {}}", "line 3: sweep.show.*Did you mean visits?"),
        ("arms: {a: {algorithm.name: dqn}}", "Algorithms that fit.*\n.*the arm a"),
        ("grid: {rollout.runners: [0, 9999], rollout.envs: [9999]}", "10000 CPUs"),
    ],
)
def test_configs_are_checked_against_the_env_and_the_machine(
    declare, section, message, monkeypatch
):
    # Other tests may have left this process connected to their Ray.
    monkeypatch.setattr("bridgezone.platform.resources.has_cluster", lambda: False)
    with pytest.raises(InputError, match=message):
        check_design(load_sweep(declare(section, base="usv_auv")))


def test_each_command_points_to_the_other():
    with pytest.raises(InputError, match="bridgezone sweep"):
        load_experiment("table2_ours")
    with pytest.raises(InputError, match=r"no `sweep:` section.*bridgezone train"):
        load_sweep("spread")
    with pytest.raises(InputError, match=r"Did you mean sweep\?"):
        load_sweep({"extends": "spread", "sweeps": {}})


def test_check_shows_how_the_arms_differ_and_what_it_all_costs():
    text = describe_sweep("table2_ours")
    assert "Arm dqn: 1 config\n  zone.share=none\n  algorithm.name=dqn\n" in text
    assert text.endswith("3 configs × 10 seeds = 30 trials")
