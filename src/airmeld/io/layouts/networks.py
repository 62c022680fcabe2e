"""Networks and archives beyond the US: OpenAQ, TOAR, CNEMC, the EEA and GHOST."""

from functools import partial

import polars as pl

from airmeld.io.layouts.entry import Holds, Layout, drop_where, optional
from airmeld.units import micrograms_per_ppb

_network = partial(Layout, holds=Holds.OBSERVATIONS, stamp="start")
_POSITION = {"lat": "latitude|lat", "lon": "longitude|lon"}
_CNEMC_GASES = {"O3": "o3", "NO2": "no2", "SO2": "so2", "CO": "co"}


def _cnemc(frame: pl.DataFrame) -> pl.DataFrame:
    """Keep the plain hourly values, and turn gases to ppb at the network's own reference.

    That was 0 °C until China's standard GB 3095-2012 was amended, and 25 °C from September 2018.
    """
    kind = pl.col("pollutant").str.to_uppercase()
    day = pl.coalesce(optional(frame, "date"), "time").str.replace_all("-", "").str.head(8)
    is_gas = kind.is_in(list(_CNEMC_GASES))

    def per_ppb(celsius: float) -> pl.Expr:
        factors = {name: micrograms_per_ppb(gas, celsius) for name, gas in _CNEMC_GASES.items()}
        return kind.replace_strict(factors, default=1.0)

    micrograms = pl.col("value") * kind.replace_strict({"CO": 1000.0}, default=1.0)
    return frame.with_columns(
        drop_where(kind.str.contains(r"AQI|_\d+H"), "an index or a running mean"),
        value=micrograms / pl.when(day < "20180901").then(per_ppb(0)).otherwise(per_ppb(25)),
        units=pl.when(is_gas).then(pl.lit("ppb")).otherwise(pl.lit("ug/m3")),
    )


def _whole_days(frame: pl.DataFrame, is_day: pl.Expr, local_start: str) -> pl.DataFrame:
    """Label daily means by their local date, and tell them from the hours in the same file."""
    return frame.with_columns(
        dated=is_day,
        metric=pl.when(is_day).then(pl.lit("mean")).otherwise(pl.lit("hourly")),
        time=pl.when(is_day).then(optional(frame, local_start).str.head(10)).otherwise("time"),
    )


def _eea(frame: pl.DataFrame) -> pl.DataFrame:
    invalid = optional(frame, "validity").str.starts_with("-")
    is_day = optional(frame, "duration").str.to_lowercase().eq_missing("day")
    return _whole_days(frame, is_day, "time").with_columns(
        drop_where(invalid, "marked invalid by the agency")
    )


def _openaq(frame: pl.DataFrame) -> pl.DataFrame:
    return _whole_days(frame, optional(frame, "duration").eq_missing("24:00:00"), "local_start")


def _toar_quality(frame: pl.DataFrame) -> pl.DataFrame:
    """Flags are words, such as `OK validated QC passed` or `erroneous validated flagged (1)`."""
    is_doubted = optional(frame, "quality").str.contains(r"(?i)^(questionable|erroneous|missing)")
    return frame.with_columns(drop_where(is_doubted, "flagged by TOAR as not to be trusted"))


def _toar_period(frame: pl.DataFrame) -> pl.DataFrame:
    if "last_year" not in frame:
        return frame
    years = pl.col("last_year").cast(pl.Int32) - pl.col("time").cast(pl.Int32, strict=False) + 1
    return frame.with_columns(period=pl.format("{} years", years))


_cnemc_layout = partial(
    _network, constants={"utc_offset": "8"}, refine=_cnemc, zone="UTC+08:00", stamp="end"
)

