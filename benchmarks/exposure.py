"""Exposure and the report for a study of the paper's size, beside the making of its maps.

The population is synthetic: on the built-in countries' land, at 0.5°, as uneven as a real one.
"""

import numpy as np

from benchmarks import study
from benchmarks.harness import Job, measured


def prepare(folder):
    study.prepare(folder)
    write_people(folder)
    write_cohort(folder, 1_000_000, len(study.YEARS))


def write_people(folder):
    import xarray as xr

    from airmeld.io.polygons import built_in_countries

    random = np.random.default_rng(0)
    lat, lon = np.arange(-89.75, 90, 0.5), np.arange(-179.75, 180, 0.5)
    lived_in = (built_in_countries().locate(lat[:, None], lon) >= 0).reshape(360, 720)
    counts = random.lognormal(9, 2.2, lived_in.shape) * lived_in * (lat[:, None] > -60)
    people = xr.DataArray(counts, {"lat": lat, "lon": lon}, attrs={"units": "persons"})
    people.to_dataset(name="population").to_netcdf(folder / "people.nc")


def write_cohort(folder, addresses, years):
    """Each person lives at four addresses in turn, within these years from 1990."""
    import polars as pl

    random, days = np.random.default_rng(1), years * 365 // 6
    person, move = np.divmod(np.arange(addresses), 4)
    start = np.datetime64("1990-01-01") + person % days + days * move
    places = {"lat": random.uniform(25, 50, addresses), "lon": random.uniform(-125, -70, addresses)}
    cohort = {"id": person, **places, "start": start, "end": start + days - 1}
    pl.DataFrame(cohort).write_csv(folder / "cohort.csv", float_precision=5)


def on_the_map(name, *words):
    def set_up(folder):
        def work():
            measured(name, folder / "map.nc", *(word.format(folder) for word in words))
            return np.zeros(1)

        return work

    return set_up


JOBS = [
    Job(
        "exposure",
        "28 global maps at 0.5°: making them, then each command that uses them",
        prepare,
        {
            "fuse by becker2023": lambda folder: study.with_command(folder, "becker2023"),
            "exposure by country": on_the_map(
                "exposure",
                "--population={}/people.nc",
                "--regions=countries",
                "--threshold=45",
                "--output={}/exposure.csv",
            ),
            "a million addresses": on_the_map(
                "exposure", "--at={}/cohort.csv", "--output={}/people.csv"
            ),
            "map-report": on_the_map(
                "map-report", "--exposure={}/exposure.csv", "--threshold=45", "--output={}/map.html"
            ),
        },
        lambda name, ours, theirs: (True, "another job"),
        on_request=True,
    )
]
