import csv

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

import bridgezone
from bridgezone.platform.audit.rendering import render
from bridgezone.reports.audit import films, tracks

GAME = {"env": {"id": "classic/tictactoe_v3"}, "zone": {"share": "none"}}


def test_mpe2_becomes_a_gif_of_the_chosen_episode(muted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    short = {"env.kwargs.max_cycles": 3}
    [first], [other] = (render(muted, episode=episode, overrides=short) for episode in (0, 5))
    assert other.name == f"{muted.name}_seed0_episode5.gif"
    with Image.open(first) as gif:
        assert gif.n_frames <= 4 and np.asarray(gif.convert("RGB")).std() > 0
    assert first.read_bytes() != other.read_bytes()


def test_a_turn_based_game_is_filmed_to_its_last_move(untrained, tmp_path):
    [path] = render(untrained(GAME), out=tmp_path / "game.gif")
    with Image.open(path) as gif:
        assert 6 <= gif.n_frames <= 10


def test_a_mission_gets_an_mp4_and_its_tracks(mission, tmp_path, monkeypatch):
    flown, draw = {}, tracks.tracks_figure
    monkeypatch.setattr(tracks, "tracks_figure", lambda *all: flown.update(all[2]) or draw(*all))
    film, plot, table = render(mission, out=tmp_path / "é b" / "a.mp4")
    assert imageio_ffmpeg.count_frames_and_secs(film)[0] == 31
    assert Image.open(plot).size[0] > 1000
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert len(rows) == 31 * 5
    errors = [float(r["error_m"]) for r in rows if r["vehicle"] != "usv_0" and r["step"] != "0"]
    evaluation = bridgezone.evaluate(mission, episodes=1, seeds=[0])["seeds"]["0"]["evaluation"]
    rms = np.sqrt(np.mean(np.square(errors)))
    assert rms == pytest.approx(evaluation["localization_rmse"], rel=1e-3)
    for x in (0, 100):
        fleets = flown[f"USV fixed at ({x}, {x})"]
        assert set(fleets["x"][:, 0]) == set(fleets["y"][:, 0]) == {x}
        assert (fleets["x"][0, 1:] == flown["As flown (learned)"]["x"][0, 1:]).all()


def test_no_file_is_replaced_unasked(mission, tmp_path):
    kept = tmp_path / "a_tracks.csv"
    kept.write_text("mine")
    with pytest.raises(bridgezone.InputError, match=r"a_tracks\.csv already exists"):
        render(mission, out=tmp_path / "a.gif")
    assert list(tmp_path.iterdir()) == [kept] and kept.read_text() == "mine"
    planned = {"env.kwargs.usv_control": "planned", "env.kwargs.max_cycles": 2}
    render(mission, out=tmp_path / "a.gif", overwrite=True, overrides=planned)
    assert kept.read_text().startswith("step,")


@pytest.mark.parametrize("name", ["TurnTaking", "Fleet"])
def test_an_env_without_pictures_is_refused(untrained, tmp_path, name):
    run = untrained({"env": {"id": f"tests.toy_envs:{name}"}, "zone": {"share": "raw"}})
    with pytest.raises(bridgezone.InputError, match="draws no pictures"):
        render(run, out=tmp_path / "a.mp4")
    assert not any(tmp_path.iterdir())


def test_a_long_gif_keeps_evenly_spaced_steps_and_the_last(tmp_path, monkeypatch):
    monkeypatch.setattr(films, "MAX_GIF_FRAMES", 8)
    gif = films.Gif(10)
    for step in range(27):
        if gif.wants(step) or step == 26:
            picture = np.zeros((3, 27, 3), np.uint8)
            picture[:, step] = 255
            gif.add(step, picture)
    (tmp_path / "a.gif").write_bytes(gif.finish())
    with Image.open(tmp_path / "a.gif") as film:
        steps = [film.seek(i) or np.argmax(film.convert("L")) for i in range(film.n_frames)]
    assert steps == [0, 4, 8, 12, 16, 20, 24, 26]
