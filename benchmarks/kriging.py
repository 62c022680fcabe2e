"""The standard job: simple kriging with variance, from 32 neighbours, onto the 0.5° globe."""

import json
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

from benchmarks import stations
from benchmarks.harness import Job, Unavailable, another_job, equal, in_r, measured
from benchmarks.stations import LAT, LON, cartesian

NUGGET, SILL, SCALE_KM, NEIGHBOURS = 4, 60, 300, 32
COVARIANCE = {
    "nugget": NUGGET,
    "terms": [{"family": "exponential", "sill": SILL, "scale_km": SCALE_KM}],
}


def prepare(folder, count):
    table = stations.network(count)
    table["value"] -= stations.model_at(table["lat"], table["lon"])
    table.to_csv(folder / "stations.csv", index=False)
    (0 * stations.model()).to_netcdf(folder / "model.nc")
    (folder / "covariance.json").write_text(json.dumps(COVARIANCE))
    np.column_stack([cartesian(table["lat"], table["lon"]), table["value"]]).tofile(
        folder / "data.bin"
    )
    cartesian(LAT[:, None], LON).tofile(folder / "cells.bin")


def _answer(fused):
    return np.concatenate(
        [fused["estimate"].to_numpy().ravel(), fused["sd"].to_numpy().ravel() ** 2]
    )


def with_api(folder, intervals=False):
    import airmeld

    table, model = pd.read_csv(folder / "stations.csv"), 0 * stations.model()
    if intervals:
        lower = (table["value"] // 8 * 8).where(table.index % 3 == 0)
        table = table.assign(value=table["value"].where(lower.isna()), lower=lower, upper=lower + 8)
    return lambda: _answer(
        airmeld.fuse(
            stations=table,
            model=model,
            method="mean+bme",
            covariance=COVARIANCE,
            neighbours=NEIGHBOURS,
        )
    )


def with_command(folder):
    def work():
        import xarray as xr

        inputs = ["--stations", folder / "stations.csv", "--model", folder / "model.nc"]
        measured(
            "fuse",
            *inputs,
            "--method",
            "mean+bme",
            "--covariance",
            folder / "covariance.json",
            "-o",
            folder / "map.nc",
        )
        return _answer(xr.load_dataset(folder / "map.nc"))

    return work


def with_gstat(folder):
    return in_r(
        f"""
        table <- function(file, names) {{
          numbers <- readBin(file, "double", file.size(file) / 8)
          setNames(as.data.frame(matrix(numbers, ncol = length(names), byrow = TRUE)), names)
        }}
        data <- table("data.bin", c("x", "y", "z", "value"))
        cells <- table("cells.bin", c("x", "y", "z"))
        model <- vgm({SILL}, "Exp", {SCALE_KM}, nugget = {NUGGET})
        seconds <- system.time(kriged <- krige(value ~ 1, ~ x + y + z, data, cells, model,
                                               beta = 0, nmax = {NEIGHBOURS}, debug.level = 0))[[3]]
        answer <- c(kriged$var1.pred, kriged$var1.var)
        """,
        folder,
    )


def with_pykrige(folder):
    if find_spec("pykrige") is None:
        raise Unavailable('needs pip install ".[benchmark]"')
    from pykrige import OrdinaryKriging

    table = pd.read_csv(folder / "stations.csv")
    # Its range is three scales, in degrees of arc.
    parameters = {"psill": SILL, "range": 3 * np.degrees(SCALE_KM / 6371), "nugget": NUGGET}

    def work():
        kriging = OrdinaryKriging(
            table["lon"],
            table["lat"],
            table["value"],
            "exponential",
            parameters,
            coordinates_type="geographic",
        )
        # It holds the distance from every cell to every station, so the grid goes in strips.
        strips = [
            kriging.execute("grid", LON, lat, backend="C", n_closest_points=NEIGHBOURS)
            for lat in np.split(LAT, 36)
        ]
        return np.concatenate(strips, axis=1).ravel()

    return work


def with_numpy(folder):
    from scipy.spatial import KDTree

    data = np.fromfile(folder / "data.bin").reshape(-1, 4)

    def work():
        tree, parts = KDTree(data[:, :3]), []
        for cells in np.array_split(cartesian(LAT[:, None], LON), 128):
            distance, near = tree.query(cells, NEIGHBOURS, workers=-1)
            xyz = data[near, :3]
            among = np.sqrt(sum((xyz[:, :, None, k] - xyz[:, None, :, k]) ** 2 for k in range(3)))
            matrix = SILL * np.exp(-among / SCALE_KM) + NUGGET * np.eye(NEIGHBOURS)
            vector = SILL * np.exp(-distance / SCALE_KM)
            weights = np.linalg.solve(matrix, vector[..., None])[..., 0]
            parts.append(
                [(weights * data[near, 3]).sum(1), SILL + NUGGET - (weights * vector).sum(1)]
            )
        return np.concatenate(parts, axis=1).ravel()

    return work


def compare(name, ours, theirs):
    cells = len(ours) // 2
    difference = np.abs(ours - theirs)
    if name == "PyKrige":  # It has only ordinary kriging, which is the same among stations alone.
        among_stations = np.median(difference[:cells][ours[cells:] < SILL / 4])
        return (
            among_stations < 0.1,
            f"median {among_stations:.0e} among stations (ordinary kriging)",
        )
    if name == "gstat":  # It ranks neighbours in single precision, so near ties can go either way.
        tied = (difference[:cells] > 1e-9) | (difference[cells:] > 1e-9)
        return tied.mean() < 1e-3, f"under 1e-09, but for {tied.sum()} cells with a near tie"
    return equal(name, ours, theirs)


_OURS = {"airmeld.fuse": with_api, "airmeld fuse (files, PNG)": with_command, "gstat": with_gstat}
JOBS = [
    Job(
        "kriging",
        "5,000 clustered stations onto 259,200 cells, with variance",
        partial(prepare, count=5_000),
        _OURS | {"PyKrige": with_pykrige, "NumPy": with_numpy},
        compare,
    ),
    Job(
        "intervals",
        "the standard job, and again with a third of the data as intervals",
        partial(prepare, count=5_000),
        {"hard data": with_api, "intervals": partial(with_api, intervals=True)},
        another_job,
    ),
    Job(
        "kriging-large",
        "the same from 50,000 stations",
        partial(prepare, count=50_000),
        _OURS,
        compare,
        on_request=True,
    ),
]
