import numpy as np
import pandas as pd
import xarray as xr

import airmeld
from airmeld.ledger import Ledger
from airmeld.study.saved_maps import open_map
from airmeld.study.variograms import semivariances


def test_the_fitted_line_follows_a_covariance_that_tells_unlike_places_apart():
    random = np.random.default_rng(0)
    axes = {"lat": np.arange(38, 42.01, 0.1), "lon": np.arange(-102, -97.99, 0.1)}
    height = xr.DataArray(random.uniform(0, 1, (41, 41)), axes, name="height")
    row, column = np.divmod(random.choice(41 * 41, 120, replace=False), 41)
    sites = pd.DataFrame({"site": range(120), "lat": axes["lat"][row], "lon": axes["lon"][column]})
    places = np.c_[111 * sites["lat"], 85 * sites["lon"], 600 * height.to_numpy()[row, column]]
    field = np.linalg.cholesky(25 * np.exp(-np.linalg.norm(places[:, None] - places, axis=2) / 300))
    table = pd.concat(
        sites.assign(time=f"2020-01-{day:02}", value=50 + field @ random.normal(size=120))
        for day in range(1, 13)
    )
    fused = airmeld.fuse(table, covariate={"height": height}, grid=1, coast=False)

    saved = open_map(fused, Ledger())
    near, far, in_time = semivariances(saved.fused.errors, saved.group("errors"))
    for curve in (near, far, in_time):
        assert 0.75 < curve.fitted.mean() / curve.observed.mean() < 1.33
