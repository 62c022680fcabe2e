"""Sensor files, regrouped so that one sensor at a time is in memory."""

import logging
from collections import ChainMap, Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from airmeld.blocks import cores
from airmeld.clocks import DAY
from airmeld.cluster import runner_for
from airmeld.errors import InputError, concerning
from airmeld.io.cells import is_constant
from airmeld.io.inputs import Inputs
from airmeld.io.layouts.entry import CHANNELLED, SENSOR_PM
from airmeld.io.raw import LINE, LINES_TO_A_FILE
from airmeld.io.sites import SiteList
from airmeld.io.spool import Spool
from airmeld.io.tables import Table
from airmeld.ledger import Ledger
from airmeld.sensors.readings import INPUTS, Piece, Sensor
from airmeld.units import MICROGRAMS, conversion

log = logging.getLogger(__name__)

_BATCH_BYTES = 8 << 20
_SPARE_READERS = 2
"""They keep the cores busy while others wait for polars' own threads."""
_UNNAMED = "These name no sensor, so each counts as one (--set site=NAME joins them)"
_MEASURED = (*SENSOR_PM, "rh", "temp_c", "reference")
_INDOORS = {
    "inside": True,
    "indoor": True,
    "1": True,
    "outside": False,
    "outdoor": False,
    "0": False,
}


@dataclass(frozen=True)
class _Part:
    """A sensor's rows from one chunk. In the spool, their times come first and then each column."""

    key: tuple[str, str]
    facts: dict[str, Any]
    form: tuple[Any, ...]
    """Neighbouring parts of one form make one `Piece`."""
    interval: float | None
    dated: bool
    names: tuple[str, ...]
    kept: int | list[NDArray[Any]]
    """Where they start in the spool, or until they reach it, the arrays."""
    length: int


class SensorFiles:
    """Parses every file once, into a temporary file, from which sensors are then taken in turn."""

    def __init__(
        self, inputs: Inputs, ledger: Ledger, skip: Collection[str] = (), scheduler: Any = None
    ) -> None:
        self._spool = Spool()
        self._parts: dict[tuple[str, str], list[_Part]] = defaultdict(list)
        reader = _Reader(inputs.sites, skip, self._spool if scheduler is None else None)
        batches = list(_batches(inputs.tables))
        with runner_for(scheduler, cores() + _SPARE_READERS) as run:
            for done, results in enumerate(run(reader, batches), 1):
                for own, parts in results:
                    ledger.absorb(own)
                    self._add(parts)
                log.debug("Reading files", extra={"progress": (done, len(batches))})

    def _add(self, parts: list[_Part]) -> None:
        for part in parts:
            kept = part.kept if isinstance(part.kept, int) else self._spool.append(part.kept)
            self._parts[part.key].append(replace(part, kept=kept))

    def __len__(self) -> int:
        return len(self._parts)

    @property
    def names(self) -> list[str]:
        """Of the sensors, in order. Those that share a name are told apart by their positions."""
        uses = Counter(name for name, _ in self._parts)
        return [
            f"{name} ({position})" if uses[name] > 1 and position else name
            for name, position in sorted(self._parts)
        ]

    def __iter__(self) -> Iterator[Sensor]:
        """Their rows stay in the spool until they are used, by whichever thread does that."""
        for label, (_, parts) in zip(self.names, sorted(self._parts.items()), strict=True):
            facts = ChainMap(*(part.facts for part in parts))
            yield Sensor(label, partial(self._pieces, parts), **facts)

    def _pieces(self, parts: list[_Part]) -> list[Piece]:
        return [self._load(list(run)) for _, run in groupby(parts, key=lambda part: part.form)]

    def _load(self, parts: list[_Part]) -> Piece:
        first, filled = parts[0], 0
        # Not one block: after freeing a large one, glibc keeps twice as much for every thread.
        length = sum(part.length for part in parts)
        arrays = [np.empty(length) for _ in range(1 + len(first.names))]
        for part in parts:
            rows = slice(filled, filled + part.length)
            self._spool.read_into(cast(int, part.kept), (array[rows] for array in arrays))
            filled += part.length
        columns = dict(zip(first.names, arrays[1:], strict=True))
        return Piece(arrays[0].view(np.int64), columns, first.interval, first.dated)


