"""Opens any source as a raw table. Nested and multi-record formats are flattened here."""

import io
import json
import re
import zipfile
from contextlib import nullcontext
from typing import Any
from xml.etree import ElementTree

import polars as pl

from airmeld.errors import InputError
from airmeld.io.delimited import HeaderScore, decode, open_delimited
from airmeld.io.raw import RawTable
from airmeld.io.sources import Source, require_sane_expansion
from airmeld.units import pollutant_in

_GHOST_SPECIES = re.compile(r"sconc[a-z0-9]+|pm[0-9p]+")
_NETCDF = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
_PICTURES = (b"\x89PNG", b"\xff\xd8\xff")


def open_raw(source: Source, score: HeaderScore) -> RawTable:
    """Formats are told by their first bytes, since names mislead."""
    if source.path.is_dir():
        raise InputError("this is a grid, not a table.")
    with source.open() as stream:
        start = stream.read(512)
    if start.startswith(_PICTURES):
        raise InputError(
            "this is a picture, and holds no values. Give the file that it was drawn from, such "
            "as the .nc beside a map's PNG."
        )
    if start.startswith(b"PAR1"):
        return _from_parquet(source)
    if start.startswith(b"PK\x03\x04"):
        return _from_workbook(source, score)
    if start.startswith(_NETCDF):
        return RawTable.holding(_from_ghost(source))
    opening = start.lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"").lstrip()
    if re.match(rb'\{\s*["}]|\[\s*[{\]]', opening):
        return RawTable.holding(_from_json(decode(source.read_whole())))
    if b"AQIDataPublishLive" in opening:
        return RawTable.holding(_from_cnemc_xml(decode(source.read_whole())))
    if opening.startswith(b"# SITE MONITOR TYPE"):
        return RawTable.holding(_from_amp350mx(decode(source.read_whole())))
    if b'"error" :' in opening or b'"api_version" :' in opening:
        raise InputError(
            "the file starts with an error reply from the PurpleAir API, where its header should "
            "be. Put the names of its columns on the first line, or download it again."
        )
    return open_delimited(source.name, source.open, score)


def from_memory(table: Any) -> RawTable:
    """A pandas or polars table."""
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if not isinstance(table, pl.DataFrame):
        table = table.reset_index(drop=not any(table.index.names)).rename(columns=str)
        mixed = table.columns[table.dtypes == "object"]
        table = pl.from_pandas(table.astype(dict.fromkeys(mixed, "string")))
    return RawTable.holding(table)


def _from_parquet(source: Source) -> RawTable:
    try:
        with source.open() as stream:
            return RawTable.holding(pl.read_parquet(stream))
    except pl.exceptions.PolarsError as error:
        raise InputError(f"the Parquet file is damaged ({error}). Get it again.") from error


def _from_workbook(source: Source, score: HeaderScore) -> RawTable:
    """The sheet that looks most like a table. It is read as text, which may also have a title."""
    import fastexcel

    data = source.read_whole()
    try:
        require_sane_expansion(zipfile.ZipFile(io.BytesIO(data)), len(data))
        book = fastexcel.read_excel(data)
        sheets = [book.load_sheet(n, header_row=None, dtypes="string") for n in book.sheet_names]
    except (zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        raise InputError(
            "this is not an xlsx workbook that can be read. Save it as CSV."
        ) from error

    def as_text(sheet: fastexcel.ExcelSheet) -> RawTable:
        cells = sheet.to_polars().select(pl.all().str.replace_all(r"[\r\n]+", " "))
        written = cells.write_csv(include_header=False).encode()
        return open_delimited(source.name, lambda: nullcontext(io.BytesIO(written)), score)

    tables = {sheet.name: as_text(sheet) for sheet in sheets if sheet.height}
    if not tables:
        raise InputError("the workbook is empty.")
    best = max(tables.values(), key=lambda table: score(table.names))
    alike = [name for name, table in tables.items() if table.names == best.names]
    if len(alike) > 1:
        raise InputError(
            f"the sheets {', '.join(alike)} have the same columns. Put their rows on one sheet, or "
            "save each as a file."
        )
    return best


def _from_json(content: str) -> pl.DataFrame:
    try:
        table = table_of(records_in(json.loads(content)))
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError) as error:
        raise InputError(f"the JSON does not hold a table ({error}).") from error
    if not table.height:
        raise InputError("the reply holds no rows.")
    return table


def table_of(records: list[dict[str, Any]]) -> pl.DataFrame:
    """As text. A nested value is named by its path, as in `period.interval`."""
    if not isinstance(records, list):
        raise TypeError("it is not a list of rows")
    rows = [_flattened(record) for record in records]
    names = dict.fromkeys(name for row in rows for name in row)
    return pl.DataFrame(
        {name: pl.Series([row.get(name) for row in rows], dtype=pl.String) for name in names}
    )


