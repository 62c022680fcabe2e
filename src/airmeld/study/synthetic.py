"""A made-up smoke episode, written in the layouts of real files. Nothing here was measured."""

from pathlib import Path

import numpy as np
import polars as pl
import xarray as xr

from airmeld.arrays import Floats, Times

_FIRST_DAY = np.datetime64("2024-09-10")
_DAYS = 4
_UTC_OFFSET = np.timedelta64(-8, "h")
_SOUTH, _NORTH, _WEST, _EAST = 43.5, 46.0, -123.5, -119.5
TOWNS = np.array([[45.4, -122.6], [44.1, -123.0], [44.2, -121.2]])


def write_study(folder: Path) -> None:
    random = np.random.default_rng(2021)
    dates = (_FIRST_DAY + np.arange(_DAYS)).astype("M8[s]")
    write_model(folder / "model.nc", dates, np.arange(0.5, _DAYS, dtype=np.float64))
    _write_monitors(folder / "monitors.csv", random)
    (folder / "sensors").mkdir(exist_ok=True)
    for number, (lat, lon) in enumerate(TOWNS, 1):
        _write_sensor(folder / "sensors", number, lat, lon, random)
    write_network(folder / "sensors/network.csv", random, range(_DAYS * 24))


def utc_hours(hours: range) -> Times:
    """The starts of these hours of the episode."""
    return (_FIRST_DAY - _UTC_OFFSET + np.array(hours).astype("m8[h]")).astype("M8[s]")


def truth(lat: Floats, lon: Floats, day: Floats) -> Floats:
    """PM2.5 in µg/m³: a background, the towns' own haze, and a plume that swings north."""
    haze = sum(9 * np.exp(-((lat - y) ** 2 + (lon - x) ** 2 / 2) / 0.08) for y, x in TOWNS)
    return np.asarray(6 + haze + _plume(lat, lon, day))


def _plume(lat: Floats, lon: Floats, day: Floats) -> Floats:
    downwind = np.maximum(-120.0 - lon, 0)
    axis = 44.3 + downwind * (0.14 * day - 0.1)
    strength = (
        110 * np.exp(-(((day - 2.2) / 2.2) ** 2)) * downwind * np.exp(1 - downwind / 1.5) / 1.5
    )
    return np.asarray(strength * np.exp(-(((lat - axis) / (0.25 + 0.14 * downwind)) ** 2)))


def write_model(path: Path, times: Times, day: Floats) -> None:
    """A coarse forecast that misses the towns, and has the plume too weak and too far north."""
    lat, lon = np.arange(_SOUTH + 0.05, _NORTH, 0.1), np.arange(_WEST + 0.05, _EAST, 0.1)
    values = 3 + 0.6 * _plume(lat[:, None] - 0.08, lon, day[:, None, None])
    xr.Dataset(
        {
            "pm25": (
                ("time", "lat", "lon"),
                values,
                {"units": "ug m-3", "long_name": "synthetic PM2.5"},
            )
        },
        {
            "time": times,
            "lat": ("lat", lat.round(2), {"units": "degrees_north"}),
            "lon": ("lon", lon.round(2), {"units": "degrees_east"}),
        },
        {"title": "Synthetic model", "Conventions": "CF-1.10"},
    ).to_netcdf(path)


