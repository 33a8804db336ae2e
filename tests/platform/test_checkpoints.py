"""Checkpoints and half-made folders, under a full disk and after a kill."""

import subprocess
import sys

import numpy as np
import pytest

from bridgezone.errors import InputError
from bridgezone.storage.checkpoints import Checkpoints
from bridgezone.storage.run_folder import SeedFolder, creating, require_empty

# Past this limit the system refuses to write, as on a full disk.
WITH_NO_ROOM = """
import pathlib, resource, sys
import numpy as np
from bridgezone.storage.checkpoints import Checkpoints

resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
Checkpoints(pathlib.Path(sys.argv[1])).save(3, {"weights": np.ones(1000)})
"""


def test_a_full_disk_leaves_the_previous_checkpoints_whole(tmp_path):
    checkpoints = Checkpoints(tmp_path)
    for steps in (1, 2):
        checkpoints.save(steps, {"weights": np.array(steps)})
    result = subprocess.run([sys.executable, "-c", WITH_NO_ROOM, tmp_path], capture_output=True)
    assert b"OSError: Cannot write" in result.stderr
    assert sorted(tmp_path.iterdir()) == [checkpoints.path(1), checkpoints.path(2)]
    assert checkpoints.latest() == {"weights": 2}


def test_what_a_kill_left_is_ignored_and_then_removed(tmp_path):
    checkpoints = Checkpoints(tmp_path)
    checkpoints.save(1, {"weights": np.array(1)})
    (tmp_path / ".000000000002.safetensors.abc").write_bytes(b"half")
    assert checkpoints.latest() == {"weights": 1}
    checkpoints.save(2, {"weights": np.array(2)})
    assert len(list(tmp_path.iterdir())) == 2


def test_a_checkpoint_is_as_readable_as_any_other_file(tmp_path):
    Checkpoints(tmp_path).save(1, {"weights": np.array(1)})
    (tmp_path / "other").touch()
    assert len({path.stat().st_mode for path in tmp_path.iterdir()}) == 1


def test_metrics_go_back_to_the_checkpoint_despite_a_torn_line(tmp_path):
    folder = SeedFolder(tmp_path)
    for steps in (10, 20, 30):
        folder.add_metrics(steps, {"a": 1})
    folder.metrics.write_bytes(folder.metrics.read_bytes() + b'{"env_st')
    assert folder.drop_metrics_after(25) == 20
    assert folder.metrics.read_text().count("env_st") == 2


def test_a_folder_whose_making_was_cut_short_counts_as_empty(tmp_path):
    with creating(tmp_path):
        (tmp_path / "config.yaml").touch()
        require_empty(tmp_path)
    with pytest.raises(InputError, match="not an empty folder"):
        require_empty(tmp_path)
