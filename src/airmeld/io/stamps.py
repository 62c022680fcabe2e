"""Dates and times, as people and programs spell them."""

import re
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

import polars as pl

from airmeld.errors import InputError, NeedsOptionError
from airmeld.io.cells import text

Precision = Literal["year", "month", "day", "time"]

STAMP = pl.Datetime("ms")
_MOST_SPELLINGS = 8
_CLOCK = r"\d{1,2}:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d+)?)?(?P<half>\s*[AaPp][Mm])?"
_ZONE = r"(?P<gap>\s*)(?:(?P<utc>[Zz]|(?i:UTC|GMT))|(?P<offset>[+-]\d\d(?::?\d\d)?))"
_TIME = re.compile(rf"(?<![\d:+]){_CLOCK}(?:{_ZONE})?")
_DATES = {
    r"\d{4}([-/.])\d\d?[-/.]\d\d?": "%Y{0}%m{0}%d",
    r"\d{8}": "%Y%m%d",
    r"\d\d?([-/.])\d\d?[-/.]\d{4}": "%d{0}%m{0}%Y or %m{0}%d{0}%Y",
    r"\d\d?([-/.])\d\d?[-/.]\d\d": "%d{0}%m{0}%y or %m{0}%d{0}%y",
    r"\d\d?([-/ ]?)[A-Za-z]{3,9}[-/ ]?\d{4}": "%d{0}%B{0}%Y",
    r"\d\d?([-/ ]?)[A-Za-z]{3,9}[-/ ]?\d\d": "%d{0}%B{0}%y",
    r"[A-Za-z]{3,9} \d\d?(,?) \d{4}": "%B %d{0} %Y",
}
_COMPACT = r"((?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d)[T _]?([0-2]\d)(\d\d)?(\d\d)?(Z)?"
_EXCEL_EPOCH_DAYS = 25569


@dataclass(frozen=True)
class Stamps:
    times: pl.Series
    """In UTC where `zoned`, else as written. Null where unreadable."""
    zoned: bool
    precision: Precision


class StampReader:
    """Reads one column, chunk by chunk, and remembers whether days or months come first."""

    def __init__(self, order: str | None) -> None:
        """`order` is dmy or mdy, where that is known."""
        self._order = order
        self.ends_days = False
        """Whether a chunk has written midnight as 24:00, and never as 00:00."""

    def order_after(self, cells: pl.Series) -> str | None:
        """The order, as far as it is known once these cells are read."""
        self.read(cells)
        return self._order

    def read(self, cells: pl.Series) -> Stamps:
        if cells.dtype == pl.Date:
            return Stamps(cells.cast(STAMP), False, "day")
        if isinstance(cells.dtype, pl.Datetime):
            return Stamps(cells.cast(STAMP), cells.dtype.time_zone is not None, "time")
        cells = cells if cells.dtype == pl.String else text(cells)
        parts: list[Stamps] = []
        rest, times = cells, cells.clear()
        for _ in range(_MOST_SPELLINGS):
            example = rest[0] if rest.null_count() == 0 and len(rest) else None
            part = self._read_like(example, rest) if example else None
            if part is None:
                rest = text(rest).str.replace_all(r"\s+", " ")
                examples = rest.drop_nulls().unique(maintain_order=True).head(50)
                part = next(filter(None, (self._read_like(e, rest) for e in examples)), None)
            if part is None:
                break
            times = times.fill_null(part.times) if parts else part.times
            parts.append(part)
            if times.null_count() == cells.null_count():
                break
            rest = rest.set(times.is_not_null(), None)
        if len({part.zoned for part in parts if part.precision == "time"}) > 1:
            raise InputError("some times state a zone and some do not. Write them all one way.")
        if not parts:
            return Stamps(cells.clear(len(cells)).cast(STAMP), True, "time")
        return replace(max(parts, key=lambda part: part.precision == "time"), times=times)

    def _read_like(self, example: str, cells: pl.Series) -> Stamps | None:
        """Read the cells that are spelled like the example, if that is a date at all."""
        if re.fullmatch(r"\d{4}|\d{4}[-/]\d\d?", example):
            is_year = len(example) == 4
            padding = "-01-01" if is_year else "-01"
            dates = (cells.str.replace("/", "-") + padding).str.to_date("%Y-%m-%d", strict=False)
            return _if_any(Stamps(dates.cast(STAMP), False, "year" if is_year else "month"))
        if re.fullmatch(_COMPACT, example):
            spaced = cells.str.replace(f"^{_COMPACT}$", "${1} ${2}:${3}:${4}${5}")
            spaced = spaced.str.replace("::", ":00:", literal=True).str.replace(
                r":(Z?)$", ":00${1}"
            )
            zone = "Z" if example.endswith("Z") else ""
            return self._read_like(f"20000101 00:00:00{zone}", spaced)
        if re.fullmatch(r"(\d{5}|1\d{9}|1\d{12})(\.\d*)?", example):
            return _if_any(_counted_stamps(float(example), cells.cast(pl.Float64, strict=False)))

        clock = _TIME.search(example)
        before, _, after = example.partition(clock[0]) if clock else (example, "", "")
        date = (before + after).strip(" ,Tt")
        spelled = next(((m, f) for p, f in _DATES.items() if (m := re.fullmatch(p, date))), None)
        if spelled is None:
            return None
        template = before + _clock_format(clock) + after if clock else before
        readings = [
            self._parse(cells, template.replace(date, date_format, 1))
            for date_format in spelled[1].format(*spelled[0].groups()).split(" or ")
        ]
        if len(readings) > 1 and spelled[0][1] == ".":
            del readings[1]  # No country puts the month first with dots.
        times = readings[0] if len(readings) == 1 else self._settle(example, *readings)
        zoned = bool(clock and (clock["utc"] or clock["offset"]))
        return _if_any(Stamps(times, zoned, "time" if clock else "day"))

    def _parse(self, cells: pl.Series, spelling: str) -> pl.Series:
        times = _parsed(cells, spelling)
        if times.null_count() == cells.null_count() or "%H" not in spelling:
            return times
        day_ends = _parsed(cells.str.replace(r"(^|[ T])24:00", "${1}00:00"), spelling)
        if day_ends.null_count() < times.null_count():
            self.ends_days |= not cells.str.contains(r"(^|[ T])0?0:00").any()
        return times.fill_null(day_ends.dt.offset_by("1d"))

    def _settle(self, example: str, day_first: pl.Series, month_first: pl.Series) -> pl.Series:
        if day_first.null_count() != month_first.null_count():
            self._order = "dmy" if day_first.null_count() < month_first.null_count() else "mdy"
        elif self._order is None and not day_first.equals(month_first):
            raise NeedsOptionError(
                f"in dates like {example!r} the day cannot be told from the month. Give "
                "--date-order dmy or --date-order mdy.",
                "date_order",
                "mdy",
            )
        return day_first if self._order == "dmy" else month_first


