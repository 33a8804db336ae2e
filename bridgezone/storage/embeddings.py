"""The cache of text embeddings: one SQLite file for each model, shared by all processes."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np

from bridgezone.errors import InputError
from bridgezone.storage.files import FORMAT, cache_folder

CHUNK = 1024
WAIT_SECONDS = 60
MAX_TEXTS = 200_000
_DROP_OLDEST = "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?"


class EmbeddingStore:
    """The first vector stored for a text stays, so that all processes use the same bits.

    Past `MAX_TEXTS`, the oldest are dropped.
    """

    def __init__(self, model_identity: str) -> None:
        self._file = hashlib.sha256(f"{FORMAT} {model_identity}".encode()).hexdigest()[:32]

    def vectors(
        self, texts: Sequence[str], embed: Callable[[Sequence[str]], np.ndarray]
    ) -> np.ndarray:
        """float32 [texts, size]. `embed` gets only the texts that are not stored, each once."""
        path = cache_folder() / "embeddings" / f"{self._file}.sqlite"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path, timeout=WAIT_SECONDS)) as database:
                database.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, data)")
                found = _read(database, texts)
                missing = [text for text in dict.fromkeys(texts) if text not in found]
                for first in range(0, len(missing), CHUNK):
                    chunk = missing[first : first + CHUNK]
                    rows = zip(chunk, map(bytes, embed(chunk).astype("<f4")), strict=True)
                    with database:
                        database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
                        found |= _read(database, chunk)
                        database.execute(_DROP_OLDEST, [MAX_TEXTS])
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"Cannot use the embedding cache {path}: {error}. Delete it if it is damaged, or "
                "set BRIDGEZONE_CACHE to another folder."
            ) from None
        return np.stack([np.frombuffer(found[text], "<f4") for text in texts])


def _read(database: sqlite3.Connection, texts: Sequence[str]) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    for first in range(0, len(texts), CHUNK):
        chunk = texts[first : first + CHUNK]
        marks = ",".join("?" * len(chunk))
        found.update(database.execute(f"SELECT * FROM vectors WHERE text IN ({marks})", chunk))
    return found
