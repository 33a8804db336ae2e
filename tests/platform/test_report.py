"""Whole reports."""

import csv
import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from bridgezone.errors import InputError
from bridgezone.platform.commands import report as command
from bridgezone.platform.outputs import output_path
from bridgezone.platform.reporting import report
from bridgezone.storage.report_folder import ReportFolder
from bridgezone.storage.run_folder import Run
from tests.browser import open_page
from tests.made_up_runs import make_run

ODD = '=1+1 <img src="x.png"><script>alert(1)</script> $\\nothing{$ _名'
FIXTURES = Path(__file__).parents[1] / "fixtures" / "format_1"


def rows(folder, name):
    with (folder / "tables" / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Arms with many seeds, with failed seeds, and with one longer seed."""
    home, sdr = tmp_path_factory.mktemp("study"), {"sdr": 10.0}
    graph = make_run(home / "a", [-7.0, -8.0, -9.0, -20.0], metrics=sdr, sent=168.0)
    failing = [-8.0, "failed", -10.0, "interrupted"]
    raw = make_run(home / "b", failing, "zone.share=raw", metrics=sdr, sent=56.0)
    long = make_run(home / "c", [-17.0], "zone.share=none", "steps=300000", metrics=sdr, sent=0.0)
    return report({"graph": graph, ODD: raw, "_long": long}, out=home / "report")


def test_the_tables_hold_the_known_answers(study):
    graph, raw, long, random, scripted = rows(study.page.parent, "results")
    assert [graph[key] for key in ("Seeds", "Mean", "IQM")] == ["4", "-11.0", "-8.5"]
    assert [raw[key] for key in ("Arm", "Seeds", "Unfinished")] == [f"'{ODD}", "2", "2"]
    assert [raw[key] for key in ("Mean", "Mean low", "Mean high")] == ["-9.0", "-10.0", "-8.0"]
    assert [long[key] for key in ("Mean", "Mean low", "Env steps")] == ["-17.0", "", "300000"]
    assert float(random["Mean"]) < -35 < -8 < float(scripted["Mean"])

    pair = rows(study.page.parent, "comparisons")[0]
    assert (pair["Second"], float(pair["P(first beats second)"])) == ("graph", 3.5 / 8)
    costs = rows(study.page.parent, "metrics")
    assert [row["bytes sent"] for row in costs] == ["168.0", "56.0", "0.0"]
    assert float(costs[0]["sdr"]) == pytest.approx(10.15)


def test_the_notes_say_what_is_missing(study):
    notes = "\n".join(*study.notes.values())
    assert "2 of 4 seeds finished (1 failed, 1 interrupted)" in notes
    assert "no interval (“_long”)" in notes
    assert "different numbers of env steps" in notes


def test_every_figure_is_a_png_and_an_svg(study):
    figures = study.page.parent / "figures"
    for name in ("learning", "returns", "improvement", "bytes", "metrics"):
        with Image.open(figures / f"{name}.png") as image:
            assert len(image.getcolors(1 << 24)) > 50
        assert ElementTree.parse(figures / f"{name}.svg").getroot().tag.endswith("svg")
        assert "<!-- _long" in (figures / f"{name}.svg").read_text()


def test_the_page_stands_alone_and_names_stay_text(study, tmp_path):
    (tmp_path / "alone.html").write_bytes(study.page.read_bytes())
    with open_page(tmp_path / "alone.html", width=420) as visit:
        page = visit.page
        assert page.locator("#results td:first-child").all_inner_texts()[1] == ODD
        assert "<b>listener</b>" in page.locator("#unfinished").inner_text()
        assert page.locator("script, b").count() == 0
        assert page.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 5
        assert page.evaluate("document.documentElement.scrollWidth") <= 420
        links = page.evaluate("[...document.links].map(link => link.getAttribute('href'))")
    assert (visit.requests, visit.errors) == ([], [])
    assert links
    assert all((study.page.parent / link).is_file() for link in links)


def test_marl_evals_layout(study):
    data = json.loads((study.page.parent / "marl_eval.json").read_text())
    arms = data["mpe"]["simple_speaker_listener_v4"]
    assert {name: list(runs) for name, runs in arms.items()} == {
        "graph": ["run_1", "run_2", "run_3", "run_4"],
        ODD: ["run_1", "run_2"],
        "_long": ["run_1"],
    }
    run = arms["graph"]["run_1"]
    assert list(run) == [*(f"step_{index}" for index in range(1, 6)), "absolute_metrics"]
    assert run["step_5"] == {"step_count": 100_000, "return": [-7.0], "sdr": [10.0]}
    assert run["absolute_metrics"] == {"return": [-7.0], "sdr": [10.0]}


def test_real_runs_need_neither_ray_nor_torch_and_give_the_same_files_again(tmp_path):
    code = (
        "import sys; from bridgezone.platform.reporting import report;"
        "report(sys.argv[1], out=sys.argv[2]); assert not {'ray', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, FIXTURES / "ppo", tmp_path / "a"], check=True)
    report(FIXTURES / "ppo", out=tmp_path / "b")
    [seed] = Run.open(FIXTURES / "ppo").seeds.values()
    assert float(rows(tmp_path / "a", "results")[0]["Mean"]) == seed["evaluation"]["return"]
    for file in filter(Path.is_file, (tmp_path / "a").rglob("*")):
        assert file.read_bytes() == (tmp_path / "b" / file.relative_to(tmp_path / "a")).read_bytes()


def test_runs_with_no_result_still_give_a_report(tmp_path):
    make_run(tmp_path / "failed", ["failed", "running"])
    infinite = Run(make_run(tmp_path / "infinite", [-7.0, -8.0], "zone.share=raw"))
    entry = infinite.seeds[0]
    infinite.record({0: entry | {"evaluation": entry["evaluation"] | {"return": None}}})
    waiting = Run(make_run(tmp_path / "waiting", [], preset="spread"))
    waiting.record({0: {"status": "pending", "env_steps": 0}})
    made = report(tmp_path, out=tmp_path / "report", baselines=False)
    assert [row["Mean"] for row in rows(made.page.parent, "results")] == [""] * 3
    assert [path.name for path in made.page.parent.glob("figures/*.png")] == ["learning-1.png"]


def test_the_command_takes_names_and_skips_an_earlier_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_run("lr=0.1", [-7.0])
    make_run("b", [-8.0], "zone.share=raw")
    ReportFolder(Path("report")).write({"index.html": b"old"})
    app = typer.Typer()
    app.command()(command.report)
    result = CliRunner().invoke(app, ["lr=0.1", "[b]k=2=b", "report", "--no-baselines"])
    assert result.exit_code == 0, result.output
    assert [row["Arm"] for row in rows(Path("report"), "results")] == ["lr=0.1", "[b]k=2"]
    assert "[b]k=2" in result.output
    assert "report/index.html" in result.output


def test_a_report_replaces_only_an_earlier_reports_files(tmp_path):
    folder = ReportFolder(tmp_path)
    folder.write({"index.html": b"1", "figures/old.png": b"1", "tables/edited.tex": b"1"})
    (tmp_path / "figures/mine.png").write_text("mine")
    (tmp_path / "tables/edited.tex").write_text("mine")
    for name in ("figures/mine.png", "tables/edited.tex"):
        with pytest.raises(InputError, match=name):
            folder.write({"index.html": b"2", name: b"2"})
        assert (tmp_path / "index.html").read_text() == "1"
    folder.write({"index.html": b"2"})
    kept = {path.name: path.read_text() for path in tmp_path.glob("*/*")}
    assert kept == {"mine.png": "mine", "edited.tex": "mine"}
    assert (tmp_path / "index.html").read_text() == "2"


@pytest.mark.parametrize("out", [".", "index.html", "index.html/inside"])
def test_a_page_or_a_file_in_the_way_is_refused_at_once(out, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match="--out"):
        report("never read", out=tmp_path / out)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("index.html", "mine")
    ]


@pytest.mark.parametrize("kind", [str, Path])
@pytest.mark.parametrize(
    ("out", "message"),
    [("s3://bucket/x.html", "on this machine"), ("~nobody_/x.html", "no home folder ~nobody_")],
)
def test_an_out_that_is_no_local_place_is_refused(kind, out, message):
    with pytest.raises(InputError, match=message):
        report("never read", out=kind(out))
    with pytest.raises(InputError, match=message):
        output_path(kind(out), "episode", [".html"])
