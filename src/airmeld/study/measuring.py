"""`metric`: time averages, the AQI and ozone metrics, for station tables and for model grids."""

import json
import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack, cast

import numpy as np
import polars as pl

from airmeld.arrays import Times
from airmeld.clocks import HOUR, day_offset, standard_offset, zone_named
from airmeld.errors import InputError, concerning, unknown
from airmeld.io.formats import is_grid
from airmeld.io.inputs import gather, open_inputs
from airmeld.io.layouts.entry import Holds, optional
from airmeld.io.measurements import Measurements, read_measurements
from airmeld.io.options import TableKeywords, TableOptions
from airmeld.io.outputs import GRID_SUFFIXES, TABLE_SUFFIXES, check_output, provenance
from airmeld.io.recorded import recorded_zone
from airmeld.io.sources import PathLike
from airmeld.ledger import Ledger, counted, listed
from airmeld.metrics.catalogue import ALL_MONTHS, Request
from airmeld.metrics.flagging import period_flags
from airmeld.metrics.reducing import reduce_field, regular
from airmeld.metrics.series import UNITS, Unit
from airmeld.periods import Period, Steps, Window
from airmeld.study.results import deliver, labelled, tally
from airmeld.units import Quantity

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


def metric(
    name: str,
    paths: Any,
    *,
    period: str | None = None,
    completeness: float = 0.75,
    months: str | None = None,
    sites: Any = None,
    start: Any = None,
    end: Any = None,
    output: PathLike | None = None,
    **table: Unpack[TableKeywords],
) -> "pd.DataFrame | xr.Dataset":
    """Compute a metric for each station, or for each cell of a model, in local standard time.

    Args:
        name: `mean`, `aqi`, `aqi-2012`, `nowcast`, `mda8`, `mda8-eu`, `osdma8`, `fourth-highest`,
            `aot40`, `w126` or `somo35`.
        paths: Station files or tables, or a model as `FILE[:VARIABLE]` or an xarray object.
        period: `hour`, `day`, `month` or `year`. Each metric has its own default.
        completeness: The share of a period that must have values.
        months: The season of `aot40`, as in `"5-7"`. It is the whole period by default.
        sites: A list of positions, for files that have none.
        start, end: The first and last period wanted, both included.
        output: A file to write.
        **table: What a table does not say itself: `column`, `units`, `pollutant` and so on.

    Returns:
        For stations, a row for each instrument and period, where a rejected one has no `value`
        and a reason in `flag`. For a model, a dataset on its grid.
    """
    if period is not None and period not in UNITS:
        raise unknown("period", period, UNITS)
    name, options = name.lower(), TableOptions.parse(**table)
    request = Request(name, Quantity(), UNITS.get(period or ""), completeness, _months(months))
    if months is not None and name != "aot40":
        raise InputError(f"--months is the season of aot40. For {name}, use --start and --end.")
    if options.pollutant is None and request.pollutant == "o3":
        options = replace(options, pollutant="o3")
    settings = {
        "name": name,
        "period": period,
        "completeness": completeness,
        "months": months,
        "start": start,
        "end": end,
    }
    window, ledger = Window.parse(start, end), Ledger()
    if is_grid(paths):
        return _of_model(paths, request, options, window, output, settings | table)

    items = gather(paths)
    path = check_output(output, TABLE_SUFFIXES, [*items, *gather(sites)])
    inputs = open_inputs(items, Holds.OBSERVATIONS, options, sites, ledger)
    measured = read_measurements(inputs, options, ledger, keep_empty=True)
    with concerning(listed(table.name for table in inputs.tables)):
        request = replace(request, source=measured.quantity)
        if request.needs_units and measured.unitless:
            raise InputError(
                f"{name} depends on the units, and the table states none. Give --units."
            )
        _note_pollutant(request, ledger)
        measured.require_one_value_a_date()
        measured = _in_recorded_zone(measured, items, ledger)
        if "time" not in measured.frame and not name.startswith("aqi"):
            raise inputs.tables[0].lacks("time")
        frame = _of_stations(measured, request, window, ledger)
    kept, reasons = frame["value"].count(), frame["flag"].filter(frame["value"].is_null())
    result = (
        f"{counted(frame['site'].n_unique(), 'site')}: {counted(kept, 'value')} of {name}, and "
        f"{frame.height - kept:,} without one{tally(reasons)}."
    )
    return deliver(
        frame, path, provenance("metric", settings | table, ledger), ledger.summary(result)
    )


