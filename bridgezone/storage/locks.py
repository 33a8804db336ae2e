"""Keeps a second command from writing to a folder."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from bridgezone.errors import InputError
from bridgezone.storage import remote
from bridgezone.storage.files import write_bytes

LOCK = ".lock"
RENEW_SECONDS = 2.0
MISSED_RENEWALS = 5


def locked(folder: Path) -> AbstractContextManager[None]:
    busy = InputError(f"Another command is writing to {remote.location(folder)}.")
    return (_lease if remote.is_mirrored(folder) else _file_lock)(folder / LOCK, busy)


@contextmanager
def _file_lock(path: Path, busy: InputError) -> Iterator[None]:
    """The system drops the lock when its holder dies."""
    lock = FileLock(path, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise busy from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _lease(path: Path, busy: InputError) -> Iterator[None]:
    """Object storage has no locks. The holder keeps rewriting a file, and stops when it dies."""

    def read() -> bytes | None:
        remote.download(path)
        return path.read_bytes() if path.exists() else None

    def renew() -> bytes:
        write_bytes(path, token := uuid.uuid4().hex.encode())
        return token

    def keep_renewing() -> None:
        while not released.wait(RENEW_SECONDS):
            with suppress(remote.StoreError):
                renew()

    if (found := read()) is not None:
        for _ in range(MISSED_RENEWALS):
            time.sleep(RENEW_SECONDS)
            if read() not in (found, None):
                raise busy
    # Of two commands that start together, the later writer wins.
    ours = renew()
    time.sleep(RENEW_SECONDS / 4)
    if read() != ours:
        raise busy
    released = threading.Event()
    renewing = threading.Thread(target=keep_renewing, daemon=True)
    renewing.start()
    try:
        yield
    finally:
        released.set()
        renewing.join()
        remote.remove(path)
