"""What the connected Ray's nodes have, and whether they can all work on a folder."""

import os
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from bridgezone.errors import InputError
from bridgezone.platform.resources import Node
from bridgezone.storage import remote
from bridgezone.storage.files import write_bytes

# Tune hands these to its trials.
_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_NEEDED = ("bridgezone", "torch", "pettingzoo")


def resources() -> list[Node]:
    return [node["Resources"] for node in _alive()]


def can_grow() -> bool:
    """KubeRay and the cluster launcher, which autoscale, put every node in a group."""
    return any(node["Labels"].get("ray.io/node-group") for node in _alive())


def require_access(folder: Path, modules: Sequence[str]) -> None:
    """Every node that could run a seed must find these modules, and read and write the folder."""

    # Nested, so that it is sent whole to a node that may lack this package.
    def fault(place: str, needed: list[str]) -> str | None:
        from importlib.util import find_spec

        if missing := [name for name in needed if find_spec(name) is None]:
            return (
                f"cannot import {missing[0]}. Install it on every node. Code of your own is "
                "sent along if you name it as file.py:name"
            )
        from bridgezone.storage import files, remote

        remote.download(path := remote.local(place))
        if not path.exists():
            return "does not see FOLDER. Give --out a folder that all nodes share, or an S3 URI"
        files.write_bytes(path, b"")
        return None

    if "runtime_resources" in folder.parts:
        raise InputError(
            "A submitted job works in a folder that Ray deletes. Give --out an absolute path or an "
            "S3 URI."
        )
    mark = folder / f".probe-{uuid.uuid4().hex}"
    keys = {name: os.environ[name] for name in _KEYS if name in os.environ}
    task: Any = ray.remote(num_cpus=0, runtime_env={"env_vars": keys})(fault)
    write_bytes(mark, b"")
    try:
        working = [node for node in _alive() if node["Resources"].get("CPU")]
        answers = [
            task.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
            ).remote(remote.location(mark), [*_NEEDED, *modules])
            for node in working
        ]
        for node, answer in zip(working, answers, strict=True):
            try:
                found = ray.get(answer)
            except RayError as error:
                found = f"cannot use FOLDER: {getattr(error, 'cause', error)}"
            if found:
                name = f"{node['NodeManagerHostname']} ({node['NodeID'][:8]})"
                found = found.replace("FOLDER", remote.location(folder), 1)
                raise InputError(f"The node {name} {found}.")
    finally:
        remote.remove(mark)


def _alive() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]