def _note_pollutant(request: Request, ledger: Ledger) -> None:
    """Only the index serves two pollutants, whose numbers look alike."""
    if request.name == "aqi" and request.source.pollutant is None:
        ledger.note(f"No pollutant is named, so the values were taken as {request.pollutant}")


def _in_recorded_zone(measured: Measurements, items: list[Any], ledger: Ledger) -> Measurements:
    """Hours with no position keep the `--tz` that `correct` was given for them."""
    frame, zones = measured.frame, set(map(recorded_zone, items))
    is_placed = "lat" in frame and not frame["lat"].has_nulls()
    if len(zones) > 1 or not (zone := zones.pop()) or "time" not in frame:
        return measured
    if is_placed or measured.dated or "utc_offset" in frame:
        return measured
    ledger.note(f"Sites with no position keep the zone in their provenance, {zone}")
    hours = standard_offset(zone_named(zone), frame["time"].dt.year()[0]) / HOUR
    unplaced = pl.col("lat").is_null() if "lat" in frame else pl.lit(True)
    return replace(measured, frame=frame.with_columns(utc_offset=pl.when(unplaced).then(hours)))


def _months(given: str | None) -> tuple[int, ...]:
    if given is None:
        return ALL_MONTHS
    if not (ends := re.fullmatch(r"(1[0-2]|[1-9])-(1[0-2]|[1-9])", given)):
        raise InputError(f"Write --months as the first and the last, as in 5-7, not {given!r}.")
    first, last = map(int, ends.groups())
    return tuple((first - 1 + later) % 12 + 1 for later in range((last - first) % 12 + 1))


def _of_stations(
    measured: Measurements, request: Request, window: Window, ledger: Ledger
) -> pl.DataFrame:
    frame = measured.frame
    ledger.leave_out("no value", frame["value"].null_count())
    timeless = "time" not in frame
    if timeless:  # Each row is a day of its own.
        days = pl.int_range(pl.len()).over("site").cast(pl.Date)
        frame = frame.with_columns(time=days.cast(pl.Datetime("ms")))
    finest: Unit = "D" if timeless else "h"
    if measured.dated:
        period = measured.period or Period.of(frame["time"].to_numpy())
        if measured.period and period.is_dated and period.length > 1:
            raise InputError(f"each value spans {period}, which no metric is taken of.")
        finest = "D" if period.unit == "s" else period.unit
    unit = request.unit_for(finest)
    keys = [name for name in ("site", "poc") if name in frame]
    facts = [name for name in (*keys, "lat", "lon", "x_km", "y_km", "instrument") if name in frame]
    described = pl.col({*facts, "utc_offset"}.intersection(frame.columns) - set(keys))
    frame = frame.with_columns(flag=optional(frame, "flag"))
    records = frame.group_by(keys).agg(described.drop_nulls().first(), "time", "value", "flag")
    records = records.sort(keys, nulls_last=True)

    results, carried, periods_so_far = [], [], 0
    for row, record in enumerate(records.drop("time", "value", "flag").iter_rows(named=True)):
        times, values = (records[name][row].to_numpy() for name in ("time", "value"))
        order = np.argsort(times, kind="stable")
        offset = _hour_offset(record, times[order], unit) if finest == "h" else 0
        local = regular(times[order], values[order, None], finest, offset, request.completeness)
        series = request.compute(local)
        labels = series.labels.astype("M8[ms]") - np.timedelta64(offset * (unit == "h"), "s")
        present = ~np.isnan(series.values)
        share = present if series.completeness is None else series.completeness
        partial = np.zeros_like(present) if series.partial is None else series.partial
        results.append((labels, series.values[:, 0], share[:, 0].astype(float), partial[:, 0]))
        if (flags := records["flag"][row]).count():
            local_times = times + np.timedelta64(offset, "s")
            own = np.searchsorted(series.labels.astype("M8[ms]"), local_times, side="right") - 1
            rows = {"period": periods_so_far + own, "flag": flags, "kept": ~np.isnan(values)}
            carried.append(pl.DataFrame(rows).filter(own >= 0).drop_nulls())
        periods_so_far += len(labels)

    labels, value, share, partial = (np.concatenate(parts) for parts in zip(*results, strict=True))
    which = np.repeat(np.arange(records.height), [len(result[0]) for result in results])
    table = records.select(facts)[which].with_columns(
        time=labelled(pl.Series(labels), unit != "h"),
        value=pl.Series(value, nan_to_null=True),
        method=pl.lit(request.name),
        flag=period_flags(value=value, share=share, partial=partial, carried=carried),
        completeness=pl.Series(share),
        **{name: pl.lit(said) for name, said in request.quantity.stated.items()},
    )
    if unit in "MY":  # One date alone would be read back as a day.
        table = table.with_columns(period=pl.lit(str(Period(cast(Any, unit)))))
    table = table.filter(window.holds(labels)).select("site", "time", pl.exclude("site", "time"))
    return table.drop("time") if timeless else table


