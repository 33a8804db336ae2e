"""Users' own files: loading them, and the copy that a run keeps."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bridgezone
from bridgezone.envs.registry import make_env
from bridgezone.errors import InputError
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.plan import make_plan
from bridgezone.platform.run_code import save_experiment
from bridgezone.storage.run_folder import Run
from bridgezone.user_code import allowing, load, needs
from tests.toy_envs import Echo

MY_ENV = """
from pathlib import Path

import helpers
from tests.toy_envs import Echo

BONUS = float((Path(__file__).parent / "bonus.txt").read_text())


class Maze(Echo):
    def reset(self, seed=None, options=None):
        level = "ab"[bool(seed)]
        with open(f"maps/{level}.txt") as file:
            self.pay = float(file.read()) + BONUS + helpers.EXTRA
        return super().reset(seed)

    def step(self, actions):
        observations, _, *rest = super().step(actions)
        return observations, {"echo_0": self.pay}, *rest

    def never_called(self):
        from tools.drawing import draw


def unchanged(env):
    return env
"""
PROJECT = {
    "my_env.py": MY_ENV,
    "helpers.py": "EXTRA = 100",
    "tools/__init__.py": "",
    "tools/drawing.py": "from .colours import RED",
    "tools/colours.py": "RED = 1",
    "bonus.txt": "10",
    "maps/a.txt": "1",
    "maps/b.txt": "1",
}
BYSTANDERS = ["notes.txt", "other.py", ".env", "maps/.x.txt", "maps/secret.txt", "runs/old/a.txt"]
CONFIG = """
steps: 24
env: {id: "my_env.py:Maze"}
zone: {share: none}
rollout: {envs: 2, length: 6}
evaluation: {episodes: 2, progress_episodes: 1}
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def project(tmp_path):
    files = PROJECT | dict.fromkeys(BYSTANDERS, "0") | {"maze.yaml": CONFIG}
    return write(tmp_path / "mon projet v1.2 é", files)


def saved(source, folder, overrides=()):
    run = Run.at(folder)
    return run, save_experiment(run, make_plan(load_experiment(source, overrides)).experiment)


def copied(run):
    code = run.path / "code"
    return {file.relative_to(code).as_posix() for file in code.rglob("*") if file.is_file()}


def reward(experiment, seed=1):
    env = make_env(experiment.env, experiment.sharing, 1)
    env.reset([seed])
    return env.step({"echo": np.zeros((1, 1), int)}).outcome.rewards.item()


def test_a_run_copies_what_the_code_needs_and_nothing_else(project, tmp_path):
    run, experiment = saved(project / "maze.yaml", tmp_path / "run")
    assert copied(run) == set(PROJECT)
    assert str(tmp_path) not in run.config.read_text()
    assert save_experiment(run, experiment) == experiment
    assert not (run.path / "code_2").exists()
    shutil.rmtree(project)
    moved, before = run.path.rename(tmp_path / "moved"), Path.cwd()
    assert reward(load_experiment(moved / "config.yaml")) == 111
    assert Path.cwd() == before


@pytest.mark.parametrize(
    ("pattern", "levels"),
    [("level_*.map", ["level_1.map", "level_2.map"]), ("w/*/a.map", ["w/x/a.map", "w/y/a.map"])],
)
def test_levels_that_the_code_picks_from_a_listing_are_all_copied(tmp_path, pattern, levels):
    code = f"""
from glob import glob
from tests.toy_envs import Echo

def Maze():
    with open(min(glob({pattern!r}))):
        return Echo()
"""
    files = {"my_env.py": code, "maze.yaml": CONFIG} | dict.fromkeys([*levels, "notes.txt"], "1")
    run, _ = saved(write(tmp_path / "project", files) / "maze.yaml", tmp_path / "run")
    assert copied(run) == {"my_env.py", *levels}


def test_a_model_folder_is_found_beside_its_config(project):
    (project / "text.yaml").write_text(f"{CONFIG}model: {{text_model: tools}}")
    assert load_experiment(project / "text.yaml").model.text_model == str(project / "tools")


def test_overrides_are_relative_to_the_working_folder(project, tmp_path, monkeypatch):
    (project / "envs").mkdir()
    for name in ("my_env.py", "bonus.txt"):
        (project / name).rename(project / "envs" / name)
    monkeypatch.chdir(project)
    overrides = ["env.id=envs/my_env.py:Maze", "env.wrappers=[{'envs/my_env.py:unchanged': {}}]"]
    run, experiment = saved("spread", tmp_path / "run", overrides)
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(project)
    assert reward(experiment) == 111
    assert reward(saved(run.config, tmp_path / "again")[1]) == 111


