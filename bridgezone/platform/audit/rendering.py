"""`bridgezone render`: an episode as a film and, for a mission, its tracks."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from bridgezone.algorithms.episodes import Player
from bridgezone.envs.ids import USV_AUV
from bridgezone.envs.protocol import ByRole, View
from bridgezone.envs.usv_auv.env import UsvAuvEnv
from bridgezone.errors import InputError
from bridgezone.platform.audit.episode import Choice, Episode, choose
from bridgezone.platform.layers import Overrides
from bridgezone.platform.outputs import output_path, require_free
from bridgezone.reports.audit.films import FILMS, MAX_FPS
from bridgezone.storage.files import write_bytes


def render(
    path: str | Path,
    *,
    seed: int | None = None,
    episode: int = 0,
    out: str | Path | None = None,
    overrides: Overrides = (),
    revoke: Sequence[str] = (),
    fps: float | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Films the evaluation episode with this reset seed, and returns the files written."""
    choice = choose(path, overrides, seed, episode, revoke)
    files = [target := output_path(out, choice.file_stem, list(FILMS))]
    require_free(files, overwrite)
    if fps is not None and not 0.1 <= fps <= MAX_FPS:
        raise InputError(f"--fps must be 0.1 to {MAX_FPS}, not {fps:g}.")
    with closing(Episode(choice)) as played:
        stage, fleets = played.stage, []
        if stage.mission:
            files += [target.with_name(f"{target.stem}_tracks.{kind}") for kind in ("png", "csv")]
            require_free(files, overwrite)
        film = FILMS[target.suffix.lower()](fps or min(stage.fps, MAX_FPS), stage.least_steps)
        with closing(film):
            for moment in played.moments():
                if film.wants(moment.step) or moment.actions is None:
                    film.add(moment.step, _required(stage.picture(), choice))
                if stage.mission:
                    fleets.append(stage.mission.world.fleets[0].copy())
            contents = [film.finish()]
        if stage.mission:
            contents += _tracks(choice, stage.mission, np.stack(fleets))
    for file, content in zip(files, contents, strict=True):
        write_bytes(file, content)
    return files


def _required(picture: np.ndarray | None, choice: Choice) -> np.ndarray:
    if picture is None:
        raise InputError(
            f"{choice.experiment.env.id} draws no pictures. A PettingZoo env must list rgb_array "
            "in metadata['render_modes'] and take render_mode, and a batched env needs render()."
        )
    return picture


def _tracks(choice: Choice, mission: UsvAuvEnv, fleets: np.ndarray) -> list[bytes]:
    """The plot and the CSV. The plot compares this episode with the paper's two moorings."""
    from bridgezone.reports.audit.tracks import tracks_csv, tracks_figure  # matplotlib is slow.

    config = mission.config
    width, height = config.area
    flights = {f"As flown ({config.usv_control})": fleets}
    # A mission made by the user's own code may not take the settings that moor its USV.
    moorings = [(width / 2, height / 2), (0, 0)] if choice.experiment.env.id == USV_AUV else []
    for x, y in moorings:
        flights[f"USV fixed at ({x:g}, {y:g})"] = _flown_moored(choice, mission, [x, y])
    return [tracks_figure(config, mission.world.nodes[0], flights), tracks_csv(config, fleets)]


def _flown_moored(choice: Choice, mission: UsvAuvEnv, place: list[float]) -> np.ndarray:
    """A learned USV stays an agent, so that it shares what it did before."""
    experiment, config = choice.experiment, mission.config
    control = "learned" if config.usv_control == "learned" else "fixed"
    mooring = {"usv_control": control, "usv": {"launch": [place] * config.usvs}}
    env = experiment.env.model_copy(update={"kwargs": experiment.env.kwargs | mooring})
    moored = replace(choice, experiment=experiment.model_copy(update={"env": env}))
    with closing(Episode(moored)) as played:
        assert played.stage.mission is not None
        fleets = played.stage.mission.world.fleets
        return np.stack([fleets[0].copy() for _ in played.moments(_Moored(played.policy))])


class _Moored:
    def __init__(self, player: Player) -> None:
        self.player, self.reset = player, player.reset

    def act_batched(self, view: View) -> ByRole:
        actions = self.player.act_batched(view)
        return {role: 0 * each if role == "usv" else each for role, each in actions.items()}
