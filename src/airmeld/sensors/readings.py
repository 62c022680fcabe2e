"""One sensor's readings, and the pieces of files that they come from."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from airmeld.arrays import Floats, Ints, Mask
from airmeld.clocks import DAY, day_offset
from airmeld.ledger import Ledger
from airmeld.metrics.averaging import Averages, average, time_covered

INPUTS = ("cf1", "atm", "alt", "pm")
CHANNELS = ("_a", "_b", "")
"""What ends the name of a column: one channel's, or nothing for the mean of both."""


@dataclass(frozen=True)
class Piece:
    """Rows of one file, as they came."""

    seconds: Ints
    columns: dict[str, Floats]
    interval: float | None = None
    """Seconds between readings, where the file or its layout says."""
    dated: bool = False
    """Whether each row is a day, labelled by its date."""

    def column(self, name: str) -> Floats:
        return self.columns[name] if name in self.columns else np.full(len(self.seconds), np.nan)


@dataclass(frozen=True)
class Sensor:
    name: str
    load: Callable[[], list[Piece]]
    lat: float | None = None
    lon: float | None = None
    utc_offset: float | None = None
    indoors: bool | None = None
    local_days: bool = False
    """Whether its daily means are over local days. PurpleAir's are over UTC days."""
    maker: str | None = None
    """Where the hardware is known not to be PurpleAir's."""


@dataclass(frozen=True)
class Readings:
    """Distinct times in order. A column is NaN at the times that only another file has."""

    sensor: Sensor
    seconds: Ints
    interval: Floats
    columns: dict[str, Floats]
    clock_faults: int = 0
    reports_humidity: bool = False
    """Whether its files have that column, even with nothing usable in it."""

    def __len__(self) -> int:
        return len(self.seconds)

    def __getitem__(self, rows: Ints | Mask | slice) -> Self:
        columns = {name: values[rows] for name, values in self.columns.items()}
        return replace(
            self, seconds=self.seconds[rows], interval=self.interval[rows], columns=columns
        )

    @cached_property
    def inputs(self) -> list[str]:
        return [name for name in INPUTS if any(name + end in self.columns for end in CHANNELS)]

    @cached_property
    def longest_interval(self) -> int:
        return int(self.interval.max())

    @property
    def day_offset(self) -> int:
        """Seconds from UTC to the start of a day. Daily means keep the days that they came in."""
        if self.longest_interval >= DAY:
            return (DAY // 2 - int(self.seconds[0])) % DAY - DAY // 2
        sensor, year = self.sensor, time.gmtime(self.seconds[len(self) // 2]).tm_year
        return day_offset(sensor.utc_offset, sensor.lat, sensor.lon, sensor.name, year)

    def periods(self, length: int, offset: int = 0) -> Ints:
        """The starts of the periods that the readings span, and then the end of the last."""
        first, last = (self.seconds[[0, -1]] + offset) // length
        return np.arange(first, last + 2) * length - offset

    def average(self, name: str, edges: Ints) -> Averages:
        """A column over the periods between the edges. Completeness is its own time covered."""
        values = self.columns.get(name)
        if values is None:
            return Averages(np.full(len(edges) - 1, np.nan), np.zeros(len(edges) - 1))
        seconds, interval, cover = self.seconds, self.interval, self._cover
        if np.isnan(values).any():
            present = ~np.isnan(values)
            values, seconds, interval = values[present], seconds[present], interval[present]
            cover = time_covered(seconds, interval)
        weights = None if self._is_even else interval
        return average(values, np.searchsorted(seconds, edges), np.diff(edges), cover, weights)

    @cached_property
    def _cover(self) -> Floats:
        return time_covered(self.seconds, self.interval)

    @cached_property
    def _is_even(self) -> bool:
        return bool(self.interval.min() == self.interval.max())


def each_time_once(readings: Readings, ledger: Ledger) -> Readings:
    """Merge the rows of one time. A row is a repeat if it brings no column that the others lack."""
    is_first = np.append(True, readings.seconds[1:] > readings.seconds[:-1])[: len(readings)]
    if is_first.all():
        return readings
    first = np.flatnonzero(is_first)
    edges = np.append(first, len(readings))
    copies = [np.add.reduceat(~np.isnan(v), first, dtype=int) for v in readings.columns.values()]
    most_copies = np.max([np.ones(len(first), int), *copies], axis=0)
    ledger.leave_out("a repeat of another row", most_copies.sum() - len(first))
    columns = {name: average(values, edges, 1).mean for name, values in readings.columns.items()}
    interval = np.minimum.reduceat(readings.interval, first)
    return replace(readings, seconds=readings.seconds[first], interval=interval, columns=columns)


def paired(readings: Readings) -> Readings:
    """Join rows that complete each other, as those of the channels' separate files do."""
    # A bit for each column that a row has. A column seen twice starts the next reading.
    has = sum(
        (~np.isnan(values)).astype(np.int64) << bit
        for bit, values in enumerate(readings.columns.values())
    )
    brings = np.broadcast_to(has, len(readings)).tolist()
    seconds, seen = readings.seconds.copy(), list(brings)
    for row in np.flatnonzero(np.diff(seconds) < readings.interval[1:] / 4) + 1:
        if not seen[row - 1] & brings[row]:
            seconds[row], seen[row] = seconds[row - 1], seen[row - 1] | brings[row]
    return each_time_once(replace(readings, seconds=seconds), Ledger())
