"""Which runs merge into an arm, which arms compare, and what they are called."""

import json

import pytest

from bridgezone.errors import InputError
from bridgezone.platform.report_inputs import read_runs
from bridgezone.reports import result_tables
from bridgezone.reports.grouping import group
from bridgezone.reports.notes import cautions
from bridgezone.storage.run_folder import Run
from bridgezone.storage.sweep_folder import Config, Sweep
from tests.made_up_runs import make_run

RAW = "zone.share=raw"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def arms(runs):
    [task] = group(read_runs(runs))
    return {arm.name: arm.values.get("return") for arm in task.arms}


@pytest.mark.parametrize(
    "folder", ["ppo_{}", "ppo{}", "ppo-seed{}", "ppo/{}", "ppo/seed_{}", "ppo-2027010{}-101500"]
)
def test_a_job_array_is_one_arm(folder):
    for seed in (2, 0, 1):
        bookkeeping = f"description=job {seed}", f"evaluate_every={5000 * (seed + 1)}"
        make_run(f"runs/{folder.format(seed)}", {seed: -7.0 - seed}, *bookkeeping, points=5)
    assert arms("runs") == {"ppo": [-7, -8, -9]}


def test_a_repeated_seed_counts_once_and_not_by_its_score():
    first = make_run("a_1", {0: -9.0, 1: "failed"})
    second = make_run("a_2", {0: -1.0, 1: -8.0, 2: -7.0})
    assert arms([first, second, "./a_1/", "."]) == {"a": [-9, -8, -7]}
    [task] = group(read_runs([first, second]))
    assert "“a”: a seed that several runs hold counts once (seed 0, 1)." in cautions(task)
    statuses = [row[2] for row in result_tables.seeds([task]).rows[task.name]]
    assert statuses == ["done"] * 3 + ["repeated"] * 2


def test_arms_whose_folders_clash_are_named_for_their_settings():
    make_run("x-20270104-101500", [-7.0])
    make_run("x-20270104-101501", [-8.0], RAW)
    assert arms(".") == {"zone.share=graph": [-7], "zone.share=raw": [-8]}


def test_names_keep_equal_configs_apart_and_cannot_join_unequal_ones():
    before, after, raw = make_run("a", [-7.0]), make_run("b", [-8.0]), make_run("c", [-9.0], RAW)
    assert arms({"Before": before, "After": [after]}) == {"Before": [-7], "After": [-8]}
    with pytest.raises(InputError, match=r"named Ours cannot be one arm.*zone\.share"):
        arms({"Ours": [before, raw]})


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ("env.wrappers=[mute]", "mpe/simple_speaker_listener_v4 (wrappers=[mute])"),
        ("env.kwargs.max_cycles=50", "mpe/simple_speaker_listener_v4 (max_cycles=50)"),
        ("evaluation.episodes=10", "mpe/simple_speaker_listener_v4 (episodes=10)"),
        ("env.id=mpe/simple_reference_v3", "mpe/simple_reference_v3"),
    ],
)
def test_arms_on_other_episodes_are_never_compared(change, name):
    tasks = group(read_runs([make_run("a", [-7.0, -8.0]), make_run("b", [-1.0, -2.0], change)]))
    assert (len(tasks), tasks[1].name) == (2, name)
    assert not any(result_tables.comparisons(tasks).rows.values())


def test_a_default_spelt_out_or_a_reward_wrapper_is_the_same_task():
    make_run("a_0", {0: -7.0})
    make_run("a_1", {1: -8.0}, "env.kwargs.max_cycles=25")
    make_run("clipped", [-9.0], "env.wrappers=[clip_reward_v0]")
    assert arms(".") == {"a": [-7, -8], "clipped": [-9]}


