"""`bridgezone inspect`: one episode as an offline page, or as JSON Lines."""

import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from bridgezone.errors import InputError
from bridgezone.platform.audit.episode import Episode, choose
from bridgezone.platform.layers import Overrides
from bridgezone.platform.outputs import output_path, require_free
from bridgezone.platform.terminal import console
from bridgezone.reports.audit.page import audit_page
from bridgezone.storage.files import write_bytes

MAX_STEPS = 10_000


def inspect(
    path: str | Path,
    *,
    seed: int | None = None,
    episode: int = 0,
    out: str | Path | None = None,
    overrides: Overrides = (),
    revoke: Sequence[str] = (),
    start: int = 0,
    steps: int = 1_000,
    overwrite: bool = False,
) -> Path:
    """Records `steps` steps of the evaluation episode with this reset seed, from `start` on.

    Returns the file written: a page or, if `out` ends in .jsonl, the record itself.
    """
    choice = choose(path, overrides, seed, episode, revoke)
    target = output_path(out, choice.file_stem, [".html", ".jsonl"])
    require_free([target], overwrite)
    if not 1 <= steps <= MAX_STEPS:
        raise InputError(f"--steps must be 1 to {MAX_STEPS:,}, not {steps:,}.")
    if start < 0:
        raise InputError(f"--start counts from 0, so it cannot be {start:,}.")
    from bridgezone.platform.audit.record import Recording  # torch, only once the input is good

    with closing(Episode(choice)) as played:
        lines = Recording(played, range(start, start + steps)).lines()
    record = "".join(lines).encode()
    write_bytes(target, record if target.suffix.lower() == ".jsonl" else audit_page(record))
    end, length = start + len(lines) - 1, json.loads(lines[0])["length"]
    if end < length:
        console(stderr=True).print(
            f"The record holds steps {start:,} to {end - 1:,} of {length:,}. "
            f"For the next ones, pass --start {end}."
        )
    return target
