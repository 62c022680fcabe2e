"""What `metric` keeps of, and asks about, the table that it is given."""

import numpy as np
import pandas as pd
import pytest
from sensor_files import readings

import airmeld


@pytest.mark.parametrize("period", ["day", "hour"])
def test_notes_and_reasons_are_carried_through(period):
    table = readings(2, cf1_a=40.0, cf1_b=np.repeat([41.0, 2], 720), place="inside")
    corrected = airmeld.correct(table, period=period, limit={"dead_hours": 99})
    days = airmeld.metric("aqi", corrected)
    assert days["flag"].tolist() == ["indoor", "channels-disagree"]
    assert "1 without one (1 channels-disagree)" in days.attrs["summary"]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_corrected_hours_are_pm25_and_keep_their_zone(tmp_path, suffix):
    table = readings(start="2024-03-01 08:00", cf1=10.0).drop(columns=["lat", "lon"])
    path = tmp_path / f"hours{suffix}"
    hours = airmeld.correct(table, period="hour", tz="UTC-08:00", output=path)
    for given in (hours, path):
        days = airmeld.metric("mean", given)
        assert days[["completeness", "pollutant"]].to_numpy().tolist() == [[1, "pm25"]]
    with pytest.raises(airmeld.InputError, match="not o3"):
        airmeld.metric("mda8", path)


def test_a_single_year_is_read_back_as_a_year(tmp_path):
    days = pd.DataFrame({"time": pd.date_range("2023-01-01", "2023-12-31"), "value": 9.0})
    airmeld.metric("mean", days.assign(lat=45, lon=5), period="year", output=tmp_path / "year.csv")
    fused = airmeld.fuse(tmp_path / "year.csv", method="mean", grid=1)
    assert fused["time_bounds"][0].dt.year.to_numpy().tolist() == [2023, 2024]


def test_the_index_says_which_pollutant_it_took():
    assert "taken as pm25" in airmeld.metric("aqi", pd.DataFrame({"value": [45]})).attrs["summary"]


def test_rows_marked_invalid_are_left_out_and_unknown_codes_are_named():
    times = pd.date_range("2024-03-01", periods=24, freq="h")
    status = ["Invalid", "Q7", *["Valid"] * 22]
    table = pd.DataFrame({"time": times, "value": [985, *[10] * 23], "Status": status})
    days = airmeld.metric("mean", table, tz="UTC")
    assert (days["value"][0], days["flag"][0]) == (10, "Q7")
    assert "whatever their code in column Status: Q7." in days.attrs["summary"]


def test_months_are_only_for_aot40():
    with pytest.raises(airmeld.InputError, match="--months is the season of aot40"):
        airmeld.metric("mean", pd.DataFrame({"value": [1]}), months="5-7")


def test_too_large_a_grid_is_not_sent_to_options_that_metric_lacks(monkeypatch):
    import xarray as xr

    monkeypatch.setattr("airmeld.grids.MAX_CELLS", 10)
    axes = {"time": pd.date_range("2024-03-01", periods=4), "lat": [0.0, 1], "lon": [0.0, 1]}
    model = xr.DataArray(np.ones((4, 2, 2)), axes, name="pm25", attrs={"units": "ug/m3"})
    for work in (airmeld.read, lambda given: airmeld.metric("mean", given)):
        with pytest.raises(airmeld.InputError, match="Cut the file"):
            work(model)


def test_a_window_that_leaves_no_period_is_refused():
    days = pd.DataFrame({"site": "a", "time": ["2020-01-01", "2020-01-02"], "value": 5.0})
    assert "1 period outside" in airmeld.metric("mean", days, end="2020-01-01").attrs["summary"]
    with pytest.raises(airmeld.InputError, match="which --start and --end leave out"):
        airmeld.metric("mean", days, start=2021)