def test_the_copy_of_a_users_env_decides_its_task_and_that_of_a_model_does_not():
    for name, env, model in [("a", "1", "1"), ("b", "1", "2"), ("c", "2", "1")]:
        run = make_run(name, [-7.0])
        config = (run / "config.yaml").read_text()
        config = config.replace("mpe/simple_speaker_listener_v4", "code/./world.py:make")
        (run / "config.yaml").write_text(config.replace("share: graph", "share: code/./m.py:M"))
        (run / "code").mkdir()
        (run / "code/world.py").write_text("import rules")
        (run / "code/rules.py").write_text(env)
        (run / "code/m.py").write_text(model)
    tasks = group(read_runs("."))
    assert [[arm.name for arm in task.arms] for task in tasks] == [["a", "b"], ["c"]]
    assert tasks[0].name.startswith("world.py:make (code=")


def test_only_the_settings_that_differ_are_listed():
    runs = [make_run("a", [-7.0]), make_run("b", [-8.0], RAW, "algorithm.lr=0.5")]
    [task] = group(read_runs(runs))
    tables = result_tables.settings([task])
    assert tables["settings"].header == ["Arm", "zone.share", "algorithm.lr"]
    assert tables["settings"].rows[task.name][1] == ["b", "raw", "0.5"]
    [(name, others)] = tables["other-settings"].rows[task.name]
    assert name == "a"
    assert "gae.seed=0" in others


def test_rival_teams_and_mixed_versions_are_pointed_out():
    roles = [{"team": "all"}, {"team": "adversaries"}]
    for seed in range(2):
        run = Run(make_run(f"a_{seed}", {seed: -7.0}))
        run.describe({"versions": {"ray": f"2.{seed}"}, "roles": roles})
    notes = " ".join(cautions(*group(read_runs("."))))
    assert "may be rivals" in notes
    assert "different versions" in notes


def test_a_scripts_seeds_are_one_result():
    run = make_run("pilot", [950.0] * 5, "algorithm.name=scripted", preset="usv_auv")
    assert arms(run) == {"pilot": [950]}


def test_a_sweeps_winner_is_never_pooled_with_the_seeds_that_chose_it():
    make_run("s/ppo-000", [-5.0])
    make_run("s/ppo-001", [-9.0], RAW)
    make_run("s/ppo-confirm", {1000: -7.0})
    sweep = Sweep.at("s")
    sweep.settings = {"arms": {"ppo": {"search": {"a": 1}}}, "metric": "return", "mode": "max"}
    sweep.winners = {"ppo": "ppo-000"}
    sweep.configs = [Config(f"ppo-00{index}", "ppo") for index in range(2)]
    sweep.configs.append(Config("ppo-confirm", "ppo", confirms="ppo-000"))
    sweep.save()
    assert arms("s") == arms(sweep) == {"ppo": [-7]}
    assert arms(["s/ppo-000", "s/ppo-confirm"]) == {"ppo-000": [-5], "ppo-confirm": [-7]}


def test_a_line_being_written_and_values_that_are_not_finite_are_skipped():
    run = make_run("a", [-7.0], points=5)
    with (run / "seed_0/metrics.jsonl").open("a") as file:
        file.write('{"env_steps": 100001, "train/return": NaN}\n{"env_steps": 100002, "tra')
    [found] = read_runs(run)
    assert max(found.seeds[0].series["train/return"]) == 100_000


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("summary.json", "{"),
        ("summary.json", {"seeds": {"0": {"status": "done", "env_steps": 5}}}),
        ("summary.json", {"seeds": {"0": {"status": "failed", "env_steps": "many"}}}),
        ("config.yaml", "env: ["),
        ("config.yaml", "a list"),
        ("config.yaml", "env: !!python/object/apply:print []"),
        ("seed_0/metrics.jsonl", "nonsense\n"),
        ("run.json", {"format": 99}),
    ],
)
def test_a_damaged_file_is_named(file, content):
    text = content if isinstance(content, str) else json.dumps({"format": 1} | content)
    (make_run("a", [-7.0], points=5) / file).write_text(text)
    with pytest.raises(InputError, match=file):
        read_runs("a")


@pytest.mark.parametrize(("runs", "message"), [("absent", "absent is not a run"), ([], "at least")])
def test_no_runs_is_an_error(runs, message):
    with pytest.raises(InputError, match=message):
        read_runs(runs)


