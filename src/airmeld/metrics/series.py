"""Regular series in local standard time, for one station or for many grid cells at once."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from airmeld.arrays import Floats, Ints, Mask, Times
from airmeld.metrics.averaging import Averages, average

Unit = Literal["h", "D", "M", "Y"]
UNITS: dict[str, Unit] = {"hour": "h", "day": "D", "month": "M", "year": "Y"}


def is_finer(unit: Unit, than: Unit) -> bool:
    return "hDMY".index(unit) < "hDMY".index(than)


@dataclass(frozen=True)
class Series:
    values: Floats
    """(periods, places). NaN is missing or rejected."""
    unit: Unit
    first: int
    """In units since 1970."""
    completeness: Floats | None = None
    partial: Mask | None = None
    """Where a value stands although a part of what could have changed it is missing."""

    def __len__(self) -> int:
        return len(self.values)

    @property
    def labels(self) -> Times:
        return (self.first + np.arange(len(self))).astype(f"M8[{self.unit}]")

    def holding(self, values: Floats) -> Self:
        return replace(self, values=values)

    def padded(self, before: int, after: int) -> "Series":
        values = np.pad(self.values, [(before, after), (0, 0)], constant_values=np.nan)
        return Series(values, self.unit, self.first - before)

    def in_whole(self, unit: Unit) -> tuple["Series", Ints, int]:
        """Padded to whole periods of a longer unit: also their edges, and the first of them."""
        first, last = self.labels[[0, -1]].astype(f"M8[{unit}]")
        edges = np.arange(first, last + 2).astype(f"M8[{self.unit}]").astype(np.int64)
        whole = self.padded(self.first - edges[0], edges[-1] - self.first - len(self))
        return whole, edges - edges[0], int(first.astype(np.int64))

    def averages(self, unit: Unit, counted: Mask | None = None) -> tuple[Averages, Ints, int]:
        """Means over longer periods, how many values each could have had, and the first period.

        `counted` marks the periods of `in_whole(unit)` that belong, as daytime hours do.
        """
        whole, edges, first = self.in_whole(unit)
        values = whole.values
        if counted is not None:
            values, edges = values[counted], np.append(0, np.cumsum(counted))[edges]
        possible = np.diff(edges)
        return average(values, edges, np.maximum(possible, 1)), possible, first

    def mean(self, unit: Unit, completeness: float) -> "Series":
        """Hours make days first, so that a month agrees with its days."""
        if not is_finer(self.unit, unit):
            return self
        finer = self.mean("D", completeness) if unit != "D" else self
        means, _, first = finer.averages(unit)
        return Series(means.where_complete(completeness), unit, first, means.completeness)

    def total(self, unit: Unit, completeness: float, counted: Mask | None = None) -> "Series":
        """Sums, scaled up by possible over valid values."""
        means, possible, first = self.averages(unit, counted)
        sums = means.where_complete(completeness) * possible[:, None]
        return Series(sums, unit, first, means.completeness)


def running(values: Floats, width: int) -> tuple[Floats, Floats]:
    """The sum and the number of the values present in each window that fits."""
    present = ~np.isnan(values)
    known, windows = np.where(present, values, 0), len(values) - width + 1
    sums, counts = np.zeros((2, windows, *values.shape[1:]))
    for shift in range(width):
        sums += known[shift : shift + windows]
        counts += present[shift : shift + windows]
    return sums, counts


def truncate(values: Floats, decimals: int = 0) -> Floats:
    """Drop further digits, as EPA's rules do, without being fooled by 0.29 × 100 = 28.99..."""
    scale = 10**decimals
    return np.asarray(np.trunc(np.round(values * scale, 4)) / scale)
