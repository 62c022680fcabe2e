"""`metric`: time averages, the AQI and ozone metrics, for station tables and for model grids."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from airmeld.clocks import HOUR, standard_offset, zone_named
from airmeld.errors import InputError, concerning, unknown
from airmeld.io.formats import is_grid
from airmeld.io.inputs import gather, open_inputs
from airmeld.io.layouts.entry import Holds
from airmeld.io.measurements import Measurements, read_measurements
from airmeld.io.options import TableKeywords, TableOptions
from airmeld.io.outputs import TABLE_SUFFIXES, check_output, provenance
from airmeld.io.recorded import recorded_zone
from airmeld.io.sources import PathLike
from airmeld.ledger import Ledger, counted, listed
from airmeld.metrics.catalogue import ALL_MONTHS, Request
from airmeld.metrics.series import UNITS
from airmeld.periods import Window
from airmeld.study.results import deliver, tally
from airmeld.study.station_metrics import station_metric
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
        from airmeld.study.model_metrics import model_metric  # xarray is slow to load.

        return model_metric(paths, request, options, window, output, settings | table)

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
        frame = station_metric(measured, request, window, ledger)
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