def _if_any(stamps: Stamps) -> Stamps | None:
    return stamps if stamps.times.null_count() < len(stamps.times) else None


def _counted_stamps(example: float, counts: pl.Series) -> Stamps:
    """Unix seconds or milliseconds, or a spreadsheet's count of days."""
    counts = counts.set(~counts.is_between(example / 3, example * 3).fill_null(False), None)
    if example > 1e9:
        milliseconds = counts * (1000 if example < 1e12 else 1)
        return Stamps(milliseconds.cast(pl.Int64).cast(STAMP), True, "time")
    seconds = ((counts - _EXCEL_EPOCH_DAYS) * 86400).round().cast(pl.Int64)
    return Stamps((seconds * 1000).cast(STAMP), False, "time" if (counts % 1 > 0).any() else "day")


def _clock_format(clock: re.Match[str]) -> str:
    spelled = ("%I" if clock["half"] else "%H") + ":%M"
    spelled += ":%S" if clock["seconds"] else ""
    spelled += "%.f" if clock["fraction"] else ""
    spelled += clock["half"][:-2] + "%p" if clock["half"] else ""
    return spelled + (clock["gap"] or "") + (clock["utc"] or ("%#z" if clock["offset"] else ""))


def _parsed(cells: pl.Series, spelling: str) -> pl.Series:
    times = cells.str.to_datetime(spelling, time_unit="ms", strict=False, cache=False)
    if "%Y" in spelling[1:]:  # It also takes a two-digit year, as one in the first century.
        times = times.set((times.dt.year() < 1000).fill_null(False), None)
    return times.cast(STAMP)


def to_utc(frame: pl.DataFrame, zone: tzinfo, series: list[str]) -> pl.Series:
    """The column `time`, read from clocks in `zone`. Each of `series` is in the order recorded.

    When the clocks go back, an hour comes twice. Its second pass begins where time seems to stop.
    """
    time = pl.col("time")
    if not isinstance(zone, ZoneInfo):
        return frame["time"] - zone.utcoffset(None)

    def localised(ambiguous: Literal["earliest", "latest"]) -> pl.Expr:
        local = time.dt.replace_time_zone(zone.key, ambiguous=ambiguous, non_existent="null")
        return local.cast(STAMP)

    frame = frame.with_columns(first=localised("earliest"), second=localised("latest"))
    skipped = frame.filter(pl.col("first").is_null() & time.is_not_null())
    if skipped.height:
        raise InputError(
            f"{skipped['time'][0]} never was in {zone.key}, so these clocks ignore daylight "
            "saving. Give their fixed offset, as in --tz UTC-08:00."
        )
    twice = pl.col("first") != pl.col("second")
    group = [*series, time.dt.date(), twice]
    steps = time.diff().over(series).dt.total_seconds().sign()
    if frame.select(steps.sum()).item() >= 0:
        second_pass = (time <= time.cum_max().shift()).cum_max()
    else:  # The file has the newest first.
        second_pass = (time <= time.cum_max(reverse=True).shift(-1)).cum_max(reverse=True)
    chosen = pl.when(twice & second_pass.over(group)).then("second").otherwise("first")
    return frame.select(time=chosen).to_series()
