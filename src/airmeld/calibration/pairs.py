"""Pairs of sensor and reference, screened, as the arrays that every form is fitted to."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from airmeld.arrays import Floats, Ints, Mask
from airmeld.calibration.equations import INPUTS
from airmeld.calibration.forms import COUNTS
from airmeld.clocks import DAY
from airmeld.ledger import Ledger
from airmeld.metrics.averaging import Averages
from airmeld.sensors.channels import Channels
from airmeld.sensors.limits import Limits
from airmeld.sensors.readings import CHANNELS, Piece
from airmeld.sensors.screening import without_faults

_MOST_MISSING = 0.1
"""A column that more of the rows lack is not used. Otherwise the rows that lack it are not."""


@dataclass(frozen=True)
class Pairs:
    row: Ints
    """In the user's table."""
    seconds: Ints
    group: Ints
    reference: Floats
    means: dict[str, Floats]
    """The inputs and predictors, with no gaps."""

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, rows: Ints | Mask) -> Self:
        means = {name: values[rows] for name, values in self.means.items()}
        return type(self)(
            self.row[rows], self.seconds[rows], self.group[rows], self.reference[rows], means
        )

    @property
    def inputs(self) -> list[str]:
        return [name for name in INPUTS if name in self.means]

    @property
    def day(self) -> Ints:
        return self.seconds // DAY


def usable_pairs(table: pl.DataFrame, limits: Limits, ledger: Ledger) -> Pairs:
    """The table has `time`, `group` and `reference` beside the sensor's readings.

    The result is in an order that does not depend on the table's.
    """
    seconds = table["time"].cast(pl.Datetime("ms")).to_physical().to_numpy() // 1000
    means, faults = _screened(table, seconds, limits, ledger)
    reference = table["reference"].to_numpy()
    kept = np.ones(table.height, dtype=bool)

    def leave_out(reason: str, unwanted: Mask) -> None:
        ledger.leave_out(reason, int(np.sum(kept & unwanted)))
        kept[unwanted] = False

    leave_out("no reference", ~np.isfinite(reference))
    for reason, faulty in faults.items():
        leave_out(reason, faulty)
    has_input = np.zeros_like(kept)
    for name in means.keys() & INPUTS:
        has_input |= ~np.isnan(means[name])
    leave_out("no sensor value", ~has_input)
    if not kept.any():
        raise ledger.nothing_left()
    lacking = {name: np.isnan(values[kept]).mean() for name, values in means.items()}
    fullest = min((name for name in INPUTS if name in means), key=lacking.__getitem__)
    for name, share in lacking.items():
        if share > _MOST_MISSING and name != fullest:
            ledger.note(f"Not used, since over {_MOST_MISSING:.0%} of the pairs lack them", name)
            del means[name]
        else:
            leave_out(f"no {name}", np.isnan(means[name]))
    if not kept.any():
        raise ledger.nothing_left()
    group = table["group"].rank("dense").to_numpy().astype(np.int64)
    pairs = Pairs(np.arange(table.height), seconds, group, reference, means)[kept]
    return pairs[np.lexsort((*pairs.means.values(), pairs.reference, pairs.seconds, pairs.group))]


def _screened(
    table: pl.DataFrame, seconds: Ints, limits: Limits, ledger: Ledger
) -> tuple[dict[str, Floats], dict[str, Mask]]:
    """Each column as the mean of its channels, and the rows that fail each check."""
    if "temp_f" in table and "temp_c" not in table:
        table = table.with_columns(temp_c=(pl.col("temp_f") - 32) / 1.8)
    names = (*INPUTS, "rh", "temp_c", *COUNTS)
    written = {
        n + end: table[n + end].to_numpy() for n in names for end in CHANNELS if n + end in table
    }
    columns = without_faults(Piece(seconds, written), "one or more sites", ledger).columns

    def averages(name: str) -> Averages:
        values = columns.get(name, np.full(table.height, np.nan))
        return Averages(values, np.isfinite(values).astype(float))

    channels = {
        name: Channels(averages(f"{name}_a"), averages(f"{name}_b"), averages(name), limits)
        for name in names
        if any(name + end in columns for end in CHANNELS)
    }
    faults = {}
    if pm := next((channels[name] for name in INPUTS if name in channels), None):
        faults = {
            "the channels disagree": pm.disagree,
            f"above {limits.implausible:g} µg/m³ by one channel": pm.implausible,
        }
    return {name: own.mean for name, own in channels.items()}, faults
