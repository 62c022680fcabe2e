"""A synthetic hourly network and model over the contiguous US."""

import numpy as np
import polars as pl

SITES = 1_000
START = np.datetime64("2024-01-01T00", "s")


def _weather(lat, lon, hour, seed):
    """Travelling waves, a few hundred km to a few thousand long, that pass in hours to days."""
    random, total = np.random.default_rng(seed), 0.0
    for across, up, speed, phase in random.normal(size=(12, 4)) * [0.5, 0.5, 0.08, 7]:
        total = total + np.sin(across * lon + up * lat + speed * hour + phase, dtype="f4")
    return total / 6


def write(folder, hours, sites=SITES):
    """`hours.csv`, in which a twentieth of the readings are missing, and a 1° `model.nc`."""
    import xarray as xr

    random, hour = np.random.default_rng(sites), np.arange(hours)
    towns = random.uniform([27, -123], [48, -70], (max(sites // 3, 1), 2))
    places = random.normal(towns[random.integers(len(towns), size=sites)], 0.3).round(4)
    lat, lon, when = places[:, 0], places[:, 1], hour[:, None]
    logs = 2 + _weather(lat, lon, when, 0) + 0.6 * _weather(3 * lat, 3 * lon, when, 1)
    values = np.exp(logs + random.normal(0, 0.1, sites) + random.normal(0, 0.1, logs.shape))
    step, site = np.nonzero(random.random(values.shape) > 0.05)
    times = START + hour.astype("m8[h]")
    columns = {
        "site": site,
        "time": times[step].astype("M8[ms]"),
        "lat": lat[site],
        "lon": lon[site],
    }
    table = pl.DataFrame(columns | {"value": values[step, site].round(1)})
    table.write_csv(folder / "hours.csv", datetime_format="%FT%TZ")

    lat, lon = np.arange(21.5, 53), np.arange(-130.5, -62)
    values = np.exp(1.8 + _weather(lat[:, None], lon, hour[:, None, None], 0))
    axes = {"time": times, "lat": lat, "lon": lon}
    xr.DataArray(values, axes, name="pm25", attrs={"units": "ug/m3"}).to_netcdf(folder / "model.nc")
