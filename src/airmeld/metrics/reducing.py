"""Applies a metric to a station's record or to a model's grid, each in its own local time."""

from dataclasses import replace

import numpy as np

from airmeld.arrays import Floats, Ints, Times
from airmeld.blocks import run_blocks, slices
from airmeld.clocks import DAY, HOUR, standard_offset, zone_at
from airmeld.errors import InputError
from airmeld.fields import Field
from airmeld.grids import CUT_THE_FILE, Surface, require_cells
from airmeld.metrics.averaging import average, time_covered, usual_interval
from airmeld.metrics.catalogue import Request
from airmeld.metrics.series import Series, Unit
from airmeld.periods import MAX_STEPS

_VALUES_AT_ONCE = 4_000_000


def unit_of(times: Times) -> Unit:
    """The calendar unit that times are spaced by. Anything under a day counts as hours."""
    gap = (usual_interval(times.astype("M8[s]").astype(np.int64)) or DAY) / DAY
    return "h" if gap < 1 else "D" if gap < 28 else "M" if gap < 360 else "Y"


def regular(
    times: Times, values: Floats, unit: Unit, offset: int = 0, completeness: float = 0.75
) -> Series:
    """Sorted (times, places) values on a regular axis. Hours move by `offset` to local time.

    Values that share a period are averaged, and those within an hour must cover enough of it.
    """
    cover, length = None, 1
    if unit == "h":
        seconds = times.astype("M8[s]").astype(np.int64) + offset
        interval = usual_interval(seconds) or HOUR
        if interval < HOUR:
            cover, length = time_covered(seconds, np.full(len(seconds), interval))[:, None], HOUR
        elif offset % HOUR:  # An hour that straddles two local ones (India) goes to the later.
            seconds += HOUR // 2
        ticks = seconds // HOUR
    else:
        ticks = times.astype(f"M8[{unit}]").astype(np.int64)
    if ticks[-1] - ticks[0] > MAX_STEPS:
        raise InputError(
            f"the times run from {times[0]} to {times[-1]}. Check for a wrong date, or give "
            "--start and --end."
        )
    edges = np.searchsorted(ticks, np.arange(ticks[0], ticks[-1] + 2))
    means = average(values, edges, length, cover)
    return Series(means.where_complete(completeness), unit, int(ticks[0]), means.completeness)


def reduce_field(field: Field, request: Request, frames: slice = slice(None)) -> tuple[Field, Unit]:
    """The metric in every cell. A model in hours is read in each cell's local standard time."""
    if field.times is None:
        raise InputError(f"{field.name} has no times, so it has no {request.name}.")
    finest = unit_of(field.middles)
    unit = request.unit_for(finest)
    times, repeats = _hours_of(field, frames) if finest == "h" else (field.middles[frames], 1)
    height, width = field.grid.shape
    offsets = np.zeros((height, width), np.int64)
    if finest == "h" and unit != "h":
        offsets = _cell_offsets(field, times)

    latest = offsets.max() + (HOUR // 2 if (offsets % HOUR).any() else 0)
    local_ends = times[[0, -1]] + np.array([offsets.min(), latest]).astype("m8[s]")
    first, last = local_ends.astype(f"M8[{unit}]").astype(np.int64)
    require_cells((last - first + 1) * height * width, CUT_THE_FILE)
    result = np.full((last - first + 1, height, width), np.nan)

    def reduce_rows(rows: slice) -> None:
        values = field.load(frames, rows)
        for offset in np.unique(offsets[rows]):
            row, column = np.nonzero(offsets[rows] == offset)
            cells = np.repeat(values[:, row, column], repeats, axis=0)
            local = regular(times, cells, finest, int(offset), request.completeness)
            series = request.compute(local)
            start = series.first - first
            result[start : start + len(series), rows.start + row, column] = series.values

    list(run_blocks(reduce_rows, slices(height, max(_VALUES_AT_ONCE // (len(times) * width), 1))))
    edges = np.arange(first, last + 2).astype(f"M8[{unit}]").astype("M8[s]")
    reduced = replace(
        field,
        load=lambda frames, rows: result[frames, rows],
        quantity=request.quantity,
        times=edges[:-1],
        time_bounds=np.column_stack([edges[:-1], edges[1:]]),
    )
    return reduced, unit


def _hours_of(field: Field, frames: slice) -> tuple[Times, int]:
    """The hours that the frames stand for, and how many each does: three if it is every third."""
    starts = field.starts[frames]
    interval = usual_interval(starts.astype("M8[s]").astype(np.int64)) or HOUR
    repeats = max(round(interval / HOUR), 1)
    return (starts[:, None] + np.arange(repeats) * np.timedelta64(1, "h")).ravel(), repeats


def _cell_offsets(field: Field, times: Times) -> Ints:
    if field.grid.surface is Surface.PLANE:  # With no place on Earth, its times count as local.
        return np.zeros(field.grid.shape, np.int64)
    year = int(str(times[len(times) // 2])[:4])
    lat, lon = (c.ravel().tolist() for c in np.broadcast_arrays(*field.grid.centres()))
    offsets = [standard_offset(zone, year) for zone in map(zone_at, lat, lon)]
    return np.reshape(offsets, field.grid.shape)
