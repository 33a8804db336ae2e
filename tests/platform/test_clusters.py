"""Real Ray on two nodes, each with one CPU and one logical GPU, and a real S3 protocol."""

import json
import signal
import socket
import sys
import tempfile
from collections import Counter
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import ray
from moto.server import ThreadedMotoServer
from pyarrow.fs import FileSystem
from ruamel.yaml import YAML

import bridgezone
from bridgezone.errors import InputError
from bridgezone.storage import locks, remote
from bridgezone.storage.checkpoints import Checkpoints
from bridgezone.storage.run_folder import Run
from bridgezone.storage.sweep_folder import Sweep
from tests.clusters import LoopbackCluster, finished, wait_for
from tests.mishaps import curves, logged_steps

pytestmark = pytest.mark.xdist_group("clusters")

S3 = {
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_EC2_METADATA_DISABLED": "true",
}
SHORT = ["steps=6400", "evaluation.episodes=2", "evaluation.progress_episodes=1"]


@pytest.fixture(scope="module")
def s3():
    """Gives the URI of a key."""
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    port = server.get_host_and_port()[1]
    query = f"?endpoint_override=127.0.0.1:{port}&scheme=http&region=us-east-1"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in S3.items():
            patch.setenv(name, value)
        FileSystem.from_uri(f"s3://lab{query}&allow_bucket_creation=true")[0].create_dir("lab")
        yield lambda key, bucket="lab": f"s3://{bucket}/{key}{query}"
    server.stop()


@pytest.fixture(scope="module")
def cluster(private_cache):
    # Not under pytest's folder, whose path is too long for a socket's.
    with tempfile.TemporaryDirectory() as folder:
        cluster = LoopbackCluster(Path(folder), **S3)
        try:
            cluster.add("worker")
            yield cluster
        finally:
            cluster.close()


MY_ENV = """
import json, pathlib, time
import ray, bridgezone
from bridgezone.envs.mpe.speaker_listener import SpeakerListener

class Mine(SpeakerListener):
    def __init__(self, copies, notes):
        super().__init__(copies)
        self.notes, self.map = pathlib.Path(notes), pathlib.Path("maps/a.txt").read_text()
        self.stepped = 0
        if ray.is_initialized():
            self.node = ray.get_runtime_context().get_node_id()
            seen = [self.node, self.map, __file__, bridgezone.__file__]
            with open(self.notes / "seen", "a") as file:
                print(json.dumps(seen), file=file)

    def advance(self, actions):
        self.stepped += self.copies == 10
        # Past a checkpoint, the runner waits for the test to kill a node.
        if self.stepped == 65 and not (self.notes / "killed").exists():
            (self.notes / "waiting").touch()
            while not (self.notes / "killed").exists():
                time.sleep(0.1)
        return super().advance(actions)
"""
MY_EXPERIMENT = """
extends: speaker_listener
steps: 1000
env: {id: "my_env.py:Mine", kwargs: {notes: NOTES}}
gae: {observations: 500, epochs: 2}
algorithm: {warmup: 200}
rollout: {envs: 10, length: 5, runners: 1}
evaluation: {episodes: 3, progress_episodes: 1}
"""


