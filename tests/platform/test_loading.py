import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from bridgezone.envs.config import ZoneConfig
from bridgezone.errors import InputError
from bridgezone.platform.config import Experiment
from bridgezone.platform.listing import described_presets
from bridgezone.platform.loading import (
    dump_experiment,
    experiment_dict,
    load_experiment,
    load_settings,
)

PRESETS, _ = described_presets()
CLEAN = """\
steps: 1000000
env:
  id: mpe/simple_spread_v4
  kwargs:
    N: 3
  wrappers: [a]
zone:
  radius: 2.5
gae:
  epochs: 3
algorithm:
  name: ddqn
  lr: 0.0001
  epsilon_end: 0.1
"""
DATA = YAML(typ="safe").load(CLEAN)
EXPECTED = Experiment.model_validate(DATA)


@pytest.fixture
def write(tmp_path):
    def write(content, name="a.yaml"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def refusal(source, overrides=()):
    with pytest.raises(InputError) as caught:
        load_experiment(source, overrides)
    return str(caught.value)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (CLEAN, "a.yml"),
        (CLEAN, "é b.YAML"),
        (CLEAN.encode("utf-8-sig"), "a.yaml"),
        (CLEAN.encode("utf-16"), "a.yaml"),
        (CLEAN.replace("\n", "\r\n"), "a.yaml"),
        (CLEAN.replace("\n", "  # é: 1\n\n"), "a.yaml"),
        (f"---\n{CLEAN}---\n", "a.yaml"),
        (CLEAN + "model:\n  graph:\nrollout:\n", "a.yaml"),
        (CLEAN.replace("1000000", "1e6").replace("0.0001", "1e-4"), "a.yaml"),
        (CLEAN.replace("1000000", "1_000_000").replace("0.0001", "!!float 1E-4"), "a.yaml"),
        (CLEAN.replace("zone:\n  radius", "zone.radius"), "a.yaml"),
        (CLEAN.replace("  lr: 0.0001", "  <<: {lr: 0.0001, name: ppo}"), "a.yaml"),
        (json.dumps(DATA, separators=(",", ":")), "a.json"),
        (json.dumps(DATA, indent="\t").encode("utf-8-sig"), "a.json"),
    ],
    ids=range(14),
)
def test_each_form_reads_like_the_clean_file(write, content, name):
    assert load_experiment(write(content, name)) == EXPECTED


def test_a_mapping_and_a_home_path_are_sources(write, tmp_path, monkeypatch):
    write(CLEAN)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert load_experiment("~/a.yaml") == load_experiment(DATA) == EXPECTED


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("1e3", 1000), ("1_000", 1000), ("1e-4", 0.0001), ("2.0", 2.0), ("-.5", -0.5)],
        *[("no", False), ("'no'", "no"), ("None", None), ("2024-01-02", "2024-01-02")],
        *[("a.b:c", "a.b:c"), ("a=b", "a=b"), ("{1: [2]}", {1: [2]}), ("'1e3'", "1e3")],
        ('"\\ud83d\\ude00"', "😀"),
    ],
)
def test_values_in_env_kwargs(text, value):
    read = load_experiment(DATA, [f"env.kwargs.x={text}"]).env.kwargs["x"]
    assert read == value
    assert type(read) is type(value)


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        ("radius", "raduis", ["line 8", "zone.raduis", "Did you mean radius?"]),
        ("epsilon_end", "epsilon_ned", ["line 14", "Did you mean epsilon_end?"]),
        ("steps", "lr", ["line 1", "algorithm.lr"]),
        ("epsilon_end", "lr", ["line 14", "lr is a duplicate", "line 13"]),
        ("steps: 1000000", "zone.radius: 1", ["line 8", "zone.radius is a duplicate"]),
        ("1000000", "true", ["line 1", "steps should be a number, not true"]),
        ("1000000", "1.5", ["line 1", "steps should be an integer, not 1.5"]),
        ("1000000", "-5", ["line 1", "steps should be greater than 0, not -5"]),
        ("1000000", "", ["line 1", "steps should be an integer, not null"]),
        ("0.0001", "fast", ["line 13", "algorithm.lr should be a number"]),
        ("0.0001", ".nan", ["line 13", "finite"]),
        ("ddqn", "DDQM", ["line 12", "Did you mean ddqn?"]),
        ("radius: 2.5", "share: grahp", ["line 8", "Did you mean graph?"]),
        ("radius: 2.5", "bridges: {min_arity: 9}", ["line 8", "zone.bridges: min_arity (9)"]),
        ("  id: mpe/simple_spread_v4\n", "", ["line 2", "env.id is required"]),
        ("[a]", "[{a: 3}]", ["line 6", "env.wrappers.0.a should be a section"]),
        ("[a]", "[a", ["not valid YAML", "from line 6"]),
        ("  radius", "\tradius", ["line 8", "tabs"]),
        ("steps: ", "steps:\xa0", ["no-break spaces"]),
        ("  radius", "\xa0\xa0radius", ["line 8", "no-break spaces"]),
        ("steps", "```yaml\nsteps", ["line 1", "Remove the ```"]),
        ("N: 3", "{N:3}", ["line 5", "space after its colon"]),
        ("N: 3", "N: !!python/name:os.getcwd", ["line 5", "tag"]),
        ("zone:", "---\nzone:", ["line 8", "second YAML document"]),
        ("ddqn", "ppo", ["line 14", "epsilon_end has no effect when algorithm.name is ppo"]),
        ("radius: 2.5", "share: raw", ["line 10", "gae.epochs has no effect", "line 8"]),
        ("epochs: 3", "vectorizer: {precision: 1}", ["line 10", "numeric (the default)"]),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(write, old, new, parts):
    path = write(CLEAN.replace(old, new))
    message = refusal(path)
    assert all(part in message for part in [str(path), *parts]), message


