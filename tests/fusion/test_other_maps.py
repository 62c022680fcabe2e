"""Downscaling, comparing and diagnosing."""

import numpy as np
import pandas as pd
import plain_fusion as plain
import pytest
import xarray as xr

import airmeld

MODEL = plain.global_model(lambda lat, lon: 45 + 20 * np.sin(lat / 9) * np.cos(lon / 7), 2, "o3")
STATIONS = plain.scattered(300, 0).assign(
    time=2001, value=np.random.default_rng(0).uniform(5, 60, 300)
)


@pytest.mark.parametrize("amplitude", [1, 300])
def test_downscaling_keeps_each_coarse_mean(amplitude):
    fine = plain.global_model(
        lambda lat, lon: 400 + amplitude * np.sin(3 * lat) * np.cos(2 * lon), 0.4
    )
    options = {"model": MODEL, "method": "idw", "bbox": (-20, 40, 20, 80)}
    coarse, result = (
        airmeld.fuse(STATIONS, downscale=given, **options).isel(time=0) for given in (None, fine)
    )
    area = np.cos(np.radians(result["lat"])) + 0 * result["lon"]

    def by_parent(values):
        return (
            (values * area).coarsen(lat=5, lon=5).sum() / area.coarsen(lat=5, lon=5).sum()
        ).to_numpy()

    np.testing.assert_allclose(by_parent(result["estimate"]), coarse["estimate"])
    assert result["estimate"].min() >= 0
    if amplitude == 1:
        pattern = fine.sel(lat=result["lat"], lon=result["lon"], method="nearest").to_numpy()
        shifts = (result["estimate"] - pattern).coarsen(lat=5, lon=5)
        assert shifts.std().max() < 1e-9


def test_downscaling_needs_a_finer_model():
    with pytest.raises(airmeld.InputError, match="no finer"):
        airmeld.fuse(STATIONS, model=MODEL, method="mean", downscale=MODEL)


def test_compare_gives_the_difference_by_area_and_region(cli, tmp_path):
    first = airmeld.fuse(
        STATIONS, model=MODEL.assign_attrs(units="ppb"), method="mean", output="first.nc"
    )
    lower = (first["estimate"] - 4.0 * (first["lat"] > 30)) / 1000
    first.assign(estimate=lower.assign_attrs(units="ppm")).to_netcdf("second.nc")
    assert cli("compare", "first.nc", "second.nc", "-o", "out").exit_code == 0
    table = pd.read_csv("out/regions.csv", index_col="region")
    assert table["difference"][["all", "Russia", "Oceania"]].tolist() == pytest.approx(
        [1, 4, 0], abs=1e-9
    )
    assert table["time"]["all"] == "2001-01-01"
    assert xr.load_dataset("out/difference.nc")["difference"].max() == pytest.approx(4)
    assert (tmp_path / "out/difference.png").exists()


def test_compare_refuses_maps_of_different_times():
    first, second = (
        airmeld.fuse(STATIONS.assign(time=y), model=MODEL, method="mean") for y in (2001, 2002)
    )
    with pytest.raises(airmeld.InputError, match="no time in common"):
        airmeld.compare(first, second)


def test_diagnose_refuses_points_with_no_station_near_in_time(tmp_path):
    stations = pd.concat([STATIONS.assign(time=day) for day in ("2020-01-01", "2020-01-10")])
    point = pd.DataFrame({"lat": [11], "lon": [171], "time": "2020-01-05"})
    with pytest.raises(airmeld.InputError, match="there is no curve"):
        airmeld.diagnose(stations, model=MODEL, at=point, output=tmp_path)


def test_a_covariate_may_be_a_dataset_or_a_table_of_cells():
    def estimate(height):
        return airmeld.fuse(STATIONS, method="drift", covariate={"h": height}, grid=10)["estimate"]

    for given in (MODEL.to_dataset(), MODEL.to_dataframe("value").reset_index()):
        xr.testing.assert_allclose(estimate(given), estimate(MODEL))


@pytest.mark.parametrize("given", [MODEL.to_numpy(), [], [MODEL, MODEL]])
def test_what_is_no_grid_is_refused(given):
    with pytest.raises(airmeld.InputError, match="Give a grid as paths"):
        airmeld.compare(given, MODEL)


def test_diagnose_gives_ramps_errors_and_curves(tmp_path):
    at = {
        name: xr.DataArray(STATIONS[name].clip(-limit, limit))
        for name, limit in (("lat", 89), ("lon", 179))
    }
    pairs = STATIONS.assign(
        site=STATIONS.index, lat=at["lat"], lon=at["lon"], model=MODEL.interp(at)
    )
    point = pd.DataFrame(
        {"lat": [11], "lon": [171], "time": 2001, "model": float(MODEL.sel(lat=11, lon=171))}
    )
    mean, variance, weight = plain.ramp(pairs, point, stations=100)[:, 0]

    options = {"model": MODEL, "ramp_stations": 100, "output": tmp_path}
    cell = airmeld.diagnose(pairs, **options).map.sel(lat=11, lon=171).squeeze()
    found = [cell[name] for name in ("systematic_error", "random_error", "ramp_weight")]
    np.testing.assert_allclose(found, [point["model"][0] - mean, np.sqrt(variance), weight])
    curve = airmeld.diagnose(pairs, at=point, **options).curves
    assert len(curve) == 10
    assert np.interp(point["model"], curve["bin_model"], curve["bin_mean"]) == pytest.approx(mean)
    assert {"errors.nc", "errors.png", "curves.csv", "curves.png"} <= {
        p.name for p in tmp_path.iterdir()
    }