def _write_monitors(path: Path, random: np.random.Generator) -> None:
    """As EPA's Download Daily Data gives them, with a state code that does not exist."""
    in_towns = np.repeat(TOWNS, 8, axis=0) + random.normal(0, 0.13, (24, 2))
    rural = random.uniform([_SOUTH, _WEST], [_NORTH, _EAST], (56, 2))
    lat, lon = np.repeat(np.vstack([in_towns, rural]).round(4), _DAYS, axis=0).T
    site, day = np.divmod(np.arange(len(lat)), _DAYS)
    value = truth(lat, lon, day + 0.5) + random.normal(0, 1.2, len(lat))
    pl.select(
        pl.Series("Date", _FIRST_DAY + day).dt.strftime("%m/%d/%Y"),
        pl.Series("Site ID", 990010001 + site),
        pl.lit(1).alias("POC"),
        pl.Series("Daily Mean PM2.5 Concentration", value.round(1)),
        pl.lit("ug/m3 LC").alias("Units"),
        pl.Series("Local Site Name", [f"Synthetic monitor {number + 1}" for number in site]),
        pl.lit(88101).alias("AQS Parameter Code"),
        pl.Series("Site Latitude", lat),
        pl.Series("Site Longitude", lon),
    ).write_csv(path, quote_style="always")


def _write_sensor(
    folder: Path, number: int, lat: float, lon: float, random: np.random.Generator
) -> None:
    """A PurpleAir legacy download, a file for each channel. Sensor 3's B dies on the last day."""
    day = np.arange(0, _DAYS * 720) / 720
    rh = (50 + 20 * np.cos(2 * np.pi * (day - 0.2))).round()
    atm = _as_plantower(truth(np.array(lat), np.array(lon), day), rh)
    for channel, place, seconds in (("", "outside", 4), (" B", "undefined", 8)):
        reading = atm * random.lognormal(0, 0.05, len(day))
        if channel and number == 3:
            reading[day >= _DAYS - 1] = 0
        stamps = _FIRST_DAY - _UTC_OFFSET + (np.arange(len(day)) * 120 + seconds).astype("m8[s]")
        weather = (
            {"Pressure_hpa": 1004 + 0 * rh}
            if channel
            else {"Temperature_F": 105 - 0.7 * rh, "Humidity_%": rh}
        )
        name = (
            f"Synthetic {number}{channel} ({place}) ({lat} {lon}) Primary Real Time 09_10_2024 "
            "09_14_2024.csv"
        )
        pl.DataFrame(
            {
                "created_at": pl.Series(stamps.astype("M8[ms]")).dt.strftime(
                    "%Y-%m-%d %H:%M:%S UTC"
                ),
                "entry_id": np.arange(len(day)) + 1,
                "PM2.5_CF1_ug/m3": reading * np.interp(reading, [30, 67], [1, 1.5]),
                **weather,
                "PM2.5_ATM_ug/m3": reading,
            }
        ).write_csv(folder / name, float_precision=2)


def write_network(path: Path, random: np.random.Generator, hours: range, count: int = 90) -> None:
    """Hourly PurpleAir API history. All read a fifth too high, and one in six is indoors."""
    places = random.normal(TOWNS[np.arange(count) % len(TOWNS)], [0.12, 0.17]).round(4)
    sensor, hour = np.repeat(np.arange(count), len(hours)), np.tile(hours, count)
    lat, lon = places[sensor].T
    is_indoors = np.arange(count) >= count * 5 / 6
    gain = 1.2 * random.lognormal(0, 0.08, count) * np.where(is_indoors, 0.3, 1)
    atm = _as_plantower(gain[sensor] * truth(lat, lon, (hour + 0.5) / 24), np.array(45.0))
    stamps = _FIRST_DAY - _UTC_OFFSET + hour.astype("m8[h]")
    a, b = atm * random.lognormal(0, 0.08, (2, len(atm)))
    columns = {"sensor_index": 990001 + sensor, "latitude": lat, "longitude": lon}
    readings = {"humidity": 45, "pm2.5_atm_a": a.round(1), "pm2.5_atm_b": b.round(1)}
    pl.DataFrame(
        {"time_stamp": stamps.astype("M8[s]").astype(np.int64)} | columns | readings
    ).write_csv(path)


def _as_plantower(pm25: Floats, rh: Floats) -> Floats:
    """Close to the inverse of EPA's correction, so that correcting it recovers the truth."""
    return np.interp(pm25 + 0.0862 * rh - 5.75, [0, 15.7, 39.3, 165], [0, 30, 50, 210])
