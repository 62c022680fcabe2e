"""A synthetic study of the size of Becker et al. (2023), from files to a file.

No peer does this job. The yardstick is gstat's time for the standard job, in the same run.
"""

from functools import partial

import numpy as np

from benchmarks import kriging, stations
from benchmarks.harness import Job, another_job, measured

YEARS = np.arange(1990, 2018)
# Each model's first and last year, as in the paper, and its spacing in degrees.
MODELS = [(1990, 2010, 2.5)] * 4 + [(1990, 2016, 2), (1990, 2017, 1.5), (1990, 2017, 0.5)]
MODELS += [(2011, 2014, 1), (2011, 2016, 1.25)]


def prepare(folder):
    import xarray as xr

    kriging.prepare(folder, 5_000)
    table = stations.network(5_000, len(YEARS))
    opened = np.interp(table["time"], [1990, 2015], [1_190, 5_000])
    table[table["site"] < opened].to_csv(folder / "years.csv", index=False)
    for number, (first, last, spacing) in enumerate(MODELS):
        years = np.arange(first, last + 1)
        lat, lon = np.arange(spacing / 2 - 90, 90, spacing), np.arange(0, 360, spacing)
        phase = (number + 2) * (lat[:, None] + lon) + 40 * years[:, None, None]
        values = stations.model_at(lat[:, None], lon) + number + 6 * np.sin(np.radians(phase))
        axes = {"time": years.astype(str).astype("M8[s]"), "lat": lat, "lon": lon}
        model = xr.DataArray(values.astype("f4"), axes, name="o3", attrs={"units": "ppb"})
        model.to_netcdf(folder / f"model{number}.nc")


def with_command(folder, method):
    def work():
        models = [f"--model={folder}/model{number}.nc" for number in range(len(MODELS))]
        options = ["--method", method, "--grid", 0.5, "-o", folder / "map.nc"]
        measured("fuse", "--stations", folder / "years.csv", *models, *options)
        return np.zeros(1)

    return work


JOBS = [
    Job(
        "study",
        "28 years, up to 5,000 stations and 9 models onto 0.5°, in standard jobs of gstat",
        prepare,
        {"gstat, one standard job": kriging.with_gstat}
        | {method: partial(with_command, method=method) for method in ("becker2023", "auto")},
        another_job,
        on_request=True,
    )
]
