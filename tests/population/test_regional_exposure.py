import numpy as np
import pandas as pd
import pyogrio
import pytest
import xarray as xr
from small_maps import SOUTH, WEST, boxes, fused, grid, people

from airmeld import InputError, compare, exposure
from airmeld.population import residents

GPW = 7_969_444_353
ONES = np.ones((4, 4))
COLUMNS = np.tile([10.0, 20, 30, 40], (4, 1))


@pytest.mark.parametrize("shift", [0, 0.3, 0.5, 360.3])
def test_sixteen_people_moved_to_a_shifted_grid_are_still_sixteen(shift):
    shifted = grid(np.tile(np.arange(6.0), (6, 1)), west=WEST - 1 + shift, south=SOUTH - 0.7)
    (row,) = exposure(shifted, population=people(ONES)).itertuples()
    assert (row.region, row.population, row.covered) == ("all", pytest.approx(16), pytest.approx(1))
    assert row.mean == pytest.approx(2.5 - shift % 360)


def test_regions_shares_and_missing_cells(tmp_path):
    values, counts = COLUMNS.copy(), np.tile([1, 2, 3, 4], (4, 1))
    values[:, 0] = np.nan
    regions = boxes(tmp_path / "r.geojson", west=(WEST, 30, WEST + 2.5, 50), far=(0, 0, 1, 1))
    table = exposure(grid(values), population=people(counts), regions=regions, threshold=25)
    table = table.set_index("region")
    assert table["population"].to_dict() == pytest.approx(
        {"all": 40, "far": 0, "west": 18, "outside": 22}
    )
    assert table.loc["west", ["covered", "mean", "share_above_25"]].tolist() == pytest.approx(
        [14 / 18, (8 * 20 + 6 * 30) / 14, 6 / 14]
    )
    assert table["mean_low"].isna().all()


@pytest.mark.parametrize("suffix", ["gpkg", "shp"])
def test_other_polygon_formats(tmp_path, suffix):
    boxes(tmp_path / "r.geojson", west=(WEST, 30, WEST + 1, 50))
    about, _, shapes, fields = pyogrio.raw.read(tmp_path / "r.geojson")
    path = tmp_path / f"r.{suffix}"
    pyogrio.raw.write(path, shapes, fields, ["name"], geometry_type="Polygon", crs=about["crs"])
    table = exposure(grid(COLUMNS), population=people(ONES), regions=path)
    assert table["mean"].tolist() == pytest.approx([25, 10, 30])


def test_a_density_is_multiplied_by_the_area():
    km2 = 6371**2 * np.radians(4) * np.diff(np.sin(np.radians([SOUTH, SOUTH + 4])))[0]
    for units, factor in {"persons/km**2": 1, "people per hectare": 100, "m-2": 1e6}.items():
        found = exposure(grid(COLUMNS), population=people(ONES, units))["population"][0]
        assert found == pytest.approx(km2 * factor)


def test_what_is_unclear_names_its_option():
    with pytest.raises(InputError, match="--population-kind"):
        exposure(grid(COLUMNS), population=people(ONES, ""))
    years = people([ONES, 2 * ONES], time=["2000", "2005"])
    with pytest.raises(InputError, match=r"--population-step.*2000, 2005"):
        exposure(grid(COLUMNS), population=years)
    assert exposure(grid(COLUMNS), population=years, population_step=2005)["population"][0] == 32
    with pytest.raises(InputError, match="FILE:a"):
        exposure(grid(COLUMNS), population=xr.Dataset({"a": people(ONES), "b": people(ONES)}))
    with pytest.raises(InputError, match="lives on the map"):
        exposure(grid(COLUMNS), population=people(ONES, west=20))


def test_the_trend_is_the_least_squares_line():
    from scipy.stats import linregress, t

    means = np.array([40, 43, 41, 47, 46.0])
    years = grid(means[:, None, None] * ONES, time=[str(year) for year in range(2001, 2006)])
    row, line = exposure(years, population=people(ONES)).iloc[0], linregress(range(5), means)
    assert row["trend"] == pytest.approx(line.slope, rel=1e-3)
    assert row["trend_high"] - row["trend"] == pytest.approx(t.ppf(0.95, 3) * line.stderr, rel=1e-2)
    assert len(exposure(years, population=people(ONES), start=2002, end=2003)) == 2


