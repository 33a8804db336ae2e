"""The one way in which bridgezone starts Ray.

A bare `ray.init()` listens on the machine's network address, and its dashboard process asks the
cloud metadata addresses which provider it is on. A Ray started here does neither.
"""

import atexit
import logging
import os
import secrets
import shutil
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil

from bridgezone.errors import InputError

LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

WORKER_TUNING = {
    # Large temporary tensors otherwise go back to the system at once, and cost page faults.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    # A thread otherwise spins for milliseconds, even while the one that it awaits has no core.
    "GOMP_SPINCOUNT": "3000",
}
# Ray would start one for each CPU, and no trial could use them: theirs have other variables.
_NO_IDLE_WORKERS = {"RAY_enable_worker_prestart": "0", "RAY_prestart_worker_first_driver": "0"}
# With no dashboard nothing reads them, and each process would wait to send its last ones.
_NO_METRICS = {"RAY_enable_metrics_collection": "0"}
_S3_SETTINGS = (
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_EC2_METADATA_DISABLED",
)
_AUTOSCALER = "ray/autoscaler/_private/monitor.py"
_running_locally = threading.Event()


def has_cluster() -> bool:
    """Whether the user has connected to a Ray, or named one. It is used as it is."""
    ray = sys.modules.get("ray")
    named = os.environ.get("RAY_ADDRESS", "") not in ("", "local")
    return named or (ray is not None and ray.is_initialized())


def started_here() -> bool:
    """Whether the Ray that is running is one of ours, on this machine alone."""
    return _running_locally.is_set()


@contextmanager
def using(address: str | None) -> Iterator[None]:
    """Name a cluster, as RAY_ADDRESS does. With none, users' code may import Ray meanwhile."""
    ray = sys.modules.get("ray")
    connected = ray is not None and ray.is_initialized()
    if connected and address is not None:
        raise InputError("This program is already connected to a Ray, so leave out the address.")
    with environment({} if address is None else {"RAY_ADDRESS": address}):
        if has_cluster() and not connected:
            _require_listening(os.environ["RAY_ADDRESS"])
        with environment({} if has_cluster() else LOOPBACK_ONLY):
            yield


def usable_cpus() -> int:
    """Within a container's quota and a scheduler's allotment, even if nothing enforces that."""
    from joblib import cpu_count

    return min(cpu_count(), int(os.environ.get("SLURM_CPUS_ON_NODE", cpu_count())))


def can_start_here() -> bool:
    """False when Ray was imported for the network: it reads that choice once, on import."""
    if has_cluster() or "ray" not in sys.modules:
        return True
    from ray._private import ray_constants

    return not ray_constants.ENABLE_RAY_CLUSTER


@contextmanager
def ray_session(cpus: int | None = None) -> Iterator[None]:
    """Have Ray running. Enter this before importing Ray. A Ray that it starts, it also stops."""
    if not can_start_here():
        raise RuntimeError(
            "Ray was imported first, and would listen on the network. Enter ray_session() before "
            "importing Ray, or set RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 before that import."
        )
    local = not has_cluster()
    with environment(LOOPBACK_ONLY if local else {}):
        import ray

        if ray.is_initialized():
            yield
            return
        try:
            if local:
                _start_local(cpus)
                _running_locally.set()
            else:
                _connect()
            yield
        finally:
            if started_here():
                _end_autoscaler()
            _running_locally.clear()
            ray.shutdown()


@contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def safe_variables(home: Path) -> dict[str, str]:
    """For the processes that start a Ray. `home` is an empty folder, to stand in for the user's."""
    # With this file in HOME, Ray skips the metadata look-up.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {"HOME": str(home), "RAY_USAGE_STATS_ENABLED": "0", **LOOPBACK_ONLY}


def import_path() -> dict[str, str]:
    """Lets another process import what this one can, such as the user's env."""
    return {"PYTHONPATH": os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)}


def _require_listening(address: str) -> None:
    """Ray would go on trying for minutes."""
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    if "://" in address or not host or not port.isdecimal() or int(port) > 65_535:
        raise InputError(
            f"A cluster's address is HOST:PORT of its head node, or auto, not {address}. From a "
            "machine outside the cluster, use ray job submit."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except OSError as error:
        raise InputError(f"No Ray cluster answers at {address}: {error}") from None


def _connect() -> None:
    """Workers get this very package. A submitted job's workers have the driver's already."""
    import ray

    shipped = {
        "py_modules": [str(Path(__file__).parents[1])],
        "env_vars": WORKER_TUNING | {k: v for k, v in os.environ.items() if k in _S3_SETTINGS},
    }
    try:
        ray.init(
            logging_level=logging.ERROR,
            log_to_driver=False,
            runtime_env=None if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ else shipped,
        )
    except (ConnectionError, ray.exceptions.AuthenticationError) as error:
        raise InputError(f"Cannot join the Ray at {os.environ['RAY_ADDRESS']}: {error}") from None


def _start_local(cpus: int | None) -> None:
    import ray

    home = _private_home()
    workers = {"HOME": str(Path.home()), **WORKER_TUNING, **import_path()}
    if not {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & set(os.environ):
        workers["RAY_AUTH_TOKEN_PATH"] = str(home / ".ray" / "auth_token")
    with environment(safe_variables(home) | _NO_IDLE_WORKERS | _NO_METRICS):
        ray.init(
            address="local",
            num_cpus=cpus or usable_cpus(),
            include_dashboard=False,
            logging_level=logging.ERROR,
            log_to_driver=False,
            runtime_env={"env_vars": workers},
        )


def _end_autoscaler() -> None:
    """Ray stops its store first, then waits a second for this process, which needs the store."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(word.endswith(_AUTOSCALER) for word in child.cmdline()):
                child.kill()


@cache
def _private_home() -> Path:
    """Holds Ray's token. Ray remembers that for as long as the process lives, so this does too."""
    home = Path(tempfile.mkdtemp(prefix="bridgezone-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    # Ray would make the token too, but announces it on the terminal.
    (home / ".ray").mkdir(mode=0o700)
    (home / ".ray" / "auth_token").touch(mode=0o600)
    (home / ".ray" / "auth_token").write_text(secrets.token_hex(32))
    return home
