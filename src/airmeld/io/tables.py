"""The one table reader: any source, through its layout, to typed chunks in our own names."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np
import polars as pl

from airmeld.errors import InputError, NeedsOptionError, concerning
from airmeld.io import cells, statuses
from airmeld.io.delimited import Delimited
from airmeld.io.documents import from_memory, open_raw
from airmeld.io.layouts.entry import NUMBERS, TEXTS, Holds, Layout
from airmeld.io.meanings import Meanings, header_score, interpret, pollutant_columns
from airmeld.io.options import TableOptions
from airmeld.io.raw import LINE, LINES_TO_A_FILE, RawTable, folded
from airmeld.io.renaming import Renamer
from airmeld.io.sites import SiteList, tidy_sites
from airmeld.io.sources import Source
from airmeld.io.table_clocks import Clock
from airmeld.io.timing import Timing
from airmeld.ledger import Ledger, listed, places
from airmeld.units import metric_in, pollutant_in, units_in

EXTRA = "+"
_KEPT = NUMBERS | TEXTS | {LINE, "dated", "rank", "method_code"}
"""Of the columns that a layout's `refine` leaves."""


@dataclass(frozen=True)
class Table:
    name: str
    raw: RawTable
    meanings: Meanings
    options: TableOptions
    source: Source | None = None
    joined: tuple["Table", ...] = ()
    """The files that this stands for, if it is several read as one."""

    @classmethod
    def open(
        cls, given: Source | Any, options: TableOptions, sites: SiteList | None = None
    ) -> Self:
        """Read the header of a file, or take a pandas or polars table."""
        source = given if isinstance(given, Source) else None
        name = source.name if source else "the table"
        with concerning(name):
            score = partial(header_score, options=options)
            raw = open_raw(source, score) if source else from_memory(given)
        meanings = interpret(raw.names, options, sites.names if sites else ())
        return cls(name, raw, meanings, options, source)

    @classmethod
    def joining(cls, tables: Sequence["Table"]) -> "Table":
        """Tables that each `continue` the first, as one."""
        reader = Delimited.joining([cast(Delimited, table.raw.chunks) for table in tables])
        return replace(tables[0], raw=replace(tables[0].raw, chunks=reader), joined=tuple(tables))

    def keeping(self, wanted: Iterable[str]) -> "Table":
        """Also yield those of these columns that it has, as text, with `EXTRA` before each name."""
        by_fold = {folded(name): name for name in self.raw.names} | {n: n for n in self.raw.names}
        found = {EXTRA + name: by_fold.get(name) or by_fold.get(folded(name)) for name in wanted}
        columns = self.meanings.columns | {ours: name for ours, name in found.items() if name}
        return replace(self, meanings=replace(self.meanings, columns=columns))

    def continues(self, other: "Table") -> bool:
        """Whether these rows would mean the same at the end of the other's file."""
        ours, theirs = self.raw.chunks, other.raw.chunks
        return (
            isinstance(ours, Delimited)
            and isinstance(theirs, Delimited)
            and (ours.header, self.constants) == (theirs.header, other.constants)
            and "site" in self.meanings.columns
            and self.layout.zone is not None
            and not (self.layout.refine or self.meanings.wide)
        )

    @property
    def layout(self) -> Layout:
        return self.meanings.layout

    @property
    def holds(self) -> Holds:
        return self.layout.holds

    @property
    def lists_sites(self) -> bool:
        """Whether it is a list of sites that names them, by a column or through its layout."""
        return self.holds is Holds.SITES and (self.has("site") or self.layout.refine is not None)

    @cached_property
    def constants(self) -> dict[str, str]:
        """The columns that the table lacks, from its name, preamble and layout, and the options."""
        found = dict(self.options.constants) | dict(self.layout.constants)
        said: dict[str, str | None] = {}
        if measured := self.meanings.columns.get("value") or self.meanings.columns.get("pm"):
            said["units"] = self.raw.units.get(measured) or units_in(measured)
        if value := self.meanings.columns.get("value"):
            said |= {"pollutant": pollutant_in(value), "metric": metric_in(value)}
        if self.source and self.layout.stated_in:
            name_and_title = f"{self.source.file_name}\n{self.raw.preamble}"
            if stated := re.search(self.layout.stated_in, name_and_title):
                said |= stated.groupdict()
        found |= {name: value for name, value in said.items() if value}
        return {name: value for name, value in found.items() if name not in self.meanings.names}

    def has(self, *names: str) -> bool:
        return all(name in self.meanings.names or name in self.constants for name in names)

    def require(self, *names: str) -> None:
        """A date will do for `time`."""
        for name in names:
            if not (self.has(name) or (name == "time" and self.has("date"))):
                raise self.lacks(name)

    def lacks(self, name: str) -> InputError:
        """The error for a column that is needed and absent."""
        asked = self.options.columns.get(name)
        cause = f"no column is known to be {name}"
        if asked:
            cause = f"there is no column {' or '.join(asked)}"
        remedy = f"Name it with --column {name}=NAME"
        if name == "value":
            several = len({pollutant_in(n) for n in pollutant_columns(self.raw.names)}) > 1
            remedy += ", or choose with --pollutant" if several else ""
            remedy += "" if self.has("site") else ", or --column 'value=*' if each column is a site"
        elif name in ("lat", "lon"):
            remedy += ", or give a list of positions with --sites"
        else:
            remedy += f", or give one for all rows with --set {name}=VALUE"
        shown = listed(filter(None, self.raw.names), 40)
        return InputError(f"{self.name}: {cause}. {remedy}. The columns are: {shown}.")

    def chunks(
        self,
        ledger: Ledger,
        sites: SiteList | None = None,
        skip: Collection[str] = (),
        keep_origin: bool = False,
    ) -> Iterator[pl.DataFrame]:
        """Our columns, less those in `skip`. Every row is yielded or counted in the ledger.

        `time` is in UTC, or is a local standard date where `dated`.
        """
        timing = Timing(self.meanings, self.options)
        yield from self._timed(timing, ledger, sites, skip, keep_origin)
        for assumption in timing.assumptions:
            ledger.note(assumption, self.name)

    def clock(self, sites: SiteList | None = None) -> Clock:
        """What its stamps mean, by the header, the options and the first rows."""
        timing = Timing(self.meanings, self.options)
        try:
            next(self._timed(timing, Ledger(), sites), None)
        except NeedsOptionError as error:
            if error.option != "tz":
                raise
        return timing.clock

    def _timed(
        self,
        timing: Timing,
        ledger: Ledger,
        sites: SiteList | None,
        skip: Collection[str] = (),
        keep_origin: bool = False,
    ) -> Iterator[pl.DataFrame]:
        frames = self._in_our_names(ledger, skip)
        fallback = self.source.label if self.source else "1"
        placed = (
            tidy_sites(frame, fallback, sites, keep_origin) for frame in frames if frame.height
        )
        with concerning(self.name):
            for frame in timing.resolved(placed):
                if "time" in frame and frame["time"].has_nulls():
                    frame = self.without(frame, frame["time"].is_null(), "no readable time", ledger)
                if frame.height:
                    yield frame

    def _in_our_names(self, ledger: Ledger, skip: Collection[str]) -> Iterator[pl.DataFrame]:
        columns = {ours: name for ours, name in self.meanings.columns.items() if ours not in skip}
        mappings = [columns | own for own in self.meanings.wide.values()] or [columns]
        pairs = {(ours, theirs) for mapping in mappings for ours, theirs in mapping.items()}
        textual = {theirs for ours, theirs in pairs if ours not in NUMBERS}
        needed = sorted({theirs for _, theirs in pairs})
        renamer = Renamer(self.meanings, self.options.missing, ledger)
        for raw in self.raw.chunks(needed, set(needed) - textual, ledger):
            if self.meanings.wide:
                frame, is_empty = renamer.stacked(raw, columns)
                frame = self.without(frame, is_empty, "no value", ledger)
            else:
                frame = renamer.typed(raw, columns)
            frame = frame.hstack([self._constant(name, frame.height) for name in self.constants])
            if "flag" in frame and self.layout.name == "table":
                frame = self._by_status(frame, ledger)
            yield self._refined(frame, ledger) if self.layout.refine else frame

    def without(
        self, frame: pl.DataFrame, unwanted: pl.Series, reason: str, ledger: Ledger
    ) -> pl.DataFrame:
        """Leave rows out, and record the reason and the first few places."""
        if not unwanted.any():
            return frame
        lines = frame[LINE].filter(unwanted)
        files, first = np.divmod(np.unique(lines.head(100)).astype(np.int64), LINES_TO_A_FILE)
        name = self.joined[files[0]].name if self.joined else self.name
        where = places(name, self.raw.row_word, first[files == files[0]])
        ledger.leave_out(reason, len(lines), where)
        return frame.filter(~unwanted.fill_null(False))

    def _by_status(self, frame: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
        """Without the rows marked invalid. A code that we do not know is named."""
        column = self.meanings.columns.get("flag", "flag")
        void = statuses.are_void(frame["flag"])
        frame = self.without(frame, void, f"marked invalid in column {column}", ledger)
        flags = statuses.remarks(frame["flag"])
        if codes := statuses.unknown_codes(flags):
            ledger.note(f"Rows were used whatever their code in column {column}", *codes)
        return frame.with_columns(flags)

    def _constant(self, name: str, length: int) -> pl.Series:
        value = self.constants[name]
        try:
            return cells.constant(name, float(value) if name in NUMBERS else value, length)
        except ValueError:
            raise InputError(f"{name} must be a number, not {value!r}.") from None

    def _refined(self, frame: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
        try:
            frame = cast(Any, self.layout.refine)(frame)
        except pl.exceptions.ColumnNotFoundError as error:
            absent = (theirs for ours, theirs in self.layout.columns.items() if ours not in frame)
            raise InputError(
                f"this looks like the layout '{self.layout.name}', but lacks a column of it. "
                f"Absent are: {listed((theirs.split('|')[0] for theirs in absent), 10)}."
            ) from error
        for reason in frame["drop"].drop_nulls().unique().sort() if "drop" in frame else []:
            frame = self.without(frame, frame["drop"] == reason, reason, ledger)
        return frame.select(name for name in frame.columns if name in _KEPT or name[0] == EXTRA)
