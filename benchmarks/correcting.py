"""Two-minute PurpleAir readings to corrected local days, beside a pandas script that does less."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import Job, measured

_OFFSET_HOURS = 8
_SD_HEADER = [
    "UTCDateTime",
    "mac_address",
    "firmware_ver",
    "hardware",
    "current_temp_f",
    "current_humidity",
    "current_dewpoint_f",
    "pressure",
    "adc",
    "mem",
    "rssi",
    "uptime",
]
_SD_CHANNEL = [
    "pm1_0_cf_1",
    "pm2_5_cf_1",
    "pm10_0_cf_1",
    "pm1_0_atm",
    "pm2_5_atm",
    "pm10_0_atm",
    "pm2.5_aqi_cf_1",
    "pm2.5_aqi_atm",
    "p_0_3_um",
    "p_0_5_um",
    "p_1_0_um",
    "p_2_5_um",
    "p_5_0_um",
    "p_10_0_um",
]
_API_NAMES = ["time_stamp", "sensor_index", "humidity", "pm2.5_atm_a", "pm2.5_atm_b"]
_SD_NAMES = ["UTCDateTime", "mac_address", "current_humidity", "pm2_5_atm", "pm2_5_atm_b"]


def _readings(sensor, days):
    import polars as pl

    random, count = np.random.default_rng(sensor), days * 720
    level = np.exp(2.3 + np.sin(np.arange(count) / 900 + sensor) + np.sin(np.arange(count) / 7100))
    a, b = level * random.lognormal(0, 0.08, (2, count))
    start = np.datetime64(f"2023-01-01T{_OFFSET_HOURS:02}:00:17", "ms")
    return pl.DataFrame(
        {
            "time": start + np.arange(count) * np.timedelta64(120, "s"),
            "humidity": random.integers(20, 80, count),
            "temperature": random.integers(40, 90, count),
            "pm2.5_atm_a": a,
            "pm2.5_atm_b": b,
            "pm2.5_cf_1_a": a * np.interp(a, [30, 67], [1, 1.5]),
            "pm2.5_cf_1_b": b * np.interp(b, [30, 67], [1, 1.5]),
        }
    )


def prepare_history(folder, sensors, days=365):
    import polars as pl

    (folder / "in").mkdir()
    for sensor in range(sensors):
        stamps = {
            "time_stamp": pl.col("time").dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "sensor_index": 1000 + sensor,
        }
        table = (
            _readings(sensor, days)
            .with_columns(**stamps)
            .select(*stamps, pl.exclude("time", *stamps))
        )
        table.write_csv(folder / f"in/{1000 + sensor}.csv", float_precision=2)


def prepare_cards(folder, sensors, days):
    import polars as pl

    for sensor in range(sensors):
        card = folder / f"in/{sensor}"
        card.mkdir(parents=True)
        names = [*_SD_HEADER, *_SD_CHANNEL, *(f"{name}_b" for name in _SD_CHANNEL)]
        columns = dict.fromkeys(names, pl.lit(123.45)) | {
            "UTCDateTime": pl.col("time").dt.strftime("%Y/%m/%dT%H:%M:%Sz"),
            "mac_address": pl.lit(f"02:00:00:00:00:{sensor:02}"),
            "hardware": pl.lit("2.0+OPENLOG+31037 MB+DS3231+BME280+PMSX003-B+PMSX003-A"),
            "current_temp_f": "temperature",
            "current_humidity": "humidity",
            "pm2_5_cf_1": "pm2.5_cf_1_a",
            "pm2_5_atm": "pm2.5_atm_a",
            "pm2_5_cf_1_b": "pm2.5_cf_1_b",
            "pm2_5_atm_b": "pm2.5_atm_b",
        }
        for day, rows in enumerate(_readings(sensor, days).select(**columns).iter_slices(720)):
            rows.write_csv(card / f"{day:04}.csv", float_precision=2, line_terminator="\r\n")


def with_api(folder):
    import airmeld

    return lambda: airmeld.correct(folder / "in", tz="UTC-08:00")["value"].to_numpy()


def with_command(folder):
    def work():
        measured("correct", folder / "in", "--tz", "UTC-08:00", "-o", folder / "days.csv")
        return pd.read_csv(folder / "days.csv")["value"].to_numpy()

    return work


def with_pandas(folder, names, spelling):
    """No screening, repeats, channel check or completeness: only the means and the formula."""
    stamp, sensor, *read = names

    def work():
        rows = pd.concat(
            pd.read_csv(file, usecols=names) for file in sorted(folder.glob("in/**/*.csv"))
        )
        local = pd.to_datetime(rows[stamp], format=spelling) - pd.Timedelta(hours=_OFFSET_HOURS)
        hours = rows.groupby([sensor, local.dt.floor("h")])[read].mean()
        rh, x = hours[read[0]], hours[read[1:]].mean(axis=1)
        line = np.interp(x, [30, 50], [0.524, 0.786]) * x - 0.0862 * rh + 5.75
        weight = ((x - 210) / 50).clip(0, 1)
        value = (weight * (2.966 + 0.69 * x + 8.84e-4 * x**2) + (1 - weight) * line).clip(lower=0)
        return value.groupby([sensor, value.index.get_level_values(1).floor("D")]).mean().to_numpy()

    return work


_OURS = {"airmeld.correct": with_api, "airmeld correct": with_command}
JOBS = [
    Job(
        "correct",
        "50 sensor-years of API history, 13 million rows",
        partial(prepare_history, sensors=50),
        _OURS | {"pandas": partial(with_pandas, names=_API_NAMES, spelling="ISO8601")},
    ),
    Job(
        "correct-large",
        "500 sensor-years, 131 million rows (needs 15 GB of scratch space)",
        partial(prepare_history, sensors=500),
        {"airmeld.correct": with_api},
        on_request=True,
    ),
    Job(
        "correct-cards",
        "5,000 daily SD-card files",
        partial(prepare_cards, sensors=20, days=250),
        _OURS | {"pandas": partial(with_pandas, names=_SD_NAMES, spelling="%Y/%m/%dT%H:%M:%Sz")},
    ),
]
