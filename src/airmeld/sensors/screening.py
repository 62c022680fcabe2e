"""From the pieces of a sensor's files to its readings: screened for faults, and put in order."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from airmeld.arrays import Floats, Ints, Mask
from airmeld.clocks import DAY, HOUR
from airmeld.errors import InputError
from airmeld.ledger import Ledger
from airmeld.metrics.averaging import CROWDED
from airmeld.sensors import formulas
from airmeld.sensors.intervals import TELLING_RUN, intervals_of
from airmeld.sensors.limits import Limits
from airmeld.sensors.readings import CHANNELS, Piece, Readings, Sensor, each_time_once

_SWAPPED = "The labels cf_1 and atm were swapped, and were read the right way round"
_NOT_IN_PERCENT = "Humidity that never exceeds 1 is stuck or not in percent, and was not used at"
_EARLIEST = int(np.datetime64("2010-01-01", "s").astype(np.int64))
# Outside these lie the fault codes: 2147483447 and -224 °F, and 255% humidity.
_POSSIBLE = {"temp_c": (-70.0, 90.0), "rh": (0.0, 100.0), "reference": (-np.inf, np.inf)}


def screen(sensor: Sensor, limits: Limits, ledger: Ledger) -> Readings:
    """Mask fault codes, set clock faults aside, and count a repeated row once."""
    written = sensor.load()
    for piece in written:
        _require_one_row_a_date(piece, sensor.name)
    pieces = [without_faults(piece, sensor.name, ledger) for piece in written]
    timed = [(piece, intervals_of(piece, pieces)) for piece in pieces]
    if finer := [(piece, interval) for piece, interval in timed if interval[0] < DAY]:
        daily = sum(len(interval) for _, interval in timed if interval[0] >= DAY)
        ledger.leave_out("daily means of a sensor that also has finer readings", daily)
        timed = finer

    names = sorted({name for piece, _ in timed for name in piece.columns})
    columns = {name: _joined([piece.column(name) for piece, _ in timed]) for name in names}
    seconds = _joined([piece.seconds for piece, _ in timed])
    intervals = _joined([interval for _, interval in timed])
    reports_humidity = any("rh" in piece.columns for piece in written)
    readings = Readings(sensor, seconds, intervals, columns, reports_humidity=reports_humidity)
    if (seconds[1:] < seconds[:-1]).any():
        readings = readings[np.argsort(seconds, kind="stable")]
    if (faulty := _clock_faults(readings.seconds, limits.clock_gap_days * DAY)).any():
        dates = (f"{sensor.name} at {np.datetime64(int(s), 's')}" for s in readings.seconds[faulty])
        ledger.leave_out("a clock fault", faulty.sum(), dates)
        readings = replace(readings[~faulty], clock_faults=int(faulty.sum()))
    return _with_alt(each_time_once(readings, ledger))


def _joined(parts: list[Any]) -> Any:
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def without_faults(piece: Piece, site: str, ledger: Ledger) -> Piece:
    """With impossible values masked, and cf_1 and atm the right way round."""
    columns = {}
    for name, values in piece.columns.items():
        lowest, highest = _POSSIBLE.get(name, (0.0, np.inf))
        least, most = np.fmin.reduce(values), np.fmax.reduce(values)
        if least < lowest or most > highest:
            quantity = name.removesuffix("_a").removesuffix("_b")
            ledger.note(f"Masked impossible values of {quantity} at", site)
            values = np.where((values < lowest) | (values > highest), np.nan, values)
        if name == "rh" and _never_exceeds_one(values):
            ledger.note(_NOT_IN_PERCENT, site)
        elif not np.isnan(least):
            columns[name] = values
    for end in CHANNELS:
        cf1, atm = columns.get(f"cf1{end}"), columns.get(f"atm{end}")
        # Up to firmware 4.11 the two labels were exchanged. The true cf_atm is never the higher.
        if cf1 is not None and atm is not None and (swapped := atm > cf1).any():
            if np.count_nonzero(atm > cf1 + 1) > np.count_nonzero(cf1 > atm + 1):
                ledger.note(_SWAPPED, site)
            columns[f"cf1{end}"] = np.where(swapped, atm, cf1)
            columns[f"atm{end}"] = np.where(swapped, cf1, atm)
    return replace(piece, columns=columns)


def _never_exceeds_one(humidity: Floats) -> bool:
    """A few readings of 0% or 1% can be real, in a desert."""
    most = np.fmax.reduce(humidity)
    return bool(most <= 1 and (0 < most < 1 or len(humidity) >= TELLING_RUN))


def _require_one_row_a_date(piece: Piece, site: str) -> None:
    """Hours whose column was not understood would pass for complete days."""
    if piece.dated and piece.columns:
        rows = np.nan_to_num(np.column_stack([piece.seconds, *piece.columns.values()]))
        if len(np.unique(rows, axis=0)) >= CROWDED * len(np.unique(piece.seconds)):
            raise InputError(
                f"Sensor {site} has many different rows for each date. Name the time of day with "
                "--column time=NAME, or the sensor with --column site=NAME."
            )


def _clock_faults(seconds: Ints, longest_gap: float) -> Mask:
    """Dates before such sensors existed or yet to come, and brief strays far from the rest."""
    faulty = (seconds < _EARLIEST) | (seconds > time.time() + DAY)
    breaks = np.flatnonzero(np.diff(seconds) > longest_gap) + 1
    runs = list(zip([0, *breaks], [*breaks, len(seconds)], strict=True))
    largest = max(np.count_nonzero(~faulty[start:stop]) for start, stop in runs)
    for start, stop in runs:
        if seconds[stop - 1] - seconds[start] < HOUR and stop - start < largest / 2:
            faulty[start:stop] = True
    return np.asarray(faulty)


def _with_alt(readings: Readings) -> Readings:
    columns = dict(readings.columns)
    for end in CHANNELS:
        counts = [columns.get(f"n{size}{end}") for size in ("0.3", "0.5", "1.0", "2.5")]
        if f"alt{end}" not in columns and all(count is not None for count in counts):
            columns[f"alt{end}"] = formulas.wallace_alt(*np.array(counts))
    return replace(readings, columns=columns)
