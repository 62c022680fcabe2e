"""What a service has already sent. Each reply is committed at once, so a kill loses none.

The spans of one series never overlap, since only the gaps between them are ever asked for.
"""

import io
import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from airmeld.clocks import DAY
from airmeld.errors import InputError
from airmeld.services import clock
from airmeld.services.spans import Span

FOLDER_NAME = ".fetch-cache"
"""Hidden, so that the readers pass over it."""
VERSION = 1
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE pieces (series TEXT, start INT, stop INT, expires REAL, csv BLOB);
    CREATE INDEX by_series ON pieces (series, stop);
    CREATE TABLE lists (place TEXT, since INT, made REAL, json TEXT);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""
_OVERLAPPING = "FROM pieces WHERE series = ? AND stop > ? AND start < ? ORDER BY start"


class Cache:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database

    def gaps(self, series: str, span: Span) -> Iterator[Span]:
        held = self._database.execute(f"SELECT start, stop {_OVERLAPPING}", (series, *span))
        return span.without(map(Span._make, held))

    def rows(self, series: str, span: Span) -> list[pl.DataFrame]:
        """Of each piece that reaches into the span."""
        held = self._database.execute(f"SELECT csv {_OVERLAPPING}", (series, *span))
        tables = (io.BytesIO(zlib.decompress(packed)) for (packed,) in held if packed)
        return [pl.read_csv(table, infer_schema=False) for table in tables]

    def keep(self, series: str, pieces: list[tuple[Span, float | None, pl.DataFrame]]) -> None:
        """Each piece is a span, the time when it expires if it is not final, and its rows."""
        with self._database:
            for span, expires, rows in pieces:
                packed = zlib.compress(rows.write_csv().encode(), 1) if rows.height else None
                self._database.execute(
                    "INSERT INTO pieces VALUES (?, ?, ?, ?, ?)", (series, *span, expires, packed)
                )

    def sites(self, place: str, span: Span, settles: int) -> Any:
        """A list serves for a day, and for ever for the times that were final when it was made."""
        found = self._database.execute(
            "SELECT json FROM lists WHERE place = ? AND since <= ? AND made >= ? "
            "ORDER BY made DESC",
            (place, span.start, min(span.stop + settles, clock.now() - DAY)),
        ).fetchone()
        return found and json.loads(found[0])

    def keep_sites(self, place: str, span: Span, sites: Any) -> None:
        with self._database:
            self._database.execute(
                "INSERT INTO lists VALUES (?, ?, ?, ?)",
                (place, span.start, clock.now(), json.dumps(sites)),
            )


@contextmanager
def opened_cache(folder: Path, service: str) -> Iterator[Cache]:
    """It stays locked until it is closed, so that two runs cannot both pay for one span."""
    path = folder / f"{service}.sqlite"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
            if not database.execute("SELECT 1 FROM sqlite_master").fetchall():
                database.executescript(_SCHEMA)
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version != VERSION:
                raise InputError(
                    f"{path} is a cache of version {version}, and this airmeld reads {VERSION}. "
                    "Give another --cache."
                )
            with database:
                database.execute("DELETE FROM pieces WHERE expires <= ?", (clock.now(),))
            yield Cache(folder, database)
    except (sqlite3.Error, OSError, zlib.error) as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_BUSY":
            raise InputError(f"another fetch is using {path}. Wait for it to end.") from None
        raise InputError(f"{path} cannot be used ({error}). Give another --cache.") from None
