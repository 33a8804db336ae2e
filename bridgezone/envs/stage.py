"""One copy of an env as a person sees it: its picture, its scenery and the names of things."""

import os
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from bridgezone.envs.config import EnvConfig, ZoneConfig
from bridgezone.envs.from_pettingzoo import FromPettingZoo
from bridgezone.envs.in_folder import InFolder
from bridgezone.envs.mpe import names as mpe_names
from bridgezone.envs.mpe.original import is_mpe2
from bridgezone.envs.observations import Flattener
from bridgezone.envs.protocol import BatchedEnv, Role
from bridgezone.envs.registry import make_env
from bridgezone.envs.to_parallel import ParallelView
from bridgezone.envs.usv_auv.env import UsvAuvEnv
from bridgezone.envs.usv_auv.observations import AUV_CHANNELS, USV_CHANNELS
from bridgezone.envs.zones import Zoned
from bridgezone.errors import InputError
from bridgezone.user_code import working_in

DEFAULT_FPS = 10


class Stage:
    """The env as evaluation plays it, made so that it can be drawn without a display."""

    def __init__(self, config: EnvConfig, zone: ZoneConfig) -> None:
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
        self.env = make_env(config, zone, 1, evaluation=True)
        if self._waits_for_render_mode():
            self.env.close()
            kwargs = config.kwargs | {"render_mode": "rgb_array"}
            drawn = config.model_copy(update={"kwargs": kwargs})
            try:
                self.env = make_env(drawn, zone, 1, evaluation=True)
            except InputError:  # A user's factory may not pass the argument on.
                self.env = make_env(config, zone, 1, evaluation=True)
        source = self.source
        self.is_mpe2 = not isinstance(source, BatchedEnv) and is_mpe2(source)
        self.mission = source if isinstance(source, UsvAuvEnv) else None

    @property
    def _inner(self) -> BatchedEnv:
        env = self.env
        while isinstance(env, Zoned | InFolder):
            env = env.env
        return env

    @property
    def source(self) -> Any:
        """What is under every wrapper: a batched env, or a raw PettingZoo one."""
        env = self._inner
        if not isinstance(env, FromPettingZoo):
            return env
        raw = env.envs[0].unwrapped
        return raw.batched if isinstance(raw, ParallelView) else raw

    @property
    def fps(self) -> float:
        return self._metadata.get("render_fps") or DEFAULT_FPS

    @property
    def least_steps(self) -> int:
        """That an episode surely has. A mission runs its full time unless AUVs drop out."""
        config = self.mission.config if self.mission else None
        if config is None or config.dropout.auv or config.dropout.schedule:
            return 0
        return config.max_cycles

    @property
    def _metadata(self) -> dict[str, Any]:
        return getattr(self.source, "metadata", {})

    def _waits_for_render_mode(self) -> bool:
        offered = "rgb_array" in self._metadata.get("render_modes", ())
        return offered and getattr(self.source, "render_mode", None) != "rgb_array"

    def picture(self) -> np.ndarray | None:
        """uint8 [height, width, 3], or `None` if the env draws none."""
        source = self.source
        mode = "rgb_array" if isinstance(source, BatchedEnv) else getattr(source, "render_mode", "")
        if mode != "rgb_array":
            return None
        outer = self.env.env if isinstance(self.env, Zoned) else self.env
        try:
            with working_in(outer.folder) if isinstance(outer, InFolder) else nullcontext():
                picture = np.asarray(source.render())
        except NotImplementedError:
            return None
        if picture.ndim != 3 or picture.shape[2] not in (3, 4):
            raise InputError(f"The env's render() gave shape {picture.shape}, not a picture.")
        return picture[..., :3].astype(np.uint8)

    def scenery(self) -> list[dict[str, Any]] | None:
        """What a map shows beside the agents, or `None` for an env that we do not know."""
        if self.is_mpe2:
            return [
                _thing(each.name, each.state.p_pos, each.size, each.color)
                for each in self.source.world.landmarks
                if getattr(each, "alive", True) and not getattr(each, "boundary", False)
            ]
        if self.mission is None:
            return None
        config, world = self.mission.config, self.mission.world
        fleet, size = world.fleets[0], config.nodes.visit_radius
        things = [
            _thing(f"{name} target", (auv["target_x"], auv["target_y"]), size, (0.6, 0.6, 0.6))
            | {"target_of": name}
            for name, auv in zip(config.auv_names, fleet[config.usvs :], strict=True)
            if auv["active"]
        ]
        if config.usv_control != "learned":
            things += [
                _thing(name, (usv["x"], usv["y"]), size, (0.84, 0.37, 0))
                for name, usv in zip(config.usv_names, fleet, strict=False)
                if usv["active"]
            ]
        return things

    def channel_names(self, role: Role, agent: str) -> list[str]:
        """One for each channel that holds a number, in order."""
        known: list[str] = []
        if self.is_mpe2:
            known = mpe_names.channel_names(self.source, agent)
        elif self.mission is not None:
            channels = USV_CHANNELS if role.name == "usv" else AUV_CHANNELS
            known = [name.replace("_", " ") for name in channels]
        if not role.parts and isinstance(inner := self._inner, FromPettingZoo):
            env = inner.envs[0]
            id = next(each for each in env.possible_agents if str(each) == agent)
            role = replace(role, parts=Flattener(env.observation_space(id)).all_parts)
        parts = [(part, span) for part, span in role.spans if part.kind == "numbers"]
        # A wrapper that stacks or pads observations changes their length.
        if len(known) == role.channels == sum(part.size for part, _ in parts):
            return known
        return [
            f"{part.name}[{index}]" if part.name else f"channel {span.start + index}"
            for part, span in parts
            for index in range(part.size)
        ]

    def action_names(self, role: Role, agent: str) -> list[str]:
        """Of each choice of a Discrete action, or else of each of its entries."""
        space = role.action_space
        count = space.shape[0] if space.shape else int(space.n)  # type: ignore[union-attr]
        known: list[str] = []
        if self.is_mpe2:
            known = mpe_names.action_names(self.source, agent)
        elif self.mission is not None:
            known = ["east", "north"]
        stem = "entry" if space.shape else "action"
        return known if len(known) == count else [f"{stem} {index}" for index in range(count)]


def _thing(name: str, position: Any, radius: float, colour: Any) -> dict[str, Any]:
    shade = (255 * np.clip(colour[:3], 0, 1)).astype(np.uint8).tobytes().hex()
    place = [round(float(value), 4) for value in position]
    return {"name": name, "position": place, "radius": float(radius), "colour": f"#{shade}"}
