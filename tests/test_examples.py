import runpy
from pathlib import Path

from matplotlib.image import imread

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_draw_mission(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = runpy.run_path(str(EXAMPLES / "draw_mission.py"))["run"]
    assert run.seeds[0]["evaluation"]["visits"] > 4
    assert imread(run.path / "mission.png").std() > 0