def _hour_offset(record: dict[str, Any], times: Times, unit: Unit) -> int:
    """The seconds by which a station's times move before they are put into periods."""
    if unit != "h":
        hours, lat, lon = (record.get(name) for name in ("utc_offset", "lat", "lon"))
        return day_offset(hours, lat, lon, record["site"], int(str(times[0])[:4]))
    # Hours that start on the half hour in UTC keep doing so.
    past_hour = np.unique(times.astype("M8[s]").astype(np.int64) % HOUR)
    return -int(past_hour[0]) if len(past_hour) == 1 and past_hour[0] % 900 == 0 else 0


def _of_model(
    paths: Any,
    request: Request,
    options: TableOptions,
    window: Window,
    output: PathLike | None,
    settings: dict[str, Any],
) -> "xr.Dataset":
    # xarray is slow to load, and station tables do without it.
    from airmeld.io.maps import check_map_format, map_dataset, write_map
    from airmeld.io.models import described_by, in_units, open_grid_input, read_field

    ledger = Ledger()
    grids = open_grid_input(paths, options)
    path = check_output(output, GRID_SUFFIXES + TABLE_SUFFIXES, grids.sources)
    field = described_by(read_field(grids, options.pollutant, ledger), options)
    if request.needs_units and not field.quantity.units:
        raise InputError(f"{field.name} states no units. Give --units.")
    field = in_units(field, options.pollutant)
    check_map_format(path, field.grid)
    with concerning(field.name):
        request = replace(request, source=field.quantity)
        reduced, unit = reduce_field(field, request)
    starts = np.asarray(reduced.times)
    values = reduced.load(slice(None), slice(None))
    wanted = np.flatnonzero(window.holds(starts) & ~np.isnan(values).all(axis=(1, 2)))
    if not len(wanted):
        raise InputError(
            f"{field.name} has no period complete enough for {request.name}. See --completeness, "
            "--start and --end."
        )
    steps = Steps.covering(starts[wanted], Period("s", HOUR) if unit == "h" else Period(unit))
    attrs = request.quantity.stated | {"long_name": request.name}
    values = values[wanted[0] : wanted[-1] + 1]
    data = map_dataset(field.grid, steps, {request.name.replace("-", "_"): (values, attrs)})
    summary = (
        f"{request.name} of {field.name}: {counted(steps.count, 'step')} of {steps.period}, with "
        f"{int(np.isnan(values).sum()):,} values missing or incomplete."
    )
    data.attrs |= {
        "title": f"{request.name} of {field.name}",
        "provenance": json.dumps(provenance("metric", settings, ledger)),
        "summary": summary,
    }
    if path:
        write_map(data, path)
        data.attrs["summary"] += f"\nWrote {path}"
    return data