def test_a_run_on_s3_with_the_users_code_survives_a_lost_node(cluster, s3, tmp_path):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps" / "a.txt").write_text("a map")
    (tmp_path / "my_env.py").write_text(MY_ENV)
    (tmp_path / "mine.yaml").write_text(MY_EXPERIMENT.replace("NOTES", str(tmp_path)))
    uri = s3("runs/é a")

    training = cluster.start(
        "train", "mine.yaml", "--out", uri, "--address", cluster.address, cwd=tmp_path
    )
    try:
        wait_for((tmp_path / "waiting").exists, training)
        with pytest.raises(InputError, match="Another command"):
            bridgezone.resume(uri)
        cluster.kill("worker")
        (tmp_path / "killed").touch()
        cluster.add("worker")
    finally:
        result = finished(training)

    assert result.returncode == 0, result.stderr
    seen = [json.loads(line) for line in (tmp_path / "seen").read_text().splitlines()]
    in_workers = [line for line in seen if "runtime_resources" in line[3]]
    assert len({node for node, *_ in in_workers}) == 3
    assert all(text == "a map" and str(tmp_path) not in file for _, text, file, _ in in_workers)

    run = Run.open(uri)
    entry = run.seeds[0]
    assert (entry["status"], entry["env_steps"], entry["retries"]) == ("done", 1000, 1)
    steps = list(range(50, 1001, 50))
    assert logged_steps(run.seed(0)) == curves(run.seed(0).path)["schedule/lr"] == steps
    assert run.seed(0).checkpoints.steps() == [800, 1000]
    assert not list(run.path.rglob("checkpoints/*"))
    assert bridgezone.evaluate(uri)["seeds"]["0"]["evaluation"] == entry["evaluation"]
    assert bridgezone.load_policy(uri).roles[0].name == "speaker"
    with pytest.raises(InputError, match=r"already holds a run.*resume 's3://lab/runs/é a"):
        bridgezone.train("spread", out=uri)


def test_a_sweep_on_s3_runs_the_users_env_on_the_cluster(cluster, s3, tmp_path):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps" / "a.txt").write_text("a map")
    (tmp_path / "my_env.py").write_text(MY_ENV)
    config = {"extends": "spread", "env": {"id": "my_env.py:Mine"}}
    config["env"]["kwargs"] = {"notes": str(tmp_path)}
    config["sweep"] = {"grid": {"algorithm.lr": [1e-3, 2e-3]}, "seeds": 1, "confirm": 0}
    (tmp_path / "mine.json").write_text(json.dumps(config))

    result = cluster.run("sweep", "mine.json", *SHORT, "--out", s3("sweep"), cwd=tmp_path)

    assert result.returncode == 0, result.stderr
    assert [entry["status"] for entry in Sweep.open(s3("sweep")).ranking] == ["done", "done"]
    assert any("runtime_resources" in line for line in (tmp_path / "seen").read_text().splitlines())


def test_s3_keeps_two_checkpoints_and_takes_over_a_dead_writers_lock(s3, monkeypatch):
    monkeypatch.setattr(locks, "RENEW_SECONDS", 0.05)
    folder = remote.local(s3("abandoned"))
    locks.write_bytes(folder / locks.LOCK, b"of a command that was killed")
    checkpoints = Checkpoints(folder / "checkpoints")
    with locks.locked(folder):
        for steps in (1, 2, 3):
            checkpoints.save(steps, {"steps": np.array(steps)})
    checkpoints.path(3).unlink()
    assert sorted(path.stem[-1] for path in remote.stored(folder)) == ["2", "3"]
    assert checkpoints.latest() == {"steps": 3}


def test_a_missing_bucket_or_key_is_named(s3):
    with pytest.raises(InputError, match=r"s3://lab/nothing.* is not a run folder"):
        bridgezone.evaluate(s3("nothing"))
    with pytest.raises(InputError, match="Cannot use s3://absent/a"):
        bridgezone.train("spread", out=s3("a", bucket="absent"))


@pytest.mark.parametrize("uri", ["ftp://lab/a", "s3://", "s3://lab/../a", "s3://key:word@lab/a"])
def test_a_bad_uri_is_refused(uri):
    with pytest.raises(InputError, match="URI") as refusal:
        remote.local(uri)
    assert "word" not in str(refusal.value)


