"""What run.json says: package versions, the env that was trained on, and its roles."""

import platform
from importlib.metadata import version
from typing import Any

import numpy as np
from gymnasium import spaces

from bridgezone.envs.parts import Part
from bridgezone.envs.protocol import ActionSpace, Role
from bridgezone.platform.plan import Plan
from bridgezone.storage.files import reading
from bridgezone.storage.run_folder import Run
from bridgezone.user_code.references import portable

PACKAGES = (
    "bridgezone",
    "ray",
    "torch",
    "torch-geometric",
    "transformers",
    "numpy",
    "numba",
    "gymnasium",
    "pettingzoo",
    "mpe2",
    "supersuit",
)


def describe(plan: Plan) -> dict[str, Any]:
    return {
        "versions": {"python": platform.python_version()} | {p: version(p) for p in PACKAGES},
        "env": {
            "id": portable(plan.experiment.env.id),
            "backend": plan.backend,
            "state_size": plan.state_size,
        },
        "roles": [describe_role(role) for role in plan.roles],
    }


def describe_role(role: Role) -> dict[str, Any]:
    space = role.action_space
    actions: dict[str, Any]
    if isinstance(space, spaces.Discrete):
        actions = {"count": int(space.n)}
    elif isinstance(space, spaces.MultiDiscrete):
        actions = {"counts": space.nvec.tolist()}
    else:
        # JSON has no infinity.
        actions = {
            side: [bound if np.isfinite(bound) else None for bound in getattr(space, side).tolist()]
            for side in ("low", "high")
        }
    return {
        "name": role.name,
        "agents": list(role.agents),
        "team": role.team,
        "channels": role.channels,
        "parts": [part._asdict() | {"shape": list(part.shape)} for part, _ in role.spans],
        "actions": actions,
    }


def roles_in(run: Run) -> tuple[Role, ...]:
    with reading(run.path / "run.json"):
        return tuple(
            Role(
                name=role["name"],
                agents=tuple(role["agents"]),
                observation_space=spaces.Box(-np.inf, np.inf, (role["channels"],), np.float32),
                action_space=_action_space(role["actions"]),
                team=role["team"],
                parts=tuple(
                    Part(part["name"], part["kind"], tuple(part["shape"]))
                    for part in role.get("parts", ())
                ),
            )
            for role in run.description()["roles"]
        )


def state_size_in(run: Run) -> int:
    with reading(run.path / "run.json"):
        return run.description()["env"].get("state_size", 0)


def _action_space(actions: dict[str, Any]) -> ActionSpace:
    if "count" in actions:
        return spaces.Discrete(actions["count"])
    if "counts" in actions:
        return spaces.MultiDiscrete(actions["counts"])
    low, high = (
        np.array([open_end if bound is None else bound for bound in actions[side]], np.float32)
        for side, open_end in (("low", -np.inf), ("high", np.inf))
    )
    return spaces.Box(low, high)