LAYOUTS = (
    _network(
        "OpenAQ Explorer download or archive",
        marks="location_id|parameter|value",
        columns=_POSITION
        | {
            "site": "location_id",
            "poc": "sensors_id",
            "time": "datetimeUtc|datetime",
            "pollutant": "parameter",
            "units": "unit|units",
            "value": "value",
        },
        stamp="end",
    ),
    _network(
        "OpenAQ v3 measurements",
        marks="period.datetimeFrom.utc|parameter.name|value",
        columns={
            "site": "locationsId",
            "poc": "sensorsId",
            "time": "period.datetimeFrom.utc",
            "local_start": "period.datetimeFrom.local",
            "duration": "period.interval",
            "lat": "coordinates.latitude",
            "lon": "coordinates.longitude",
            "pollutant": "parameter.name",
            "units": "parameter.units",
            "value": "value",
        },
        refine=_openaq,
    ),
    Layout(
        "OpenAQ v3 locations",
        Holds.SITES,
        marks="id|coordinates.latitude|isMonitor",
        columns={"site": "id", "lat": "coordinates.latitude", "lon": "coordinates.longitude"},
    ),
    _network(
        "TOAR-I aggregated metrics",
        marks="numid|station_lat|avgdma8epax",
        # dma8epax is the fourth highest day. The mean of the days is avgdma8epax.
        columns={
            "site": "numid",
            "lat": "station_lat",
            "lon": "station_lon",
            "value": "avgdma8epax",
        },
        constants={"units": "ppb", "pollutant": "o3"},
        stated_in=r"date_range: (?P<time>\d{4})\S* to (?P<last_year>\d{4})",
        refine=_toar_period,
    ),
    _network(
        "TOAR-II time series",
        marks="datetime|value|metadata.station.id",
        columns={
            "site": "metadata.station.id",
            "poc": "timeseries_id",
            "time": "datetime",
            "lat": "metadata.station.coordinates.lat",
            "lon": "metadata.station.coordinates.lng",
            "pollutant": "metadata.variable.name",
            "units": "metadata.variable.units",
            "value": "value",
            "quality": "flags",
        },
        refine=_toar_quality,
        zone="UTC",
    ),
    _network(
        "AQ-Bench",
        marks="id|htap_region|o3_avgdma8epax",
        columns=_POSITION | {"site": "id", "value": "o3_avgdma8epax"},
        constants={"units": "ppb", "time": "2010", "last_year": "2014"},
        refine=_toar_period,
    ),
    _cnemc_layout(
        "CNEMC hourly file",
        marks="date|hour|type",
        columns={"date": "date", "time": "hour", "pollutant": "type", "value": "*"},
    ),
    _cnemc_layout(
        "CNEMC live reply",
        marks="StationCode|TimePoint|type",
        columns=_POSITION
        | {"site": "StationCode", "time": "TimePoint", "pollutant": "type", "value": "value"},
    ),
    Layout(
        "CNEMC station list",
        Holds.SITES,
        marks="监测点编码|经度|纬度",
        columns={"site": "监测点编码", "lon": "经度", "lat": "纬度"},
    ),
    _network(
        "EEA time series",
        marks="AirQualityStationEoICode|Concentration|DatetimeBegin",
        columns={
            "site": "AirQualityStationEoICode",
            "poc": "SamplingPoint",
            "time": "DatetimeBegin",
            "duration": "AveragingTime",
            "pollutant": "AirPollutant",
            "units": "UnitOfMeasurement",
            "value": "Concentration",
            "instrument": "SamplingProcess",
            "validity": "Validity",
        },
        refine=_eea,
    ),
    Layout(
        "EEA station metadata",
        Holds.SITES,
        marks="Air Quality Station EoI Code|Latitude|Longitude",
        columns=_POSITION | {"site": "Air Quality Station EoI Code"},
    ),
    _network(
        "GHOST netCDF",
        marks="ghost_station|value",
        columns=_POSITION
        | {
            "site": "ghost_station",
            "time": "time",
            "pollutant": "pollutant",
            "units": "units",
            "value": "value",
        },
        zone="UTC",
    ),
)
