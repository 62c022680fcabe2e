"""Synthetic input files for the table of commands. Each function fills a folder, given a size."""

import zipfile

import numpy as np
import pandas as pd

from benchmarks import calibrating, correcting, exposure, hourly, smoke, stations
from benchmarks.harness import measured

sensor_years = correcting.prepare_history
pairs = calibrating.prepare_pairs
sensor_network = smoke.write_networks
hours = hourly.write


def cards(folder, files):
    correcting.prepare_cards(folder, files // 250, 250)


def one_file(folder, sensors):
    correcting.prepare_history(folder, sensors)
    with (folder / "all.csv").open("wb") as joined:
        for number, part in enumerate(sorted(folder.glob("in/*"))):
            text = part.read_bytes()
            joined.write(text.partition(b"\n")[2] if number else text)
            part.unlink()


def campaign(folder, sensors):
    """A year of two-minute readings from each sensor, and hours from one monitor."""
    correcting.prepare_history(folder, sensors)
    first = pd.read_csv(folder / "in/1000.csv", parse_dates=["time_stamp"], index_col="time_stamp")
    means = 0.6 * first["pm2.5_atm_a"].resample("h").mean()
    means.rename("value").rename_axis("time").to_csv(folder / "monitor.csv")


def few_sites(folder, steps):
    hourly.write(folder, steps, sites=30)


def clustered(folder, sites):
    stations.network(sites).to_csv(folder / "stations.csv", index=False)
    stations.model().to_netcdf(folder / "model.nc")


def uniform(folder, sites):
    random = np.random.default_rng(sites)
    lat, lon = random.uniform([35, -10], [60, 30], (sites, 2)).T
    value = stations.model_at(lat, lon) + 5 * np.sin(lat + lon / 2) + random.normal(0, 2, sites)
    pd.DataFrame({"lat": lat, "lon": lon, "value": value}).to_csv(folder / "stations.csv")
    stations.model().to_netcdf(folder / "model.nc")


def maps(folder, years):
    """Two series of global maps at 0.5°, a population, and 30,000 addresses for each year."""
    stations.network(5_000, years).to_csv(folder / "stations.csv", index=False)
    stations.model().assign_attrs(units="ppb").to_netcdf(folder / "model.nc")
    inputs = ["--stations", folder / "stations.csv", "--model", folder / "model.nc"]
    for name, method in (("map", "mean+bme"), ("other", "mean")):
        measured("fuse", *inputs, "--method", method, "-o", folder / f"{name}.nc")
    exposure.write_people(folder)
    exposure.write_cohort(folder, 30_000 * years, years)


def study(folder, sites):
    clustered(folder, sites)
    exposure.write_people(folder)
    (folder / "study.toml").write_text(
        'version = 1\n[inputs]\nstations = "stations.csv"\nmodel = "model.nc"\n[fuse]\ngrid = 1\n'
        '[validate]\n[exposure]\npopulation = "people.nc"\n[report]\n'
    )


def airdata(folder, rows):
    """A year's file, for a local server to hand out."""
    site, hour = np.divmod(np.arange(rows), 8760)
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(8760), "h")
    table = {"State Code": "06", "County Code": "075", "Site Num": site + 1000}
    table |= {"Parameter Code": 88101, "POC": 1, "Latitude": 37 + site / 100, "Longitude": -122.0}
    for clock, shown in (("Local", times), ("GMT", times + pd.Timedelta(hours=8))):
        table[f"Date {clock}"] = shown.strftime("%Y-%m-%d")[hour]
        table[f"Time {clock}"] = shown.strftime("%H:%M")[hour]
    table["Sample Measurement"] = np.random.default_rng(0).lognormal(2, 0.5, rows).round(1)
    table["Units of Measure"] = "Micrograms/cubic meter (LC)"
    with zipfile.ZipFile(folder / "hourly_88101_2020.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("hourly_88101_2020.csv", pd.DataFrame(table).to_csv(index=False))


def small(folder, _):
    """One sensor-month, and 100 stations."""
    correcting.prepare_history(folder, 1, days=30)
    uniform(folder, 100)