def records_in(document: Any) -> list[dict[str, Any]]:
    """The rows of a service's reply, each with what the envelope says of them all."""
    if isinstance(document, list):
        return document
    if "error" in document or "WebServiceError" in document:
        raise ValueError("it is an error reply from the service")
    if document.get("type") == "FeatureCollection":
        raise ValueError("it is GeoJSON")
    if "fields" in document:  # PurpleAir
        shared = {key: document[key] for key in ("sensor_index", "average") if key in document}
        return [
            shared | dict(zip(document["fields"], row, strict=True)) for row in document["data"]
        ]
    if "sensor" in document:  # PurpleAir, the latest reading
        return [document["sensor"] | {"time_stamp": document["sensor"].get("last_seen")}]
    if "feeds" in document:  # ThingSpeak
        channel = document["channel"]
        return [{"channel": channel} | row for row in document["feeds"]]
    for key in ("Data", "Body", "results", "data"):  # AQS, OpenAQ, TOAR
        if isinstance(document.get(key), list):
            return [{"metadata": document.get("metadata")} | row for row in document[key]]
    return [document]


def _flattened(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    cells: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= _flattened(value, f"{prefix}{key}.")
        elif value is not None and not isinstance(value, list):
            cells[prefix + key] = str(value)
    return cells


def _from_cnemc_xml(content: str) -> pl.DataFrame:
    """One row for each station and pollutant."""
    if "<!DOCTYPE" in content:
        raise InputError("the XML declares entities, which CNEMC's replies never do.")
    try:
        root = ElementTree.fromstring(content.replace("&mdash;", ""))
    except ElementTree.ParseError as error:
        raise InputError(f"the XML is damaged ({error}). Get it again.") from error
    stations = [
        {child.tag.rpartition("}")[2]: child.text for child in station}
        for station in root.iterfind(".//{*}AQIDataPublishLive")
    ]
    shared = ["StationCode", "TimePoint", "Latitude", "Longitude"]
    rows = [
        [*(station.get(name) for name in shared), kind, station.get(kind)]
        for station in stations
        for kind in ("PM2_5", "PM10", "O3", "NO2", "SO2", "CO")
    ]
    return pl.DataFrame(rows, dict.fromkeys([*shared, "type", "value"], pl.String), orient="row")


def _from_amp350mx(content: str) -> pl.DataFrame:
    """Joins each day's values (record type 2) with its monitor (type 1), an hour to a row."""
    headers = {
        kind: names.split("|") for kind, names in re.findall(r"(?m)^#.*= (\d)\|(.*?)\r?$", content)
    }
    records = [
        (line[0], dict(zip(headers.get(line[0], []), line.split("|")[1:], strict=False)))
        for line in content.splitlines()
        if line[1:2] == "|"
    ]
    place = ("STATE_CODE", "COUNTY_CODE", "SITE_ID")
    monitors = {tuple(map(record.get, place)): record for kind, record in records if kind == "1"}
    kept = (*place, "PARAMETER_CODE", "POC", "DURATION", "METHOD", "UNITS", "SAMPLE_DATE")
    rows = []
    for record in (record for kind, record in records if kind in "23"):
        monitor = monitors.get(tuple(map(record.get, place)), {})
        shared = [*map(record.get, kept), monitor.get("LATITUDE"), monitor.get("LONGITUDE")]
        hours = [hour for hour in range(24) if record.get(f"VALUE_{hour}")] or [0]
        rows += [[*shared, f"{hour}:00", record.get(f"VALUE_{hour}")] for hour in hours]
    names = [*kept, "LATITUDE", "LONGITUDE", "START_TIME", "SAMPLE_VALUE"]
    return pl.DataFrame(rows, dict.fromkeys(names, pl.String), orient="row")


def _from_ghost(source: Source) -> pl.DataFrame:
    """GHOST's netCDF of stations by hours, with its default quality screening where it has one."""
    import numpy as np
    import xarray as xr

    try:
        content = source.read_whole() if source.member else source.path
        data = xr.open_dataset(content, engine="netcdf4")
    except (OSError, ValueError) as error:
        raise InputError("the netCDF file is damaged. Get it again.") from error
    with data:
        name = next(filter(_GHOST_SPECIES.fullmatch, map(str, data)), "")
        if "station_reference" not in data or not name:
            raise InputError("this is a grid, not a table.")
        screened = data.get(f"{name}_prefiltered_defaultqa", data[name])
        values = screened.transpose("station", "time").to_numpy()
        station = np.repeat(np.arange(len(values)), values.shape[1])
        columns = {
            "ghost_station": data["station_reference"].to_numpy().astype(str),
            "latitude": data["latitude"].to_numpy(),
            "longitude": data["longitude"].to_numpy(),
        }
        return pl.DataFrame(columns)[station].with_columns(
            time=pl.Series(np.tile(data["time"].to_numpy(), len(values))),
            value=pl.Series(values.ravel()),
            units=pl.lit(data[name].attrs.get("units")),
            pollutant=pl.lit(pollutant_in(name)),
        )
