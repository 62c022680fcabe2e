"""A small synthetic hourly record, with a model."""

import numpy as np
import pandas as pd
from small_maps import SOUTH, WEST, grid

HOURS = pd.date_range("2024-06-01", periods=60, freq="h")


def _level(lat, lon, hour):
    return 40 + 8 * np.sin(lat + hour / 9) + 5 * np.cos(lon - hour / 14)


def model(name="o3", shift=0.0):
    lat, lon = np.array([[SOUTH], [WEST]]) + 0.25 * (np.arange(16) + 0.5)
    values = _level(lat[:, None], lon + shift, np.arange(len(HOURS))[:, None, None])
    return grid(values, 0.25, time=HOURS, name=name)


def network(count=20, seed=0, noise=1.0, hours=slice(None)):
    random = np.random.default_rng(seed)
    lat, lon = random.uniform(0.2, 3.8, (2, count)) + np.array([[SOUTH], [WEST]])
    sites = pd.DataFrame({"site": [f"{seed}-{n}" for n in range(count)], "lat": lat, "lon": lon})
    times = pd.DataFrame({"time": HOURS.tz_localize("UTC"), "hour": range(len(HOURS))})[hours]
    table = sites.merge(times, how="cross").sample(frac=0.95, random_state=seed)
    lat, lon, hour = table["lat"], table["lon"], table.pop("hour")
    value = _level(lat, lon, hour) + 4 * np.sin(1.5 * lat + lon + hour / 5)
    return table.assign(value=value + random.normal(0, noise, len(table)))
