"""Leaving out each of 5,000 stations in turn, under the standard job's covariance."""

from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

from benchmarks import kriging, stations
from benchmarks.harness import Job, Unavailable, in_r, measured
from benchmarks.kriging import COVARIANCE, NEIGHBOURS, NUGGET, SCALE_KM, SILL

GSTAT_FOLDS = 250


def _in_site_order(predictions):
    return predictions["estimate"].to_numpy()[np.argsort(predictions["site"].astype(int))]


def with_api(folder):
    import airmeld

    table, model = pd.read_csv(folder / "stations.csv"), 0 * stations.model()
    options = {"model": model, "method": "mean+bme", "covariance": COVARIANCE}
    return lambda: _in_site_order(airmeld.validate(table, **options).predictions)


def with_command(folder):
    def work():
        inputs = ["--stations", folder / "stations.csv", "--model", folder / "model.nc"]
        method = ["--method", "mean+bme", "--covariance", folder / "covariance.json"]
        measured("validate", *inputs, *method, "-o", folder / "out")
        return _in_site_order(pd.read_csv(folder / "out/predictions.csv"))

    return work


def with_gstlearn(folder):
    if find_spec("gstlearn") is None:
        raise Unavailable('needs pip install ".[benchmark]"')
    import gstlearn as gl

    data = np.fromfile(folder / "data.bin").reshape(-1, 4)
    gl.defineDefaultSpace(gl.ESpaceType.RN, 3)

    def work():
        table = gl.Db()
        for name, values in zip(("x", "y", "z", "value"), data.T, strict=True):
            table[name] = values
        table.setLocators(["x", "y", "z"], gl.ELoc.X)
        table.setLocator("value", gl.ELoc.Z)
        model = gl.Model.createFromParam(gl.ECov.EXPONENTIAL, SCALE_KM, SILL, flagRange=False)
        model.addCovFromParam(gl.ECov.NUGGET, sill=NUGGET)
        near = gl.NeighMoving.create(nmaxi=NEIGHBOURS, radius=1e5, coeffs=[1, 1, 1])
        gl.xvalid(table, model, near, flag_xvalid_est=-1, flag_xvalid_std=-1)
        return np.array(table["Xvalid.value.estim"])

    return work


def with_gstat(folder):
    """`krige.cv` kriges once for each station. This runs a few of those, and scales the time."""
    return in_r(
        f"""
        numbers <- readBin("data.bin", "double", file.size("data.bin") / 8)
        data <- as.data.frame(matrix(numbers, ncol = 4, byrow = TRUE))
        model <- vgm({SILL}, "Exp", {SCALE_KM}, nugget = {NUGGET})
        without <- function(i) krige(V4 ~ 1, ~ V1 + V2 + V3, data[-i, ], data[i, ], model, beta = 0,
                                     nmax = {NEIGHBOURS}, debug.level = 0)$var1.pred
        seconds <- system.time(answer <- sapply(1:{GSTAT_FOLDS}, without))[[3]]
        seconds <- seconds * nrow(data) / {GSTAT_FOLDS}
        """,
        folder,
    )


def compare(name, ours, theirs):
    differs = np.abs(ours[: len(theirs)] - theirs) > 1e-6
    return differs.mean() < 0.01, f"under 1e-06, but for {differs.sum()} with a near tie"


_OURS = {"airmeld.validate": with_api, "airmeld validate": with_command}
JOBS = [
    Job(
        "validate",
        "mean+bme by station, 5,000 stations",
        partial(kriging.prepare, count=5_000),
        _OURS | {"gstlearn": with_gstlearn, "gstat (extrapolated)": with_gstat},
        compare,
    ),
    Job(
        "validate-large",
        "the same for 50,000",
        partial(kriging.prepare, count=50_000),
        _OURS,
        compare,
        on_request=True,
    ),
]