def test_an_address_without_a_cluster_is_refused_at_once(tmp_path):
    from bridgezone.platform.ray_start import _require_listening

    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(InputError, match=f"No Ray cluster answers at {address}"):
            _require_listening(address)
        with pytest.raises(InputError, match="use ray job submit"):
            _require_listening(f"ray://{address}")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_storage_that_only_one_node_sees_is_refused_before_training(cluster):
    """Each process has a /proc/self/cwd of its own, and only the head's is the driver's."""
    head = cluster.folder / "head"
    result = cluster.run("train", "spread", "--out", "/proc/self/cwd/run", cwd=head)
    assert result.returncode == 1
    assert "does not see /proc/self/cwd/run. Give --out a folder that all" in result.stderr
    assert not (head / "run").exists()


def test_a_seed_that_cannot_fit_is_refused_unless_the_cluster_can_grow(cluster, tmp_path):
    arguments = ["train", "spread", "rollout.runners=4", "--out", "run"]
    refused = cluster.run(*arguments, cwd=tmp_path)
    need = "A seed needs 5 CPUs (1 for itself + 4 for rollout.runners), and the cluster has"
    assert (refused.returncode, refused.stderr) == (1, f"Error: {need} 2.\n")
    assert not list(tmp_path.iterdir())

    cluster.add("scaled", group="workers")
    waiting = cluster.start(*arguments, cwd=tmp_path)
    try:
        assert waiting.stderr.readline() == f"{need} 3. Waiting for it to grow.\n"
        waiting.send_signal(signal.SIGTERM)
    finally:
        result = finished(waiting)
        cluster.kill("scaled")
    assert result.returncode == 130
    assert Run.open(tmp_path / "run").seeds[0]["status"] == "interrupted"


# Eight real trials would import RLlib eight times. This one only says where it was put.
PLACED = """
import json, os, pathlib, sys, time
import ray
from ray import tune
import bridgezone
from bridgezone.platform import tuning

notes = pathlib.Path.cwd()

class Placed(tune.Trainable):
    def step(self):
        gpu = f"{ray.get_runtime_context().get_node_id()}:{os.environ['CUDA_VISIBLE_DEVICES']}"
        share = self.trial_resources.bundles[0]["GPU"]
        (notes / f"placed_{self.config['seed']}").write_text(json.dumps([gpu, share]))
        while len(list(notes.glob("placed_*"))) < 8:
            time.sleep(0.1)
        return {"done": True, "timesteps_total": 1, "steps_per_second": 1,
                "final_evaluation": {"return": 0.0}}

tuning.SeedTrial = Placed
bridgezone.train("spread", seeds=8, overrides=["resources.cpus=0.25"], out="run")
"""


def test_eight_seeds_run_at_once_with_four_on_each_gpu(cluster, tmp_path):
    result = cluster.run("-c", PLACED, cwd=tmp_path, program=sys.executable)
    assert result.returncode == 0, result.stderr
    placed = Counter(tuple(json.loads(path.read_text())) for path in tmp_path.glob("placed_*"))
    assert [(share, count) for (_, share), count in placed.items()] == [(0.25, 4), (0.25, 4)]


def test_a_submitted_job_trains_into_a_shared_folder(cluster, tmp_path):
    """Its seed is given a GPU that is only logical, so it also falls back to the CPU."""
    (tmp_path / "sent").mkdir()
    (tmp_path / "sent" / "mine.yaml").write_text("extends: spread\n")
    programs = Path(sys.executable).parent
    submit = ["job", "submit", f"--address=http://{cluster.dashboard}", "--working-dir=sent", "--"]
    train = [str(programs / "bridgezone"), "train", "mine.yaml", *SHORT, "--out", f"{tmp_path}/run"]
    result = cluster.run(*submit, *train, cwd=tmp_path, program=str(programs / "ray"))
    assert result.returncode == 0, result.stdout + result.stderr
    assert Run.open(tmp_path / "run").seeds[0]["status"] == "done"


def test_the_cluster_launchers_file_fits_rays_schema():
    schema = Path(ray.__file__).parent / "autoscaler" / "ray-schema.json"
    file = Path(__file__).parents[2] / "deploy" / "cluster.yaml"
    jsonschema.validate(YAML(typ="safe").load(file), json.loads(schema.read_text()))
