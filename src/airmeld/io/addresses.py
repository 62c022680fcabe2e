"""A cohort's addresses. No message here quotes a position or a name: only the place in the file."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from airmeld.arrays import Floats, Mask, Times
from airmeld.clocks import zone_named
from airmeld.errors import InputError, concerning, require_known, unknown
from airmeld.grids import Surface
from airmeld.io import cells
from airmeld.io.options import Assignments, assignments
from airmeld.io.plain_tables import PlainTable, read_plain_table
from airmeld.io.raw import LINE, folded
from airmeld.io.sources import Source
from airmeld.io.stamps import StampReader, Stamps, to_utc
from airmeld.ledger import Ledger, counted, listed
from airmeld.periods import Period

_NAMES = {
    "id": "id",
    "lat": "lat|latitude",
    "lon": "lon|longitude|long|lng",
    "y_km": "y_km",
    "x_km": "x_km",
    "start": "start|start_date",
    "end": "end|end_date",
}
_POSITIONS = {folded(n) for key in ("lat", "lon", "y_km", "x_km") for n in _NAMES[key].split("|")}
_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class Addresses:
    source: Source | None
    ids: pl.Series
    north: Floats
    east: Floats
    """NaN where there is no usable position."""
    start: Times
    stop: Times
    """The first moment after `end`. Either is NaT where it was left blank."""
    others: pl.DataFrame


def read_addresses(
    given: object,
    surface: Surface,
    period: Period | None,
    column: Assignments | None,
    tz: str | None,
    date_order: str | None,
    ledger: Ledger,
) -> Addresses:
    """The times are put on the clock of a map with this period."""
    names = _NAMES | dict(assignments("--column", column))
    require_known("name in --column", names, _NAMES)
    if date_order not in (None, "dmy", "mdy"):
        raise unknown("--date-order", date_order, ["dmy", "mdy"])
    needed = ["id", *surface.value, *(["start", "end"] if period else [])]
    optional = {name: names[name] for name in ("start", "end")}
    own = Ledger()  # Its lines name the file, which must stay out of the provenance.
    table = read_plain_table(given, {name: names[name] for name in needed}, optional, own)
    ledger.rows_read += own.rows_read
    with concerning(table.name):
        if own.losses:
            raise InputError(
                f"every address counts, and there would be {own.losses[0]}. Give each row all "
                "its fields, and put quotes round any that holds a comma."
            )
        ids = table.ours["id"]
        ids = ids if ids.dtype.is_integer() else cells.text(ids)
        _refuse(table, ids.is_null().to_numpy(), "no id")
        north, east = (_coordinate(table, name) for name in surface.value)
        if surface is Surface.SPHERE:
            _refuse(table, (abs(north) > 90) | (abs(east) > 360), "a lat or lon out of range")
            north = np.where((north == 0) & (east == 0), np.nan, north)
        start: Times = np.full(len(ids), np.datetime64("NaT", "s"))
        stop = start
        if {"start", "end"} <= set(table.ours.columns):
            start, stop = _spans(table, period or Period("D"), tz, date_order)
            _refuse(table, stop <= start, "an end before the start")
    others = [each for each in table.others if folded(each.name) not in _POSITIONS]
    return Addresses(table.source, ids, north, east, start, stop, pl.DataFrame(others))


def _coordinate(table: PlainTable, name: str) -> Floats:
    written = table.ours[name]
    values = cells.numbers(written)
    if values.has_nulls() and len(words := cells.words(written.filter(values.is_null()))):
        is_word = cells.text(written).is_in(words.to_list()).fill_null(False)
        _refuse(table, is_word.to_numpy(), f"a {name} that is not a plain number")
    return values.to_numpy()


def _spans(
    table: PlainTable, period: Period, tz: str | None, date_order: str | None
) -> tuple[Times, Times]:
    written = [table.ours[name] for name in ("start", "end")]
    written = [each if each.dtype.is_temporal() else cells.text(each) for each in written]
    if not any(each.dtype.is_temporal() for each in written):
        # Read as one, a 25/12 in either column tells the order of the other's dates too.
        date_order = StampReader(date_order).order_after(pl.concat(written).unique())
    start, stop = (
        _moments(table, each, StampReader(date_order).read(each), period, tz) for each in written
    )
    return start, stop


def _moments(
    table: PlainTable, written: pl.Series, stamps: Stamps, period: Period, tz: str | None
) -> Times:
    """An end that is a year, month or date includes all of it. One with a clock time is exact."""
    times = stamps.times.to_numpy().astype("M8[s]")
    _refuse(
        table, np.isnat(times) & written.is_not_null().to_numpy(), f"no readable {written.name}"
    )
    whole_days = (np.isnat(times) | (times.astype("M8[D]") == times)).all()
    if written.name == "end" and (stamps.precision != "time" or (whole_days and not stamps.zoned)):
        stops = times + _DAY
        if written.dtype == pl.String:
            for pattern, unit in ((r"^\d{4}$", "M8[Y]"), (r"^\d{4}[-/]\d\d?$", "M8[M]")):
                rows = written.str.contains(pattern).fill_null(False).to_numpy()
                stops[rows] = times[rows].astype(unit) + 1
        times = stops
    if period.is_dated or stamps.zoned:
        return times
    if tz is None:
        raise InputError("the map's hours are in UTC, and these times state no zone. Give --tz.")
    frame = pl.DataFrame({"time": times.astype("M8[ms]")}).with_row_index()
    return to_utc(frame, zone_named(tz), ["index"]).to_numpy().astype("M8[s]")


def _refuse(table: PlainTable, wrong: Mask, what: str) -> None:
    """Leaving an address out would quietly change a person's mean."""
    if count := int(wrong.sum()):
        where = listed(table.ours[LINE].filter(wrong).head(3))
        raise InputError(
            f"{counted(count, 'row')} with {what} ({table.row_word} {where}). Mend or remove them."
        )