@dataclass(frozen=True)
class _Reader:
    """Parses a batch of files, here or on a worker."""

    sites: SiteList
    skip: Collection[str]
    spool: Spool | None
    """A worker has none, and sends the arrays back."""

    def __call__(self, tables: list[Table]) -> list[tuple[Ledger, list[_Part]]]:
        if len(tables) > 1:
            with suppress(InputError):  # Read alone, the file at fault is named.
                return [self._read(Table.joining(tables))]
        return [self._read(table) for table in tables]

    def _read(self, table: Table) -> tuple[Ledger, list[_Part]]:
        table.require("time")
        ledger = Ledger()
        for file in table.joined or [table]:
            if file.source:
                ledger.checksums[file.name] = file.source.checksum()
        if table.source and not (table.has("site") or table.has("lat")):
            ledger.note(_UNNAMED, table.name)
        identity = object()  # Unlike a name or an id, it is this table's alone on any worker.
        parts = [
            self._store(table, rows, chunk, identity)
            for chunk in table.chunks(ledger, self.sites, self.skip)
            for rows in _separated(chunk, table)
        ]
        return ledger, parts

    def _store(
        self, table: Table, rows: pl.DataFrame, chunk: pl.DataFrame, identity: object
    ) -> _Part:
        first = rows.row(0, named=True)
        columns = {name: rows[source].to_numpy() for name, source in _channel_names(first).items()}
        if units := first.get("units") or table.options.units:
            with concerning(table.name):
                factor = conversion(units, "pm25", MICROGRAMS)[1]
            columns |= {name: columns[name] * factor for name in columns if name.startswith(INPUTS)}
        if "temp_f" in first and "temp_c" not in first:
            columns["temp_c"] = (rows["temp_f"].to_numpy() - 32) / 1.8
        seconds = rows["time"].to_numpy().view(np.int64) // 1000
        arrays = [seconds, *columns.values()]
        kept = self.spool.append(arrays) if self.spool else arrays
        # Owners often choose the same name, so a position in the file's name tells them apart.
        named_position = "lat" in table.constants and "lat" not in table.options.constants
        key = (first["site"], f"{first['lat']} {first['lon']}" if named_position else "")
        interval = (first.get("interval_minutes") or 0) * 60 or None
        if rows.height == 1 and not interval and _are_midnights(chunk["time"]):
            interval = DAY  # A lone row cannot show its interval, but the other sensors' rows do.
        # An interval that is not stated is worked out for each file by itself.
        file = None if interval else (identity, first[LINE] // LINES_TO_A_FILE)
        shape = (interval, first["dated"], tuple(columns))
        return _Part(key, _facts(table, rows, first), (file, *shape), *shape, kept, rows.height)


def _batches(tables: list[Table]) -> Iterator[list[Table]]:
    """Runs of small files that can be read as one, such as the days of an SD card."""
    batch: list[Table] = []
    total = 0
    for table in tables:
        size = table.source.size if table.source else 0
        if batch and not (total + size < _BATCH_BYTES and table.continues(batch[0])):
            yield batch
            batch, total = [], 0
        batch.append(table)
        total += size
    yield batch


def _separated(chunk: pl.DataFrame, table: Table) -> list[pl.DataFrame]:
    """By sensor and channel, and by file where files may differ in their interval."""
    if table.joined and "interval_minutes" not in table.constants:
        chunk = chunk.with_columns(file=pl.col(LINE) // LINES_TO_A_FILE)
    keys = ("site", "channel", "file", "units")
    mixed = [name for name in keys if name in chunk and not is_constant(chunk[name])]
    return chunk.partition_by(mixed) if mixed else [chunk]


def _are_midnights(times: pl.Series) -> bool:
    milliseconds = times.to_numpy().view(np.int64)
    return bool(np.ptp(milliseconds)) and not (milliseconds % (DAY * 1000)).any()


def _channel_names(row: dict[str, Any]) -> dict[str, str]:
    """What each measured column is called once its channel is known. Channels replace a mean."""
    suffix = {"a": "_a", "b": "_b"}.get(str(row.get("channel")).lower(), "")
    return {
        (name + suffix if name in CHANNELLED else name): name
        for name in _MEASURED
        if name in row and not (f"{name}_a" in row and f"{name}_b" in row)
    }


def _facts(table: Table, rows: pl.DataFrame, first: dict[str, Any]) -> dict[str, Any]:
    """What the rows say of their sensor as a whole."""
    facts: dict[str, Any] = {
        name: first[name] if is_constant(rows[name]) else rows[name].median()
        for name in ("lat", "lon", "utc_offset")
        if name in first
    }
    # Channel B's placement is often wrong, so only A's counts.
    if str(first.get("channel")).lower() != "b":
        facts["indoors"] = _INDOORS.get(str(first.get("place")).lower())
    facts["local_days"] = first["dated"] and table.layout.zone is None
    facts["maker"] = first.get("maker")
    if table.layout.name != "table" and not table.layout.is_purpleair:
        facts["maker"] = table.layout.name
    return {name: value for name, value in facts.items() if value is not None}
