import subprocess
import sys

from bridgezone.platform.loading import load_experiment
from bridgezone.platform.runs import prepare_run
from bridgezone.storage.run_folder import Run

SMALL = ["gae.observations=100", "gae.epochs=1", "gae.seed=77"]


def test_a_cached_autoencoder_reaches_its_run_unchanged_and_without_torch(tmp_path):
    new = prepare_run(load_experiment("speaker_listener", SMALL), quiet=True)
    trained = new.write(Run.at(tmp_path / "trained"), [0])
    script = f"""
import sys
from bridgezone.platform.training import Run, load_experiment, prepare_run
prepare_run(load_experiment("speaker_listener", {SMALL}), quiet=True).write(Run.at("cached"), [0])
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for name in ("autoencoder.json", "autoencoder.safetensors"):
        copy = Run.at(tmp_path / "cached").autoencoder / name
        assert copy.read_bytes() == (trained.autoencoder / name).read_bytes()