def test_runs_with_files_of_one_name_do_not_collide(project, tmp_path):
    _, first = saved(project / "maze.yaml", tmp_path / "first")
    write(project, {"helpers.py": "EXTRA = 2000"})
    assert reward(load_experiment(project / "maze.yaml")) == 2011
    _, second = saved(project / "maze.yaml", tmp_path / "second")
    assert [reward(each) for each in (first, second, first)] == [111, 2011, 111]
    assert "helpers" not in sys.modules


def test_another_process_can_unpickle_a_users_class(tmp_path):
    write(tmp_path, {"my.callback.py": "class Note:\n    text = 'hello'"})
    pickled = pickle.dumps(load(f"{tmp_path}/my.callback.py:Note", "callbacks"))
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).text)"
    assert subprocess.check_output([sys.executable, "-c", script], input=pickled) == b"hello\n"


def test_a_secret_is_copied_only_when_it_is_listed(project, tmp_path):
    write(project, {"helpers.py": "EXTRA = float(open('.env').read())"})
    with pytest.raises(InputError, match=r"\.env.*env\.files"):
        saved(project / "maze.yaml", tmp_path / "run")
    assert not any((tmp_path / "run").iterdir())
    run, _ = saved(project / "maze.yaml", tmp_path / "run", ["env.files=[.env]"])
    assert copied(run) == {*PROJECT, ".env"}


def test_data_named_by_an_absolute_path_stays_where_it_is(project, tmp_path):
    write(
        project, {"big/a": "5", "helpers.py": f"EXTRA = int(open('{project}/big' + '/a').read())"}
    )
    run, experiment = saved(project / "maze.yaml", tmp_path / "run")
    assert copied(run) == set(PROJECT) and reward(experiment) == 16


def test_modules_from_a_folder_that_the_code_puts_on_the_path_are_copied(project, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    helpers = "import sys; sys.path.append('lib'); from maze_library import EXTRA"
    write(project, {"helpers.py": helpers, "lib/maze_library.py": "EXTRA = 0"})
    run, _ = saved(project / "maze.yaml", project / "runs" / "new")
    assert copied(run) == {*PROJECT, "lib/maze_library.py"}


def test_a_pattern_leaves_out_environments_runs_and_secrets(project, tmp_path):
    write(project, {"venv/pyvenv.cfg": "", "venv/lib/a.py": "", "runs/old/run.json": ""})
    run, _ = saved(project / "maze.yaml", tmp_path / "run", ["env.files=['*']"])
    assert copied(run) == {*PROJECT, "notes.txt", "other.py", "maze.yaml"}


@pytest.mark.parametrize(
    ("files", "override", "message"),
    [
        ({}, "env.id=absent.py:Maze", "there is no file .*absent.py"),
        ({}, "env.id=my_env.py:Mase", "Did you mean Maze"),
        ({}, "env.id=my_env:Maze", "write my_env.py:Maze"),
        ({"helpers.py": "\n1 / 0"}, "steps=24", r"helpers\.py, line 2: ZeroDivisionError"),
        ({"helpers.py": "def"}, "steps=24", r"SyntaxError.*helpers\.py, line 1"),
        ({}, "env.files=[absent]", "matches no file"),
        ({}, "env.files=[../x]", "must be a path inside"),
        ({"big.txt": "0" * 2**20}, "env.files=[big.txt]", "at most 1 MiB.*big.txt"),
    ],
)
def test_faults_are_named_and_nothing_is_written(project, monkeypatch, files, override, message):
    monkeypatch.chdir(write(project, files))
    monkeypatch.setattr(needs, "MOST_BYTES", 2**20)
    with pytest.raises(InputError, match=message):
        saved("maze.yaml", "run", [override])
    assert not (project / "run").exists()


def test_reading_a_config_runs_no_code(project):
    write(project, {"my_env.py": "open('ran', 'w')"})
    id = load_experiment(project / "maze.yaml").env.id
    with allowing(False), pytest.raises(InputError, match="trust_code"):
        load(id, "env.id")
    assert not (project / "ran").exists()


@pytest.mark.xdist_group("runs")
def test_a_moved_run_trains_evaluates_and_guards_its_code(local_ray, project, tmp_path):
    overrides = {"env.wrappers": [f"{project}/my_env.py:unchanged"], "rollout.runners": 1}
    run = bridgezone.train(
        project / "maze.yaml", overrides=overrides, out=tmp_path / "a", quiet=True
    )
    assert run.seeds[0]["evaluation"]["return"] == 333
    assert run.description()["env"]["id"] == "my_env.py:Maze"
    shutil.rmtree(project)
    moved = run.path.rename(tmp_path / "moved")

    with pytest.raises(InputError, match=r"env\.wrappers.*trust_code=True"):
        bridgezone.load_policy(moved)
    assert not any(f"{moved}/code" in name for name in sys.modules)
    policy = bridgezone.load_policy(moved, trust_code=True)
    assert policy.act(policy.wrap(Echo()).reset()[0]).keys() == {"echo_0"}
    assert bridgezone.evaluate(moved)["seeds"]["0"]["evaluation"]["return"] == 333