def make_sweep(path, configs, winners=(), metric="return", mode="max"):
    sweep = Sweep.at(path)
    sweep.configs = [Config(name, name.partition("-")[0]) for name in configs]
    spaces = {config.arm: {"search": {}} for config in sweep.configs}
    sweep.settings = {"arms": spaces, "metric": metric, "mode": mode}
    sweep.winners = {name.partition("-")[0]: name for name in winners}
    sweep.save()


def pairs(runs):
    [rows] = result_tables.comparisons(group(read_runs(runs))).rows.values()
    return rows


def test_two_sweeps_with_the_same_labels_keep_them():
    for name, lr in [("paper", "algorithm.lr=0.1"), ("ours", "algorithm.lr=0.2")]:
        make_run(f"{name}/graph", [-7.0], lr)
        make_run(f"{name}/raw", [-8.0], lr, RAW)
        make_sweep(name, ["graph", "raw"])
    assert list(arms("paper")) == ["graph", "raw"]
    assert list(arms(["paper", "ours"])) == ["paper/graph", "paper/raw", "ours/graph", "ours/raw"]


def test_a_tuned_arm_with_no_winner_or_no_fresh_seeds_is_pointed_out():
    results = {"a-000": -5.0, "a-001": -6.0, "b-000": "failed", "b-001": "failed"}
    for index, (name, result) in enumerate(results.items(), 1):
        make_run(f"s/{name}", [result], f"algorithm.lr=0.{index}", points=5)
    make_sweep("s", results, ["a-000"])
    assert arms("s") == {"a": [-5], "b-000": None, "b-001": None}
    notes = " ".join(cautions(*group(read_runs("s"))))
    assert "“a” of s is the best of 2 configs, shown on the seeds that chose it" in notes
    assert "“b” of s has no winner" in notes
    assert "“b-000”: 0 of 1 seeds finished (1 failed)" in notes


def test_pairs_are_compared_on_a_sweeps_own_metric_too():
    make_run("s/a", [-7.0, -8.0], metrics={"error": 5.0})
    make_run("s/b", [-9.0, -10.0], RAW, metrics={"error": 2.0})
    make_sweep("s", ["a", "b"], metric="error", mode="min")
    assert [row[:4] for row in pairs("s")] == [
        ["b", "a", "error (lower wins)", (1, 1, 1)],
        ["a", "b", "return", (1, 1, 1)],
    ]


@pytest.mark.parametrize(("score", "first"), [(0.5, "ppo"), (1.5, "pilot")])
def test_a_learners_seeds_are_resampled_against_a_script(score, first):
    make_run("pilot", [score] * 3, "algorithm.name=scripted", preset="usv_auv", points=5)
    make_run("ppo", [0.0, 2.0] * 20, preset="usv_auv", points=5)
    [row] = pairs(".")
    # A binomial share: 40 draws at one half have quantiles 14 and 26.
    assert (row[0], row[3], row[4]) == (first, pytest.approx((0.5, 14 / 40, 26 / 40)), 1)


def test_roles_metrics_and_image_size_make_no_other_task():
    changes = ["roles={talker: [speaker_0]}", "metrics=[x]", "metrics={x: sum}", "image_size=32"]
    runs = [make_run(f"r{n}", [-7.0], f"env.{each}", points=5) for n, each in enumerate(changes)]
    [task] = group(read_runs(runs))
    assert len(task.arms) == 4
    assert "reduce x in different ways" in " ".join(cautions(task))


@pytest.mark.parametrize(
    ("own", "teams", "rivals"),
    [
        (["all", "all"], "[[speaker], [listener]]", True),
        (["all", "all"], "[[speaker]]", True),
        ([None, None], "[[speaker, listener_0]]", False),
        (["all", "adversaries"], "[[speaker, listener]]", True),
    ],
)
def test_zone_teams_say_who_may_be_rivals(own, teams, rivals):
    roles = [
        {"name": name, "agents": [f"{name}_0"], "team": team}
        for name, team in zip(["speaker", "listener"], own, strict=True)
    ]
    Run(make_run("a", [-7.0], f"zone.teams={teams}")).describe({"versions": {}, "roles": roles})
    assert ("may be rivals" in " ".join(cautions(*group(read_runs("a"))))) == rivals
