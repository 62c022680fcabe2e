"""One synthetic field, a plane in latitude and longitude, in each kind of grid file."""

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from pyproj import Proj, Transformer

import airmeld

POINTS = pd.DataFrame({"lat": [38.3, 41.9, 40.0], "lon": [-105.2, -98.6, -101.0]})
LAT, LON = np.arange(30.0, 51), np.arange(-115.0, -89)
DAYS = pd.date_range("2020-07-01", periods=3)


def truth(lat, lon):
    return 40 + 0.5 * (lat - 40) + 0.25 * (lon + 100)


def model(units="ppb", factor=1):
    values = truth(LAT[:, None], LON) * factor
    return xr.DataArray(values, {"lat": LAT, "lon": LON}, name="o3", attrs={"units": units})


def daily():
    return xr.concat([model() + day for day in range(3)], pd.Index(DAYS, name="time")).assign_attrs(
        units="ppb"
    )


def assert_sampled(given, day=0, tolerance=1e-4, **options):
    stations = POINTS.assign(time=DAYS[day], value=40.0, units="ppb", pollutant="o3")
    fused = airmeld.fuse(
        stations=stations, model=given, method="mean", at=POINTS.assign(time=DAYS[day]), **options
    )
    np.testing.assert_allclose(
        fused["model"], truth(POINTS["lat"], POINTS["lon"]) + day, atol=tolerance
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda field: field.assign_coords(lon=LON + 360),
        lambda field: field[::-1, ::-1],
        lambda field: field.T,
        lambda field: field.rename(lat="latitude", lon="longitude"),
    ],
)
def test_any_order_and_range_of_the_axes(tmp_path, change):
    change(model()).to_netcdf(tmp_path / "model.nc")
    assert_sampled(tmp_path / "model.nc")


@pytest.mark.parametrize(
    ("units", "factor"),
    [
        ("mol mol-1", 1e-9),
        ("ppmV", 1e-3),
        ("kg kg**-1", 1.65709e-9),
        ("kg m-3", 1.9953e-9),
        ("µg/m3", 1.9953),
    ],
)
def test_units(units, factor):
    assert_sampled(model(units, factor), tolerance=1e-3)


@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day", "julian"])
def test_calendars_keep_their_labels(tmp_path, calendar):
    days = xr.date_range("2020-07-01", periods=3, calendar=calendar, use_cftime=True)
    daily().assign_coords(time=days).to_netcdf(tmp_path / "model.nc")
    assert_sampled(tmp_path / "model.nc", day=1)


def test_many_files_are_one_model(tmp_path):
    for name, day in zip("cab", range(3), strict=True):
        daily()[[day]].to_netcdf(tmp_path / f"{name}.nc")
    assert_sampled(f"{tmp_path}/*.nc:o3", day=2)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("version", [2, 3])
def test_zarr(tmp_path, version):
    daily().to_dataset().to_zarr(tmp_path / "model.zarr", zarr_format=version)
    assert_sampled(tmp_path / "model.zarr", day=1)


@pytest.mark.parametrize(
    ("levels", "attrs"),
    [
        ([500, 1000], {"units": "hPa"}),
        ([900, 10], {"positive": "up"}),
        ([0.5, 0.99], {"positive": "down"}),
    ],
)
def test_the_surface_of_a_field_with_levels(levels, attrs):
    field = xr.concat([model() + 50, model()], "level").assign_coords(
        level=("level", levels, attrs)
    )
    assert_sampled(field.assign_attrs(units="ppb"))


def test_levels_that_do_not_say_which_is_lowest(tmp_path):
    xr.concat([model() + 50, model()], "k").assign_attrs(units="ppb").to_netcdf(
        tmp_path / "model.nc"
    )
    with pytest.raises(airmeld.InputError, match=r"FILE:o3\[0\]"):
        assert_sampled(tmp_path / "model.nc")
    assert_sampled(f"{tmp_path}/model.nc:o3[1]")


def lambert_cells():
    """Positions of 60 by 50 cells of 36 km, whose lower left corner is at -1200, -900 km."""
    lambert = Proj("+proj=lcc +lat_1=33 +lat_2=45 +lat_0=40 +lon_0=-97 +R=6370000")
    x, y = np.meshgrid(
        -1200e3 + 36e3 * (np.arange(60) + 0.5), -900e3 + 36e3 * (np.arange(50) + 0.5)
    )
    return lambert(x, y, inverse=True)[::-1]


