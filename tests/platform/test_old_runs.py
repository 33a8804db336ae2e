"""Run folders that earlier releases wrote. Add to the fixtures; never write them again."""

import shutil
from pathlib import Path

import pytest

import bridgezone
from bridgezone.storage.run_folder import Run

pytestmark = pytest.mark.xdist_group("runs")

FOLDERS = sorted((Path(__file__).parents[1] / "fixtures").glob("format_*/*"))


@pytest.fixture(params=FOLDERS, ids=lambda path: f"{path.parent.name}-{path.name}")
def old(request, tmp_path):
    return Run.open(shutil.copytree(request.param, tmp_path / "run"))


def test_evaluates_to_its_recorded_return(old):
    evaluated = bridgezone.evaluate(old.path)["seeds"]["0"]["evaluation"]
    assert evaluated["return"] == pytest.approx(old.seeds[0]["evaluation"]["return"], rel=1e-4)


def test_resumes(old, local_ray):
    history = old.seed(0).metrics.read_text()
    bridgezone.resume(old.path, overrides={"steps": 240}, quiet=True)
    assert (old.seeds[0]["status"], old.seeds[0]["env_steps"]) == ("done", 240)
    assert old.seed(0).metrics.read_text().startswith(history)
