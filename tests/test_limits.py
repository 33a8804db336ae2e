"""Input past a limit of docs/limits.md is refused, and nothing waits for a slow import."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from bridgezone.errors import InputError
from bridgezone.platform.loading import load_experiment
from bridgezone.platform.pretraining import autoencoder_for

ROOT = Path(__file__).parents[1]
RUNS = ROOT / "tests/fixtures/format_1"
RUN, MISSION = RUNS / "ddqn", RUNS / "sac"
SLOW = ["torch", "ray", "torch_geometric", "transformers", "matplotlib", "igraph", "scipy.stats"]

PROGRAM = """
import json, sys
from pathlib import Path
import numpy as np
import bridgezone
from bridgezone import envs, graphs
from bridgezone.platform.cli import app

def cli(*words):
    app(" ".join(words).split(), standalone_mode=False)

def file(name, text):
    Path(name).write_text(text)
    return name

results = {}
for code in json.loads(sys.argv[1]):
    try:
        exec(code)
        error = None
    except bridgezone.InputError as refusal:
        error = str(refusal)
    results[code] = error, list(sys.modules)
Path("results.json").write_text(json.dumps(results))
"""

PROXIMITY = "from bridgezone.graphs.proximity import ProximityConfig, adjacency; "
FLATTENER = "from gymnasium.spaces import Box; from bridgezone.envs.observations import Flattener; "
MANY_ROLES = "*(f'roles.r{n}.count=1' for n in range(27))"
REFUSED = {
    "cli('check', file('a.yaml', '#' * 2**19))": "256 KiB",
    "cli('check', file('a.yaml', f'steps: {[0] * 10_001}'))": "10,000",
    "cli('check', file('a.yaml', 'steps: ' + '[' * 21 + ']' * 21))": "20 levels",
    "cli('check', [file(f'{n}.yaml', f'extends: {n + 1}.yaml') for n in range(18)][0])": "16 files",
    "cli('train spread --seeds 1001')": "1,000",
    "cli('check spread rollout.envs=10000 rollout.length=1001')": "10,000,000",
    "cli('check', file('a.yaml', 'extends: spread\\nsweep: {trials: 1001}'))": "1,000",
    FLATTENER + "Flattener(Box(0, 1, (2**22 + 1,)))": "4,194,304",
    "cli('check spread env.kwargs.N=1001')": "1,000",
    "envs.usv_auv_v0.parallel_env(auvs=257)": "256",
    "envs.usv_auv_v0.parallel_env(usvs=33)": "32",
    "envs.usv_auv_v0.parallel_env(nodes={'count': 10_001})": "10,000",
    "envs.usv_auv_v0.parallel_env(time_step=3600)": "500",
    "envs.usv_auv.best_point(np.ones((1001, 3)), 100)": "1,000",
    "graphs.knn_gabriel(np.zeros((2_000_001, 2)))": "24,000,000",
    "graphs.bridge([np.zeros((2_000_001, 2))])": "24,000,000",
    "graphs.bridge(np.zeros((2049, 1, 2)))": "2,048",
    PROXIMITY + "adjacency(np.zeros((1, 257, 2)), ProximityConfig())": "256",
    f"bridgezone.evaluate({str(RUN)!r}, episodes=1_000_001)": "1,000,000",
    f"bridgezone.inspect({str(RUN)!r}, steps=10_001)": "10,000",
    f"bridgezone.render({str(RUN)!r}, fps=51)": "50",
    f"bridgezone.render({str(MISSION)!r}, overrides=LONG)": "evaluation.max_steps",
    f"bridgezone.inspect({str(MISSION)!r}, overrides=LONG)": "evaluation.max_steps",
    "cli('network roles.C.count=1990')": "2,000",
    f"cli('network', {MANY_ROLES})": "32",
    "cli('network draws=20001')": "20,000",
    "cli('network roles.C.count=1900 draws=1000')": "fewer",
    "cli('network', file('a.graphml', ' ' * (2**25 + 1)))": "32 MiB",
    "cli('network', file('a.graphml', '<graphml>' + '<a/>' * 500_000))": "500,000",
}


def outcomes(folder, programs):
    """For each program, run in turn in one new process: its refusal, and the slow imports."""
    command = [sys.executable, "-c", PROGRAM, json.dumps(programs)]
    subprocess.run(command, cwd=folder, check=True)
    results = json.loads((folder / "results.json").read_text())
    return {code: (error, set(SLOW) & set(loaded)) for code, (error, loaded) in results.items()}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    long = "LONG = {'env.kwargs.max_cycles': 10**6}"
    return outcomes(tmp_path_factory.mktemp("limits"), [long, *REFUSED])


@pytest.mark.parametrize(("code", "limit"), REFUSED.items(), ids=range(len(REFUSED)))
def test_a_refusal_names_the_stated_limit_before_any_slow_import(refusals, code, limit):
    error, imported = refusals[code]
    assert limit.replace(",", "") in error.replace(",", "")
    assert limit in (ROOT / "docs/limits.md").read_text()
    assert not imported


def test_too_many_observations_to_pretrain_on_are_refused():
    many = {"env.kwargs.N": 50, "zone.share": "graph", "gae.observations": 10**7}
    with pytest.raises(InputError, match=r"Set gae\.observations to 894,784 or less"):
        autoencoder_for(load_experiment("spread", many), quiet=True)


def test_playing_imports_only_torch(tmp_path):
    calls = ["load_policy", "evaluate", "inspect", "render"]
    programs = [f"bridgezone.{call}({str(RUN)!r})" for call in calls]
    programs.append(f"bridgezone.evaluate({str(RUNS / 'mappo')!r})")
    assert list(outcomes(tmp_path, programs).values()) == [(None, {"torch"})] * len(programs)