@pytest.mark.parametrize(
    ("override", "part"),
    [
        ("algorithm.lrr=1", "Did you mean lr?"),
        ("steps", "key=value"),
        ("steps=", "key=value"),
        ("zone..radius=1", "not a key"),
        ("model.hidden=[64,true]", "model.hidden.1 should be a number"),
        ("model.hidden=[64", "not valid YAML"),
        ("model.hidden=64", "should be a list"),
        ("algorithm=ppo", "section"),
        ("algorithm.clip=0.1", "no effect when algorithm.name is ddqn"),
        ("description=3", "quotes"),
    ],
)
def test_a_bad_override_is_quoted(override, part):
    message = refusal(DATA, [override])
    assert message.startswith(f"override {override}: ")
    assert part in message


def test_overrides_as_text_and_as_mappings_agree():
    typed = load_experiment(
        DATA, ["model.hidden=[64,8]", "zone.radius=null", "steps=1", "steps=2e6"]
    )
    assert (typed.model.hidden, typed.zone.radius, typed.steps) == ([64, 8], None, 2_000_000)
    mapping = {"model.hidden": np.array([64, 8]), "zone": {"radius": None}, "steps": 2e6}
    assert load_experiment(DATA, mapping) == typed
    assert "cannot be saved" in refusal(DATA, {"env.kwargs.f": print})


def test_extends_merges_mappings_and_replaces_lists(write):
    write(CLEAN, "base.yaml")
    child = write("extends: ../base.yaml\nzone:\nenv: {kwargs: {M: 1}, wrappers: [b]}", "sub/b.yml")
    loaded = load_experiment(child)
    assert (loaded.env.kwargs, loaded.env.wrappers) == ({"N": 3, "M": 1}, ["b"])
    assert loaded.zone == EXPECTED.zone


def test_inherited_keys_that_lose_their_effect_are_dropped():
    loaded = load_experiment(DATA, ["algorithm.name=ppo", "zone.share=none"])
    assert (loaded.algorithm.name, loaded.algorithm.lr) == ("ppo", 1e-4)
    assert loaded.zone == ZoneConfig(share="none")
    assert loaded.gae == Experiment.model_fields["gae"].default
    assert "gae" not in experiment_dict(loaded)
    assert "no effect" in refusal(DATA, ["gae.lr=0.1", "zone.share=none"])


def test_a_typo_is_refused_even_in_a_dropped_section(write):
    assert "epochs?" in refusal(write(CLEAN.replace("epochs", "epoch")), ["zone.share=none"])


def test_another_env_drops_the_inherited_arguments():
    env = load_experiment(DATA, ["env.kwargs.M=1", "env.id=other:make"]).env
    assert (env.kwargs, env.wrappers) == ({"M": 1}, [])
    assert load_experiment(DATA, [f"env.id={EXPECTED.env.id}"]) == EXPECTED