def test_two_dimensional_coordinates():
    lat, lon = lambert_cells()
    dims = ("south_north", "west_east")
    field = xr.DataArray(
        truth(lat, lon), {"XLAT": (dims, lat), "XLONG": (dims, lon)}, dims, "o3", {"units": "ppb"}
    )
    assert_sampled(field, tolerance=1e-3)


def test_ioapi():
    attrs = {
        "GDTYP": 2,
        "P_ALP": 33.0,
        "P_BET": 45.0,
        "P_GAM": -97.0,
        "XCENT": -97.0,
        "YCENT": 40.0,
    }
    attrs |= {"XORIG": -1200e3, "YORIG": -900e3, "XCELL": 36e3, "YCELL": 36e3}
    ozone = (
        ("TSTEP", "LAY", "ROW", "COL"),
        truth(*lambert_cells())[None, None],
        {"units": "ppbV  "},
    )
    stamps = (("TSTEP", "VAR", "DATE-TIME"), [[[2020183, 0]]])
    assert_sampled(xr.Dataset({"O3": ozone, "TFLAG": stamps}, attrs=attrs), tolerance=1e-3)


@pytest.mark.parametrize(
    ("crs", "west", "north", "size"),
    [("EPSG:4326", -115, 50, 0.5), ("EPSG:5070", -1.2e6, 2.6e6, 3e4)],
)
def test_geotiff(tmp_path, crs, west, north, size):
    x, y = np.meshgrid(west + size * (np.arange(50) + 0.5), north - size * (np.arange(40) + 0.5))
    lon, lat = Transformer.from_crs(crs, "EPSG:4326", always_xy=True).transform(x, y)
    placed = {"crs": crs, "transform": rasterio.Affine(size, 0, west, 0, -size, north)}
    with rasterio.open(
        tmp_path / "model.tif", "w", "GTiff", 50, 40, 1, dtype="float64", **placed
    ) as image:
        image.write(truth(lat, lon), 1)
    assert_sampled(tmp_path / "model.tif", tolerance=1e-3)


def test_grib(tmp_path):
    eccodes = pytest.importorskip("eccodes")
    keys = {
        "Ni": len(LON),
        "Nj": len(LAT),
        "latitudeOfFirstGridPointInDegrees": LAT[-1],
        "latitudeOfLastGridPointInDegrees": LAT[0],
        "longitudeOfFirstGridPointInDegrees": LON[0] + 360,
        "longitudeOfLastGridPointInDegrees": LON[-1] + 360,
        "iDirectionIncrementInDegrees": 1.0,
        "jDirectionIncrementInDegrees": 1.0,
        "dataDate": 20200701,
        "dataTime": 0,
        "shortName": "o3",
        "bitsPerValue": 24,
    }
    with (tmp_path / "model.grib2").open("wb") as file:
        for day in range(3):
            message = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib2")
            for key, value in (keys | {"step": 24 * day}).items():
                eccodes.codes_set(message, key, value)
            eccodes.codes_set_values(message, (model().to_numpy()[::-1].ravel() + day) * 1.65709e-9)
            eccodes.codes_write(message, file)
            eccodes.codes_release(message)
    assert_sampled(tmp_path / "model.grib2", day=1, tolerance=1e-3)
    assert [path.name for path in tmp_path.iterdir()] == ["model.grib2"]


def test_a_table_of_cells_on_a_lattice(tmp_path):
    daily().to_dataframe("ctm").sample(frac=1, random_state=0).to_csv(tmp_path / "cells.csv")
    assert_sampled(f"{tmp_path}/cells.csv:ctm", day=2)


def test_a_table_of_cells_in_no_pattern(tmp_path):
    lat, lon = (part.ravel() for part in lambert_cells())
    pd.DataFrame({"lat": lat, "lon": lon, "model": truth(lat, lon)}).to_csv(tmp_path / "cells.csv")
    assert_sampled(tmp_path / "cells.csv", tolerance=0.15)


@pytest.mark.parametrize("start", [b"CDF\x01", b"\x89HDF\r\n\x1a\n", b"II*\0", b"GRIB"])
def test_a_damaged_grid_is_refused(tmp_path, start):
    (tmp_path / "model.nc").write_bytes(start + b"\xff" * 99)
    with pytest.raises(airmeld.InputError, match=r"model\.nc"):
        airmeld.read(tmp_path / "model.nc")


def test_the_land_mask_is_what_gdal_makes_of_the_outlines():
    from rasterio import Affine
    from rasterio.features import rasterize

    from airmeld.io import coasts, polygons

    placement = Affine(0.1, 0, -180, 0, 0.1, -90)
    expected = rasterize(polygons.countries()[0], (1800, 3600), transform=placement)
    np.testing.assert_array_equal(coasts._land_mask(), expected)
