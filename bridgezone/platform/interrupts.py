"""Every request to stop becomes Ctrl-C, on which Tune ends its trials in good order."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType

from bridgezone.errors import InputError
from bridgezone.platform.ray_start import import_path


@contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def interrupt(number: int, frame: FrameType | None) -> None:
        # A shell's background job starts with Ctrl-C ignored.
        handler = signal.getsignal(signal.SIGINT)
        (handler if callable(handler) else signal.default_int_handler)(number, frame)

    before = signal.signal(signal.SIGTERM, interrupt)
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
    """Run a module that uses `as_child`, and wait for it even after Ctrl-C."""
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as refusal:
        child = subprocess.Popen(
            [sys.executable, "-m", module, refusal.name, *arguments],
            env=os.environ | import_path(),
            stdin=subprocess.PIPE,
            # Or the terminal's Ctrl-C would reach it twice, which means "stop at once".
            start_new_session=True,
        )
        try:
            child.wait()
        finally:
            child.communicate()
        if message := refusal.read():
            raise InputError(message)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, child.args)


@contextmanager
def as_child() -> Iterator[list[str]]:
    """Gives the arguments. The parent holds our input open until it asks us to stop, or dies."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
    _, refusal, *arguments = sys.argv
    try:
        with suppress(KeyboardInterrupt), sigterm_as_interrupt():
            yield arguments
    except InputError as error:
        Path(refusal).write_text(str(error), encoding="utf-8")
