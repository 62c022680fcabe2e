"""Time as a regular axis of intervals, each labelled by its start."""

import re
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from airmeld.arrays import Floats, Ints, Mask, Times
from airmeld.errors import InputError

Unit = Literal["Y", "M", "D", "s"]

MAX_STEPS = 1_000_000
OUTSIDE_WINDOW = "outside --start and --end"
"""The ledger's reason for the rows that a `Window` does not hold."""
_HOUR = 3600
_NAMES: dict[Unit, str] = {"Y": "year", "M": "month", "D": "day", "s": "hour"}


@dataclass(frozen=True)
class Period:
    """The length of a step, in a calendar unit. Hours are counted in seconds."""

    unit: Unit
    length: int = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `hour`, `day`, `month` or `year`, with an optional count: `5 years`."""
        match = re.fullmatch(r"([1-9]\d{0,3})?\s*(hour|day|month|year)s?", text.strip().lower())
        if not match:
            raise InputError(f"Cannot read --step {text!r}. Write it as hour, 7days or 5years.")
        unit = next(unit for unit, name in _NAMES.items() if name == match[2])
        return cls(unit, int(match[1] or 1) * (_HOUR if unit == "s" else 1))

    @classmethod
    def of(cls, labels: Times) -> Self:
        """The period that these start labels imply.

        Years 1995, 2000 and 2005 are five-year periods. Dates three days apart are still days,
        since filter samplers run one day in three.
        """
        distinct = np.unique(labels)
        for unit in ("Y", "M", "D"):
            whole = distinct.astype(f"M8[{unit}]")
            if (whole == distinct).all() and (len(distinct) > 1 or unit == "D"):
                return cls(unit, _spacing(whole) if unit == "Y" else 1)
        seconds = _spacing(distinct.astype("M8[s]"))
        if seconds % _HOUR:
            raise InputError(
                "The station times are not whole hours apart. Average them to hours or days "
                "first, or give --step hour or --step day to put each in its period."
            )
        return cls("s", seconds if len(distinct) > 2 else _HOUR)

    @property
    def is_dated(self) -> bool:
        """Whether labels are local standard dates. Otherwise they are times in UTC."""
        return self.unit != "s"

    def __str__(self) -> str:
        count = self.length // _HOUR if self.unit == "s" else self.length
        return f"{count} {_NAMES[self.unit]}{'s' if count > 1 else ''}"


def _spacing(distinct: Times) -> int:
    return int(np.gcd.reduce(np.diff(distinct).astype(np.int64))) or _HOUR


@dataclass(frozen=True)
class Steps:
    """Consecutive periods, empty ones included. Data without times have one step and no period."""

    period: Period | None = None
    first: int = 0
    """The first start, in the period's unit since 1970."""
    count: int = 1

    @classmethod
    def covering(cls, labels: Times, period: Period) -> Self:
        ticks = labels.astype(f"M8[{period.unit}]").astype(np.int64)
        first = int(ticks.min())
        if period.unit == "s" and ((ticks - first) % _HOUR).any():
            first -= first % _HOUR
        count = (int(ticks.max()) - first) // period.length + 1
        if count > MAX_STEPS:
            raise InputError(
                f"The times from {labels.min()} to {labels.max()} make {count:,} steps, and the "
                f"limit is {MAX_STEPS:,}. Check for a wrong date, or give --start and --end."
            )
        return cls(period, first, count)

    @property
    def edges(self) -> Times:
        """The start of each step, then the end of the last."""
        period = self.period or Period("D")
        ticks = self.first + period.length * np.arange(self.count + 1)
        return ticks.astype(f"M8[{period.unit}]").astype("M8[s]")

    @property
    def starts(self) -> Times:
        return self.edges[:-1]

    @property
    def days(self) -> Floats:
        """Each start, in days since the first."""
        return np.asarray((self.starts - self.starts[0]) / np.timedelta64(1, "D"))

    def locate(self, times: Times) -> Ints:
        """The step that holds each time, or -1."""
        step = np.searchsorted(self.edges, times.astype("M8[s]"), side="right") - 1
        return np.where(step < self.count, step, -1)

    def between(self, first: int, last: int) -> Self:
        """The steps from `first` to `last`, both included."""
        length = self.period.length if self.period else 0
        return replace(self, first=self.first + first * length, count=last - first + 1)

    def label(self, step: int) -> str:
        """A step as people write it: 2010 to 2014, 2020-09-13 or 2020-09-13 07:00 UTC."""
        if self.period is None:
            return ""
        start = np.datetime64(self.first + int(step) * self.period.length, self.period.unit)
        if not self.period.is_dated:
            return f"{str(start)[:16].replace('T', ' ')} UTC"
        return (
            f"{start} to {start + self.period.length - 1}" if self.period.length > 1 else str(start)
        )


@dataclass(frozen=True)
class Window:
    """The times that `--start` and `--end` let through. `--end 2014` includes all of 2014."""

    start: np.datetime64
    stop: np.datetime64

    @classmethod
    def parse(cls, start: object = None, end: object = None) -> Self:
        first, last = _moment("--start", start, "0001"), _moment("--end", end, "9998")
        window = cls(first.astype("M8[us]"), (last + 1).astype("M8[us]"))
        if window.start >= window.stop:
            raise InputError(f"--start {start} is after --end {end}. Swap them.")
        return window

    @property
    def seconds(self) -> Ints:
        """The start and the stop, in whole seconds since 1970."""
        return -(-np.array([self.start, self.stop]).astype(np.int64) // 1_000_000)

    def holds(self, times: Times) -> Mask:
        return (self.start <= times) & (times < self.stop)


def _moment(option: str, given: object, otherwise: str) -> np.datetime64:
    text = otherwise if given is None else str(given).strip().upper().replace("/", "-")
    text = re.sub(r"\s*(Z|UTC|\+00:?00)$", "", text)
    try:
        if re.fullmatch(r"\d{4}(-\d\d(-\d\d([T ][\d:.]+)?)?)?", text):
            return np.datetime64(text)
    except ValueError:
        pass
    raise InputError(
        f"Cannot read {option} {given!r}. Write it as 2020, 2020-09, 2020-09-13, or "
        "2020-09-13T07:00 in UTC."
    )
