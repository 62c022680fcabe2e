"""Some hours of the made-up episode, as a forecaster would hold them. Nothing here was measured."""

from pathlib import Path

import numpy as np
import polars as pl

from airmeld.study import synthetic

_OBSERVED, _MODELLED = range(48, 60), range(48, 66)
"""In hours of the episode."""
_MONITORS, _SENSORS = 30, 36


def write_hours(folder: Path) -> None:
    random = np.random.default_rng(2024)
    (folder / "airnow").mkdir(parents=True, exist_ok=True)
    _write_airnow(folder / "airnow", random)
    synthetic.write_network(folder / "purpleair.csv", random, _OBSERVED, _SENSORS)
    days = (np.array(_MODELLED) + 0.5) / 24
    synthetic.write_model(folder / "forecast.nc", synthetic.utc_hours(_MODELLED), days)


def _write_airnow(folder: Path, random: np.random.Generator) -> None:
    """A file for each hour, with a state code that does not exist."""
    towns = synthetic.TOWNS[np.arange(_MONITORS) % len(synthetic.TOWNS)]
    places = np.clip(random.normal(towns, 0.35), [43.6, -123.4], [45.9, -119.6])
    lat, lon = places.round(4).T
    for hour, start in zip(_OBSERVED, synthetic.utc_hours(_OBSERVED).tolist(), strict=True):
        real = synthetic.truth(lat, lon, np.array((hour + 0.5) / 24))
        columns = {
            "AQSID": 990020001 + np.arange(_MONITORS),
            "SiteName": "Synthetic monitor",
            "Latitude": lat,
            "Longitude": lon,
            "GMTOffset": -8,
            "ValidDate": f"{start:%m/%d/%Y}",
            "ValidTime": f"{start:%H:%M}",
            "PM25": random.normal(real, 2 + 0.05 * real).round(1),
            "PM25_Unit": "UG/M3",
        }
        path = folder / f"HourlyAQObs_{start:%Y%m%d%H}.dat"
        pl.DataFrame(columns).write_csv(path, quote_style="always")
