"""Every request to stop becomes Ctrl-C, on which Tune ends its trials in good order."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bridgezone.platform.ray_start import import_path


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C only sets the event. A second one interrupts as usual."""
    requested = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield requested
        return

    def request(*_: object) -> None:
        requested.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    before = signal.signal(signal.SIGINT, request)
    try:
        yield requested
    finally:
        signal.signal(signal.SIGINT, before)


def run_in_child(module: str, arguments: list[str]) -> None:
    """Run a module that uses `interrupted_with_parent`, and wait for it even after Ctrl-C."""
    child = subprocess.Popen(
        [sys.executable, "-m", module, *arguments],
        env=os.environ | import_path(),
        stdin=subprocess.PIPE,
        # Or the terminal's Ctrl-C would reach it twice, which Tune takes as "stop at once".
        start_new_session=True,
    )
    try:
        child.wait()
    finally:
        child.communicate()
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)


@contextmanager
def interrupted_with_parent() -> Iterator[None]:
    """The parent holds our input open. It closes when the parent asks us to stop, or dies."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=watch, daemon=True).start()
    with suppress(KeyboardInterrupt):
        yield