def test_an_algorithm_with_no_name_is_ppo():
    assert load_experiment({"env.id": "a", "algorithm.lr": 0.1}).algorithm.name == "ppo"
    assert "ppo (the default)" in refusal({"env.id": "a", "algorithm.tau": 0.1})


def test_limits(write):
    write("extends: a.yaml", "b.yaml")
    assert "loop" in refusal(write("extends: b.yaml"))
    for index in range(20):
        last = write(f"extends: {index - 1}.yaml", f"{index}.yaml")
    assert "more than 16 files" in refusal(last)
    assert "256 KiB" in refusal(write("#" * 300_000))
    assert "20 levels" in refusal(write("a: " + "[" * 100_000))
    bomb = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}]\n" for n in range(12))
    assert "10,000 values" in refusal(write(f"k0: &k0 1\n{bomb}"))
    assert "anchor" in refusal(write("a: &a [*a]"))


def test_sources_that_cannot_be_read(write, tmp_path):
    assert "No such file" in refusal(tmp_path / "missing.yaml")
    assert "line 1: extends:" in refusal(write("extends: missing.yaml"))
    assert "line 2" in refusal(write("steps: 1\n# é\n".encode("cp1252") + CLEAN.encode()))
    assert "mapping" in refusal(write("- 1"))
    assert "a.yaml: env is required" in refusal(write(""))


scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(),
    st.sampled_from(["no", "None", "1e3", "1_0", ".inf", "a: b", "0x1f", "~", "="]),
)


@given(st.dictionaries(st.text(), scalars | st.lists(scalars, max_size=3), max_size=4))
def test_any_env_arguments_survive_a_dump(tmp_path_factory, kwargs):
    experiment = load_experiment({"env": {"id": "a", "kwargs": kwargs}})
    path = tmp_path_factory.getbasetemp() / "dump.yaml"
    path.write_bytes(dump_experiment(experiment).encode())
    assert load_experiment(path).env.kwargs == kwargs


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_survives_a_dump(write, name):
    env = ["env.id=mpe/simple_tag"] if name == "basic" else []
    experiment = load_experiment(name, env)
    assert experiment.description == PRESETS[name] != ""
    assert load_experiment(write(f"extends: {name}"), env) == experiment
    assert load_experiment(write(dump_experiment(experiment))) == experiment
    assert load_experiment(json.loads(json.dumps(experiment_dict(experiment)))) == experiment


def test_other_models_load_the_same_way(write):
    assert load_settings(ZoneConfig, None, ["radius=1e1"]) == ZoneConfig(radius=10)
    assert load_settings(ZoneConfig, write("radius: 1"), ["share=none"]) == ZoneConfig(share="none")


def test_loading_imports_nothing_heavy():
    script = (
        "import sys; from bridgezone.platform.loading import *;"
        f"[load_experiment(name) for name in {list(PRESETS)} if name != 'basic'];"
        "print({'numpy', 'numba', 'torch', 'ray'} & set(sys.modules))"
    )
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root).strip() == b"set()"


def test_an_unknown_preset_names_the_nearest(write, monkeypatch):
    monkeypatch.setattr(
        "bridgezone.platform.loading.preset_files", lambda: {"spread": write(CLEAN)}
    )
    assert load_experiment("spread") == EXPECTED
    assert "Did you mean spread?" in refusal("spraed")


@pytest.mark.parametrize("env", ["bridgezone/usv_auv_v0", "bridgezone/usv_auv"])
def test_the_usv_env_has_its_arguments_checked(write, env):
    path = write(f"env:\n  id: {env}\n  kwargs:\n    sea:\n    usv: {{max_speed: 3}}\n")
    assert load_experiment(path).env.kwargs == {"usv": {"max_speed": 3}}
    fixed = load_experiment(path, ["env.id=bridgezone/usv_auv_v0", "env.kwargs.usv_control=fixed"])
    assert fixed.env.kwargs == {"usv": {}, "usv_control": "fixed"}
    assert "Did you mean auvs?" in refusal(path, ["env.kwargs.auvss=3"])
    assert "env.kwargs.auv.depth should be greater" in refusal(path, ["env.kwargs.auv.depth=-1"])
    assert "no effect" in refusal(path, ["env.kwargs.links.usv_usv=0.5"])
    path = write(path.read_text().replace("sea:", "auvs: true"))
    assert "line 4: env.kwargs.auvs should be a number" in refusal(path)
