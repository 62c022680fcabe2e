"""`correct` and `health`: raw sensor files in, and a table out."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, cast, get_args

import numpy as np
import polars as pl

from airmeld.blocks import run_blocks
from airmeld.calibration.fitted import FittedCorrection
from airmeld.clocks import offset_name
from airmeld.errors import unknown
from airmeld.io.correction_files import read_correction
from airmeld.io.inputs import gather, open_inputs
from airmeld.io.layouts.entry import COUNTS, Holds
from airmeld.io.options import Assignments, TableKeywords, TableOptions, assignments
from airmeld.io.outputs import TABLE_SUFFIXES, check_output, provenance
from airmeld.io.readings import SensorFiles
from airmeld.io.sources import PathLike, Source
from airmeld.ledger import Ledger, counted
from airmeld.periods import OUTSIDE_WINDOW, Window
from airmeld.sensors.corrections import Recipe, recipe_named
from airmeld.sensors.health import daily_health
from airmeld.sensors.limits import Limits
from airmeld.sensors.readings import CHANNELS, Readings, Sensor
from airmeld.sensors.screening import screen
from airmeld.sensors.series import Period, corrected_series
from airmeld.study.results import deliver, tally

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

Result = TypeVar("Result")


def correct(
    paths: Any,
    *,
    period: str = "day",
    method: Any = "epa",
    sites: Any = None,
    start: Any = None,
    end: Any = None,
    completeness: float | None = None,
    limit: Assignments | None = None,
    missing_rh: str = "assume",
    output: PathLike | None = None,
    scheduler: Any = None,
    **table: Unpack[TableKeywords],
) -> "pd.DataFrame":
    """Screen, average and correct low-cost sensor readings.

    Args:
        paths: Files, folders, globs or archives, or pandas or polars tables.
        period: `day` (local standard), `hour` (UTC) or `raw`.
        method: A correction's name, `none`, the path of a `correction.json`, or what
            `calibrate` returned.
        sites: A list of positions, for files that have none.
        start, end: The first and last time wanted, both included.
        completeness: The share of a period that readings must cover. The method sets the default.
        limit: Other limits to change, as in `{"relative_difference": 0.5}`.
        missing_rh: `assume` 50% where humidity is missing, or `drop` those periods.
        output: A `.csv` or `.parquet` file to write.
        scheduler: The address of a Dask scheduler, or a `distributed.Client`, to read the files.
        **table: What a table does not say itself: `column`, `set`, `tz`, `stamp` and so on.

    Returns:
        A row for each sensor and period. A rejected one has no `value`, and a reason in `flag`.
        `attrs["summary"]` accounts for every row read.
    """
    if period not in get_args(Period):
        raise unknown("period", period, get_args(Period))
    if missing_rh not in ("assume", "drop"):
        raise unknown("--missing-rh", missing_rh, ["assume", "drop"])
    ledger = Ledger()
    recipe, method_files = _recipe(method, ledger)
    limits = changed_limits(recipe.limits, limit, completeness)
    recipe = replace(recipe, limits=limits, assumes_rh=missing_rh == "assume")
    predictors = recipe.corrections[0].predictors
    unused = ["reference"] if "temp_c" in predictors else ["reference", "temp_c", "temp_f"]
    if recipe.name != "alt":
        counts = (name for name in COUNTS if name not in predictors)
        unused += [name + channel for name in counts for channel in CHANNELS]

    def series(readings: Readings) -> pl.DataFrame:
        return corrected_series(readings, recipe, cast(Period, period))

    items = gather(paths)
    path = check_output(output, TABLE_SUFFIXES, [*items, *gather(sites), *method_files])
    inputs = open_inputs(items, Holds.SENSORS, TableOptions.parse(**table), sites, ledger)
    files = SensorFiles(inputs, ledger, unused, scheduler)
    window, by_day = Window.parse(start, end), period == "day"
    frame = pl.concat(each_sensor(files, len(files), series, limits, window, by_day, ledger))

    used = set(frame["method"])
    sources = {each.name: each.source for each in recipe.corrections if each.name in used}
    settings = {"period": period, "method": recipe.name, "start": start, "end": end}
    settings |= {"missing_rh": missing_rh} | asdict(limits) | table
    record = provenance("correct", settings, ledger, corrections=sources)
    return deliver(frame, path, record, ledger.summary(*_outcome(frame, recipe.name, period)))


def _outcome(frame: pl.DataFrame, method: str, period: str) -> list[str]:
    noun = "reading" if period == "raw" else period
    kept, rejected = frame.drop_nulls("value"), frame.filter(pl.col("value").is_null())
    methods = " and ".join(kept["method"].unique().sort()) or method
    sensors = counted(frame["site"].n_unique(), "sensor")
    lines = [f"{sensors}: {counted(kept.height, noun)} by {methods}{tally(kept['flag'])}."]
    if rejected.height:
        lines.append(f"Rejected {counted(rejected.height, noun)}{tally(rejected['flag'])}.")
    return lines


def health(
    paths: Any,
    *,
    sites: Any = None,
    start: Any = None,
    end: Any = None,
    completeness: float | None = None,
    limit: Assignments | None = None,
    output: PathLike | None = None,
    **table: Unpack[TableKeywords],
) -> "pd.DataFrame":
    """Diagnose each sensor on each local standard day. The arguments are those of `correct`.

    Returns:
        A row for each sensor and day, with its `problems`, the `faulty_channel` where that can be
        told, and each channel's completeness and mean.
    """
    limits = changed_limits(Limits(), limit, completeness)
    ledger, items = Ledger(), gather(paths)
    path = check_output(output, TABLE_SUFFIXES, [*items, *gather(sites)])
    inputs = open_inputs(items, Holds.SENSORS, TableOptions.parse(**table), sites, ledger)
    files = SensorFiles(inputs, ledger, ["reference"])
    work, window = partial(daily_health, limits=limits), Window.parse(start, end)
    frame = pl.concat(each_sensor(files, len(files), work, limits, window, True, ledger))
    troubled = frame["problems"].count()
    result = (
        f"{counted(frame['site'].n_unique(), 'sensor')}, {counted(frame.height, 'day')}: "
        f"{troubled:,} with problems{tally(frame['problems'])}."
    )
    record = provenance("health", {"start": start, "end": end} | asdict(limits) | table, ledger)
    return deliver(frame, path, record, ledger.summary(result))


def _recipe(method: Any, ledger: Ledger) -> tuple[Recipe, list[Source]]:
    """By name, from a calibration, or from a file, and then also that file."""
    if isinstance(fitted := getattr(method, "correction", method), FittedCorrection):
        return fitted.recipe("calibrated"), []
    if not str(method).lower().endswith(".json"):
        return recipe_named(str(method)), []
    source = Source(Path(method).expanduser(), named=True)
    recipe = read_correction(source).recipe(source.name)
    ledger.checksums[source.name] = source.checksum()
    return recipe, [source]


def changed_limits(
    limits: Limits, changes: Assignments | None, completeness: float | None
) -> Limits:
    limits = limits.changed(dict(assignments("--limit", changes)))
    return limits if completeness is None else limits.changed({"completeness": completeness})


def each_sensor(
    sensors: Iterable[Sensor],
    count: int,
    work: Callable[[Readings], Result],
    limits: Limits,
    window: Window,
    by_day: bool,
    ledger: Ledger,
) -> list[Result]:
    """Screen each sensor, and work on its readings within the window."""

    def process(sensor: Sensor) -> tuple[Result | None, Ledger]:
        own = Ledger()
        readings = screen(sensor, limits, own)
        if not len(readings):
            return None, own
        if not readings.inputs:
            own.leave_out("no PM2.5 from that sensor", len(readings), [sensor.name])
            return None, own
        offset = readings.day_offset if by_day else 0
        if by_day:
            own.note(f"Days are counted in {offset_name(offset)}", sensor.name)
        first, stop = np.searchsorted(readings.seconds + offset, window.seconds)
        own.leave_out(OUTSIDE_WINDOW, len(readings) - (stop - first))
        return (work(readings[first:stop]) if stop > first else None), own

    frames = []
    for done, (frame, own) in enumerate(run_blocks(process, sensors), 1):
        ledger.absorb(own)
        if frame is not None:
            frames.append(frame)
        log.debug("Sensors", extra={"progress": (done, count)})
    if not frames:
        raise ledger.nothing_left()
    return frames
