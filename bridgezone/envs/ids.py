"""Env ids: PettingZoo's, mpe2's and ours."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pkgutil import resolve_name
from typing import Any

from bridgezone.errors import InputError

USV_AUV = "bridgezone/usv_auv_v0"
SPEAKER_LISTENER = "mpe/simple_speaker_listener_v4"
REFERENCE = "mpe/simple_reference_v3"
SPREAD = "mpe/simple_spread_v4"

SMALL_EXTRAS = {"Box2D": "Box2D", "pymunk": "pymunk", "chess": "chess", "rlcard": "rlcard"}
"""Missing modules that one wheel supplies. PettingZoo's own extras also build other packages."""


def register() -> None:
    """Add our env to PettingZoo's registry, once."""
    import pettingzoo

    if USV_AUV.replace("_v0", "-v0") not in pettingzoo.parallel_registry:
        pettingzoo.register("parallel", USV_AUV, "bridgezone.envs.usv_auv_v0:parallel_env")
        pettingzoo.register("aec", USV_AUV, "bridgezone.envs.usv_auv_v0:env")


def _specs() -> dict[str, Any]:
    """PettingZoo's specs by our spelling of the id, in the parallel form where there is one."""
    import mpe2  # noqa: F401 (importing it registers its envs)
    import pettingzoo

    register()
    specs = pettingzoo.aec_registry | pettingzoo.parallel_registry
    return {_spell(id): spec for id, spec in specs.items()}


def _spell(id: str) -> str:
    return re.sub(r"-v(\d+)$", r"_v\1", id)


def _stem(id: str) -> str:
    return re.sub(r"_v\d+$", "", id)


def known_ids() -> list[str]:
    """Every registered id, whether or not its extra is installed."""
    return sorted(_specs())


def resolve_id(id: str) -> str:
    """The id with its version: the newest, if it names none. `module:factory` stays as it is."""
    if id in (USV_AUV, SPEAKER_LISTENER, REFERENCE, SPREAD):
        return id
    if ":" in id and not id.startswith("pettingzoo.mpe"):
        return id
    id = _spell(id)
    # Of two versions of one env, the longer number is the newer.
    known = sorted(_specs(), key=lambda name: (len(name), name))
    newest = {_stem(name): name for name in known}
    resolved = id if id in known else newest.get(id)
    if resolved is None:
        by_name = {stem.rpartition("/")[2]: name for stem, name in newest.items()}
        name = _stem(re.split(r"[./]", id.partition(":")[0])[-1])
        nearest = get_close_matches(name, by_name, n=1)
        hint = f"Did you mean {by_name[nearest[0]]}?" if nearest else "See `bridgezone list`."
        raise InputError(f"There is no env {id!r}. {hint}")
    if resolved != USV_AUV:
        registered_factory(resolved)
    return resolved


def registered_factory(id: str) -> Callable[..., Any]:
    """What makes the env of a resolved id."""
    spec = _specs()[id]
    if isinstance(spec.entry_point, str):
        with naming_the_extra(id):
            resolve_name(spec.entry_point)
    return spec.make


@contextmanager
def naming_the_extra(id: str) -> Iterator[None]:
    """Turn a failed import in one of PettingZoo's envs into the command that fixes it."""
    try:
        yield
    except ImportError as error:
        family = id.partition("/")[0]
        if family not in ("atari", "butterfly", "classic", "sisl"):
            raise InputError(f"{id} cannot be imported: {error}") from error
        package = SMALL_EXTRAS.get(error.name or "", f"'pettingzoo[{family}]'")
        raise InputError(f"{id} needs a package ({error}). Run: pip install {package}") from error
