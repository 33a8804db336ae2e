"""What the channels and actions of mpe2's agents stand for, read from the env's own world."""

from collections.abc import Callable, Iterable
from typing import Any

MOVES = ("stay", "left", "right", "down", "up")
COLOURS = ("red", "green", "blue")
VELOCITY, POSITION = ["velocity x", "velocity y"], ["x", "y"]
NEAREST_ONLY = ("num_agent_neighbors", "num_landmark_neighbors", "radius")
"""With any of these options, a channel tells of whichever entity is near."""


def channel_names(raw: Any, name: str) -> list[str]:
    """Empty where a channel has no fixed meaning, or the scenario is not one of mpe2's."""
    package, _, scenario = type(raw.scenario).__module__.rpartition(".")
    varies = any(getattr(raw.scenario, option, None) is not None for option in NEAREST_ONLY)
    if varies or not package.startswith("mpe2.") or scenario not in SCENARIOS:
        return []
    return SCENARIOS[scenario](_agent(raw, name), raw.world)


def action_names(raw: Any, name: str) -> list[str]:
    """Of each choice or, if actions are continuous, of each strength."""
    agent = _agent(raw, name)
    moves = list(MOVES) if agent.movable else []
    words = [] if agent.silent else _numbered("say", raw.world.dim_c)
    if raw.continuous_actions or not (moves and words):
        return moves + words
    return [f"{move}, {word}" for word in words for move in moves]


def _agent(raw: Any, name: str) -> Any:
    return next(agent for agent in raw.world.agents if agent.name == name)


def _numbered(stem: str, count: int) -> list[str]:
    return [f"{stem} {index}" for index in range(count)]


def _each(entities: Iterable[Any], *measures: str) -> list[str]:
    return [f"{entity.name} {measure}" for entity in entities for measure in measures]


def _offsets(entities: Iterable[Any]) -> list[str]:
    return _each(entities, "dx", "dy")


def _colour(whose: str) -> list[str]:
    return [f"{whose} {colour}" for colour in COLOURS]


def _others(agent: Any, world: Any) -> list[Any]:
    return [other for other in world.agents if other is not agent]


def _simple(agent: Any, world: Any) -> list[str]:
    return VELOCITY + _offsets(world.landmarks)


def _placed(agent: Any, world: Any) -> list[str]:
    return VELOCITY + POSITION + _offsets(x for x in world.landmarks if not _is_wall(x))


def _is_wall(landmark: Any) -> bool:
    return getattr(landmark, "boundary", False)


def _adversary(agent: Any, world: Any) -> list[str]:
    goal = [] if agent.adversary else ["goal dx", "goal dy"]
    return goal + _offsets(world.landmarks + _others(agent, world))


def _crypto(agent: Any, world: Any) -> list[str]:
    secret, key, heard = (_numbered(stem, world.dim_c) for stem in ("secret", "key", "message"))
    return secret + key if agent.speaker else heard if agent.adversary else key + heard


def _push(agent: Any, world: Any) -> list[str]:
    landmarks, others = _offsets(world.landmarks), _offsets(_others(agent, world))
    if agent.adversary:
        return VELOCITY + landmarks + others
    own = [*VELOCITY, "goal dx", "goal dy", *_colour("own")]
    return own + landmarks + _each(world.landmarks, *COLOURS) + others


def _reference(agent: Any, world: Any) -> list[str]:
    return _simple(agent, world) + _colour("partner's goal") + _numbered("message", world.dim_c)


def _speaker_listener(agent: Any, world: Any) -> list[str]:
    if not agent.movable:
        return _colour("goal")
    return _simple(agent, world) + _numbered("message", world.dim_c)


def _spread(agent: Any, world: Any) -> list[str]:
    others = _others(agent, world)
    heard = _each(others, *_numbered("message", world.dim_c))
    return _placed(agent, world) + _offsets(others) + heard


def _prey_velocities(agent: Any, world: Any) -> list[str]:
    return _each((other for other in _others(agent, world) if not other.adversary), *VELOCITY)


def _tag(agent: Any, world: Any) -> list[str]:
    return _placed(agent, world) + _offsets(_others(agent, world)) + _prey_velocities(agent, world)


def _world_comm(agent: Any, world: Any) -> list[str]:
    hidden = [f"in {forest.name}" for forest in world.forests]
    if agent.adversary:
        return _tag(agent, world) + hidden + _numbered("message", world.dim_c)
    seen = _placed(agent, world) + _offsets(_others(agent, world))
    return seen + hidden + _prey_velocities(agent, world)


def _treasure(agent: Any, world: Any) -> list[str]:
    """Others and treasures are listed nearest first."""
    kinds = len(world.treasure_types)
    holds = _numbered("holds", kinds)
    other = ["dx", "dy", *VELOCITY, *_numbered("deposit", kinds), *holds]
    treasure = ["dx", "dy", *_numbered("type", kinds)]
    names = POSITION + VELOCITY + (holds if agent.collector else [])
    for stem, count, measures in (
        ("near agent", len(world.agents) - 1, other),
        ("near treasure", len(world.landmarks), treasure),
    ):
        names += [f"{slot} {measure}" for slot in _numbered(stem, count) for measure in measures]
    return names


SCENARIOS: dict[str, Callable[[Any, Any], list[str]]] = {
    "collect_treasure": _treasure,
    "simple": _simple,
    "simple_adversary": _adversary,
    "simple_crypto": _crypto,
    "simple_formation": _placed,
    "simple_line": _placed,
    "simple_push": _push,
    "simple_reference": _reference,
    "simple_speaker_listener": _speaker_listener,
    "simple_spread": _spread,
    "simple_tag": _tag,
    "simple_world_comm": _world_comm,
}
