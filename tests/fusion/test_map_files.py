import hashlib
import json

import numpy as np
import pandas as pd
import plain_fusion as plain
import pytest
import rasterio
import xarray as xr

import airmeld

INPUTS = ["fuse", "--stations", "stations.csv", "--model", "model.nc", "--method", "mean+bme"]


@pytest.fixture
def study(tmp_path):
    stations = plain.scattered(60, 0).merge(pd.DataFrame({"time": [2001, 2002]}), how="cross")
    stations["value"] = np.random.default_rng(0).normal(40, 5, len(stations))
    stations.to_csv(tmp_path / "stations.csv", index=False)
    model = plain.global_model(lambda lat, lon: 0.04 + lat / 9000 + lon / 90000, 20, "o3")
    model.assign_attrs(units="ppm").to_netcdf(tmp_path / "model.nc")
    return tmp_path


def test_a_saved_map_describes_itself(study, cli):
    assert cli(*INPUTS, "-o", "map.nc").exit_code == 0
    saved = xr.load_dataset(study / "map.nc")
    assert saved["estimate"].dims == ("time", "lat", "lon")
    assert saved["estimate"].attrs["units"] == "ppb"
    assert saved["time_bounds"][1].dt.year.to_numpy().tolist() == [2002, 2003]
    assert saved["lat_bounds"][0].to_numpy().tolist() == [-90, -70]
    assert saved.attrs["airmeld_format_version"] == 1
    digest = hashlib.sha256((study / "stations.csv").read_bytes()).hexdigest()
    assert {"name": "stations.csv", "sha256": digest} in json.loads(saved.attrs["provenance"])[
        "inputs"
    ]
    assert str(study) not in str(saved.attrs)
    assert xr.load_dataset(study / "map.nc", group="observations").sizes["observation"] == 120
    assert (study / "map.png").read_bytes().startswith(b"\x89PNG")


def test_every_format_holds_the_same_map(study, cli):
    for suffix in ("nc", "zarr", "tif", "parquet"):
        assert cli(*INPUTS, "-o", f"map.{suffix}").exit_code == 0
    expected = xr.load_dataset(study / "map.nc")["estimate"]
    np.testing.assert_array_equal(xr.open_zarr(study / "map.zarr")["estimate"], expected)
    rows = pd.read_parquet(study / "map.parquet")
    np.testing.assert_array_equal(rows["estimate"], expected.to_numpy().ravel())
    with rasterio.open(study / "map.tif") as image:
        at_a_cell = next(image.sample([(30, 60)]))[1]
    assert at_a_cell == pytest.approx(expected.sel(lat=60, lon=30)[1])


def test_a_saved_covariance_gives_the_same_map_again(study):
    inputs = {"stations": study / "stations.csv", "model": study / "model.nc", "method": "mean+bme"}
    first = airmeld.fuse(**inputs)
    (study / "covariance.json").write_text(first.attrs["covariance"])
    xr.testing.assert_allclose(first, airmeld.fuse(**inputs, covariance=study / "covariance.json"))


def test_points_keep_their_order_and_their_columns(study):
    inputs = {"stations": study / "stations.csv", "model": study / "model.nc", "method": "mean+bme"}
    points = pd.DataFrame({"name": list("abc"), "lat": [60, None, -20], "lon": [30, 0, 170]})
    fused = airmeld.fuse(**inputs, at=points.assign(time=[2002, 2001, 2001]))
    gridded = airmeld.fuse(**inputs)["estimate"]
    assert fused["name"].tolist() == list("abc")
    expected = [gridded.sel(lat=60, lon=30)[1], np.nan, gridded.sel(lat=-20, lon=170)[0]]
    np.testing.assert_allclose(fused["estimate"], expected)


def test_a_box_may_cross_the_dateline(study):
    fused = airmeld.fuse(study / "stations.csv", bbox="170,0,-170,10", grid=5, end=2001)
    assert fused["lon"].to_numpy().tolist() == [172.5, 177.5, 182.5, 187.5]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["-o", "model.nc"], "one of the inputs"),
        (["-o", "map.xls"], "Change the suffix"),
        (["-o", "map.nc", "--method", "wrmap"], "Did you mean 'wramp'"),
        (["-o", "map.nc", "--grid", "0.0001"], "limit is 200,000,000"),
        (["-o", "map.nc", "--grid", "0"], "--grid must be above 0"),
        (["-o", "map.nc", "--bbox", "0,50,10,40"], "west,south,east,north"),
        (["-o", "map.nc", "--start", "2010"], "can be mapped is 2002"),
        (["-o", "map.nc", "--model", "model.nc:ozone"], "Unknown variable"),
        (["-o", "map.nc", "--neighbours", "0"], "from 1 to"),
    ],
)
def test_bad_input_exits_with_one_message_and_no_file(study, cli, words, complaint):
    result = cli(*INPUTS, *words)
    assert result.exit_code == 2
    assert complaint in result.stderr
    assert sorted(path.name for path in study.iterdir()) == ["model.nc", "stations.csv"]
