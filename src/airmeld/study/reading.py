"""`read`: any input, as the other commands see it."""

from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from airmeld.io.formats import is_grid
from airmeld.io.inputs import Inputs, gather, open_inputs
from airmeld.io.layouts.entry import Holds
from airmeld.io.measurements import read_measurements
from airmeld.io.options import TableKeywords, TableOptions
from airmeld.io.outputs import TABLE_SUFFIXES, atomically, check_output, provenance
from airmeld.io.raw import LINE
from airmeld.io.readings import SensorFiles
from airmeld.io.sources import PathLike
from airmeld.ledger import Ledger
from airmeld.sensors.limits import Limits
from airmeld.sensors.readings import paired
from airmeld.sensors.screening import screen
from airmeld.study.results import deliver, labelled
from airmeld.units import is_concentration

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


def read(
    paths: Any, *, sites: Any = None, output: PathLike | None = None, **table: Unpack[TableKeywords]
) -> "pd.DataFrame | xr.DataArray":
    """Read files into our names and units, so that each input can have options of its own.

    Args:
        paths: Files, folders, globs or archives of one kind, or a model as `FILE[:VARIABLE]`.
        sites: A list of positions, for files that have none.
        output: A file to write: .csv or .parquet for a table, and .nc for a model.
        **table: What a table does not say itself: `column`, `set`, `units`, `tz` and so on.

    Returns:
        Sensor readings, observations or sites as a table, or a model's surface field as an array.
        The other functions take any of them as they are.
    """
    options, ledger = TableOptions.parse(**table), Ledger()
    if is_grid(paths):
        return _read_model(paths, options, output)
    path = check_output(output, TABLE_SUFFIXES, [*(items := gather(paths)), *gather(sites)])
    frame = read_tables(open_inputs(items, None, options, sites, ledger), options, ledger)
    return deliver(frame, path, provenance("read", table, ledger), ledger.summary())


def read_tables(inputs: Inputs, options: TableOptions, ledger: Ledger) -> pl.DataFrame:
    holds = inputs.tables[0].holds
    if holds is Holds.SENSORS and not inputs.tables[0].has("reference"):
        return _readings(inputs, ledger)
    if holds is Holds.SENSORS:  # Pairs stay as they are, since a day may have several references.
        frame = _as_they_are(inputs, ledger)
    elif holds is Holds.SITES:
        rows = _as_they_are(inputs, ledger)
        frame = rows.unique("site", keep="first", maintain_order=True)
        ledger.leave_out("the same site listed again", rows.height - frame.height)
    else:
        measured = read_measurements(inputs, options, ledger, keep_empty=True)
        quantity = {name: pl.lit(said) for name, said in measured.quantity.stated.items()}
        if measured.period:
            quantity["period"] = pl.lit(str(measured.period))
        frame = measured.frame.with_columns(**quantity)
        if "time" in frame:
            frame = frame.sort("site", "time", maintain_order=True)
    if "dated" in frame:
        frame = frame.with_columns(labelled(frame["time"], frame["dated"].all())).drop("dated")
    leading = [name for name in ("site", "time", "lat", "lon", "value") if name in frame]
    used = [name for name in frame.columns if name not in leading and frame[name].count()]
    return frame.select(*leading, *used)


def _readings(inputs: Inputs, ledger: Ledger) -> pl.DataFrame:
    """Screened, in order, each time once, and with the channels' files side by side."""
    frames = []
    for sensor in SensorFiles(inputs, ledger):
        if not len(readings := screen(sensor, Limits(), ledger)):
            continue
        if not readings.columns:
            ledger.leave_out("no PM2.5 from that sensor", len(readings), [sensor.name])
            continue
        readings = paired(readings)
        place = {None: None, True: "inside", False: "outside"}[sensor.indoors]
        facts = {
            "lat": sensor.lat,
            "lon": sensor.lon,
            "utc_offset": sensor.utc_offset,
            "place": place,
            "maker": sensor.maker,
        }
        known = {name: pl.lit(fact) for name, fact in facts.items() if fact is not None}
        times = pl.Series(readings.seconds * 1000).cast(pl.Datetime("ms"))
        measured = pl.DataFrame(readings.columns, nan_to_null=True)
        frame = pl.select(site=pl.lit(sensor.name), time=labelled(times, sensor.local_days))
        frames.append(frame.with_columns(**known).hstack(measured))
    return _stacked(frames, ledger)


def _as_they_are(inputs: Inputs, ledger: Ledger) -> pl.DataFrame:
    chunks = (chunk for table in inputs.tables for chunk in table.chunks(ledger, inputs.sites))
    return _stacked([chunk.drop(LINE) for chunk in chunks], ledger)


def _stacked(frames: list[pl.DataFrame], ledger: Ledger) -> pl.DataFrame:
    if not frames:
        raise ledger.nothing_left()
    return pl.concat(frames, how="diagonal_relaxed")


def _read_model(paths: Any, options: TableOptions, output: PathLike | None) -> "xr.DataArray":
    # xarray is slow to load, and tables do without it.
    from airmeld.io.maps import field_array
    from airmeld.io.models import described_by, in_units, open_grid_input, read_field

    opened = open_grid_input(paths, options)
    path = check_output(output, [".nc"], opened.sources)
    field = described_by(read_field(opened, options.pollutant), options)
    if is_concentration(field.quantity.units):
        field = in_units(field, options.pollutant)
    array = field_array(field)
    if path:
        with atomically(path) as scratch:
            array.to_netcdf(scratch)
        array.attrs["summary"] = f"Read {field.name}.\nWrote {path}"
    return array