def test_deaths_by_the_formula_and_by_a_table(tmp_path):
    ozone, crowd = grid(COLUMNS + 12.4, metric="osdma8"), people(ONES * 250_000)
    fractions = [0, 0, 1 - 1 / 1.06, 1 - 1 / 1.06**2]
    found = exposure(ozone, population=crowd, baseline_rate=50)
    assert found["deaths"][0] == pytest.approx(500 * sum(fractions))

    table = exposure(
        grid(COLUMNS),
        population=crowd,
        regions=boxes(tmp_path / "r.geojson", east=(WEST + 3, 30, WEST + 5, 50)),
        baseline_rate=pd.DataFrame({"region": ["east"], "rate": [80]}),
        relative_risk=pd.DataFrame({"concentration": [0, 100], "rr": [1, 2]}),
        counterfactual=10,
    )
    deaths = 800 * (1 - 1.1 / 1.4)
    assert table["deaths"].tolist() == pytest.approx([deaths, deaths, np.nan], nan_ok=True)
    with pytest.raises(InputError, match="OSDMA8"):
        exposure(grid(COLUMNS), population=crowd, baseline_rate=50)


def test_a_saved_map_gives_what_the_one_in_memory_does(tmp_path):
    options = {"population": people(ONES), "baseline_rate": 5e4, "threshold": "who-it1"}
    expected = exposure(fused(output=tmp_path / "map.nc"), **options)
    assert (expected["deaths_low"] < expected["deaths"]).all()
    fused(output=tmp_path / "map.zarr")
    for saved in (tmp_path / "map.nc", tmp_path / "map.zarr", xr.open_dataset(tmp_path / "map.nc")):
        pd.testing.assert_frame_equal(exposure(saved, **options), expected)
    last = exposure(xr.open_dataset(tmp_path / "map.nc").isel(time=[2]), **options)
    assert last["mean_low"][0] == pytest.approx(expected["mean_low"][2])


def test_compare_weights_by_people():
    counts = np.tile([0, 0, 1, 3], (4, 1))
    row = compare(grid(COLUMNS), grid(ONES * 32), population=people(counts)).regions.iloc[0]
    figures = row[["population", "difference", "absolute", "lowest", "highest"]].tolist()
    assert figures == pytest.approx([16, 5.5, 6.5, -2, 8])


def test_gpw_adds_up_on_a_projected_map_from_either_copy(data, monkeypatch):
    monkeypatch.setattr(residents, "_PARTS", 300_000)  # Two cuts a side are quicker than six.
    world = data / "fusion/world"
    cmaq = next(data.glob("fusion/conus_cmaq_108km/O3_8HRMAX*"))
    regions = f"{world}/ne_110m_admin_0_countries.geojson:ADM0_A3"
    nc, tif = (
        exposure(cmaq, population=next(world.glob(f"gpw*.{suffix}")), regions=regions)
        for suffix in ("nc", "tif")
    )
    pd.testing.assert_frame_equal(nc, tif)
    assert nc["population"][1:].sum() == pytest.approx(GPW, rel=1e-6)
    assert nc.set_index("region").loc["USA", "covered"] > 0.99


def test_ukesm_weighted_by_gpw_is_as_its_source_notes_say(data, monkeypatch):
    monkeypatch.setattr(residents, "_PARTS", 1)
    model = f"{data}/fusion/global_toar/ukesm1_surface_o3_2010-2014_2deg.nc:o3_summer"
    table = exposure(model, population=data / "fusion/world/gpw_v4_population_2020_0.5deg.nc")
    assert table.loc[0, "population"] == pytest.approx(GPW, rel=1e-6)
    assert table.loc[0, "mean"] == pytest.approx(43.5, abs=0.1)


@pytest.mark.parametrize(
    ("units", "plain", "factor"),
    [
        ("thousands", "persons", 1e3),
        ("1000 persons", "persons", 1e3),
        ("people (in thousands)", "persons", 1e3),
        ("millions of people", "persons", 1e6),
        ("1,000,000", "persons", 1e6),
        ("1e3 km-2", "km-2", 1e3),
        ("thousand people per km2", "1/km2", 1e3),
    ],
)
def test_a_population_in_thousands_or_millions_is_scaled(units, plain, factor):
    found, usual = (exposure(grid(COLUMNS), population=people(ONES, u)) for u in (units, plain))
    assert found["population"][0] == pytest.approx(factor * usual["population"][0])


@pytest.mark.parametrize("units", ["100 persons", "people per 100 km2"])
def test_a_population_with_an_unknown_factor_is_refused(units):
    with pytest.raises(InputError, match="factor"):
        exposure(grid(COLUMNS), population=people(ONES, units), population_kind="density")
