"""Stretches of time, in whole seconds since 1970."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl


class Span(NamedTuple):
    start: int
    stop: int
    """Not included."""

    @property
    def length(self) -> int:
        return max(self.stop - self.start, 0)

    def holds(self, seconds: pl.Expr) -> pl.Expr:
        return seconds.is_between(self.start, self.stop, closed="left")

    def within(self, other: "Span") -> "Span":
        return Span(max(self.start, other.start), min(self.stop, other.stop))

    def widened(self, step: int) -> "Span":
        """To whole steps."""
        return Span(self.start // step * step, -(-self.stop // step) * step)

    def without(self, others: Iterable["Span"]) -> Iterator["Span"]:
        start = self.start
        for other in [*sorted(others), Span(self.stop, self.stop)]:
            if (gap := Span(start, min(other.start, self.stop))).length:
                yield gap
            start = max(start, other.stop)

    def split(self, longest: int) -> Iterator["Span"]:
        for start in range(self.start, self.stop, longest):
            yield Span(start, min(start + longest, self.stop))

    def years(self) -> Iterator["Span"]:
        """Its part of each calendar year."""
        for year in range(moment(self.start).year, moment(self.stop - 1).year + 1):
            if (part := self.within(whole_year(year))).length:
                yield part

    def __str__(self) -> str:
        return f"{moment(self.start):%Y-%m-%d %H:%M} until {moment(self.stop):%Y-%m-%d %H:%M}"


ALWAYS = Span(0, 1 << 36)


def whole_year(year: int) -> Span:
    return Span(seconds_of(f"{year}-01-01"), seconds_of(f"{year + 1}-01-01"))


def moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def seconds_of(stamp: str) -> int:
    """Of an ISO 8601 time, which is in UTC unless it says otherwise."""
    time = datetime.fromisoformat(stamp)
    return int(time.replace(tzinfo=time.tzinfo or UTC).timestamp())


def seconds_in(column: str, form: str = "%Y-%m-%dT%H:%M:%S%#z") -> pl.Expr:
    return pl.col(column).str.to_datetime(form).dt.epoch("s")
