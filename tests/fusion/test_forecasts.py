import numpy as np
import pandas as pd
import plain_fusion as plain
import pytest
import xarray as xr

import airmeld
from airmeld.fusion.prediction import Prediction, Transform

HOURS = pd.date_range("2020-09-10", periods=48, freq="h")
FADING = {
    "nugget": 0.5,
    "terms": [{"family": "exponential", "sill": 16, "scale_km": 300, "scale_days": 0.25}],
}


def smoke():
    """A model of smoke alone: a plume that drifts east, and exactly zero elsewhere."""
    lat, lon, hour = np.arange(40, 46.1, 0.5), np.arange(-120, -109.9, 0.5), np.arange(48)
    plume = 90 - 30 * np.hypot(lat[:, None] - 43, lon + 120 - hour[:, None, None] / 5)
    return xr.DataArray(plume.clip(0), {"time": HOURS, "lat": lat, "lon": lon}, name="smoke")


def monitors(hours):
    lat, lon = np.random.default_rng(0).uniform([40, -120], [46, -110], (25, 2)).T
    table = pd.DataFrame({"site": range(25), "lat": lat, "lon": lon})
    table = table.merge(
        pd.DataFrame({"time": HOURS[:hours], "day": np.arange(hours) / 24}), how="cross"
    )
    modelled = smoke().interp({name: xr.DataArray(table[name]) for name in ("time", "lat", "lon")})
    value = 15 + 1.3 * modelled.to_numpy() + plain.simulate(table, FADING, 0)
    return table.assign(value=value, time=table["time"].dt.tz_localize("UTC"))


@pytest.mark.parametrize("hours", [1, 20])
def test_the_map_runs_on_with_a_fading_correction_and_a_growing_sd(hours):
    fused = airmeld.fuse(monitors(hours), model=smoke(), coast=False).isel(
        time=slice(hours - 1, None)
    )
    assert fused["time"][-1] == HOURS[-1]
    correction = np.abs(fused["estimate"] - fused["offset"]).mean(["lat", "lon"])
    clear_sd = fused["sd"].sel(lat=40).mean("lon")
    assert correction[-1] < 0.5 * correction[0]
    assert clear_sd[0] < clear_sd[3] < clear_sd[-1]
    assert fused["estimate"][-1].sel(lon=-120).mean() == pytest.approx(15, abs=4)
    assert "gets a background" in fused.attrs["summary"]


def test_end_stops_the_forecast():
    fused = airmeld.fuse(monitors(3), model=smoke(), method="mean", end="2020-09-10T05:00")
    assert fused.sizes["time"] == 6


@pytest.mark.parametrize("first", [9, 10, 14])
@pytest.mark.parametrize("method", ["auto", "mean+bme"])
def test_start_chooses_the_hours_and_keeps_the_earlier_observations(first, method, tmp_path):
    options = {"model": smoke(), "method": method, "coast": False, "end": HOURS[15]}
    whole = airmeld.fuse(monitors(10), **options).isel(time=slice(first, None))
    output = tmp_path / "map.nc" if first == 10 else None
    part = airmeld.fuse(monitors(10), start=HOURS[first], output=output, **options)
    xr.testing.assert_allclose(part[["estimate", "sd"]], whole[["estimate", "sd"]], rtol=1e-5)

    place = {"lat": [43.0], "lon": [-118.0]}
    points = airmeld.fuse(monitors(10), start=HOURS[first], at=pd.DataFrame(place), **options)
    np.testing.assert_allclose(points["estimate"], part["estimate"].sel(place).squeeze(), rtol=1e-5)


def test_a_start_that_nothing_reaches_is_refused():
    with pytest.raises(airmeld.InputError, match="last step that can be mapped is 2020-09-10 02"):
        airmeld.fuse(monitors(3), start=HOURS[5])


def test_forward_validation_uses_the_past_alone_and_beats_persistence():
    table = monitors(16)
    options = {"model": smoke(), "scheme": "forward:6", "method": "drift+bme", "covariance": FADING}
    result = airmeld.validate(table, **options)
    rmse = result.scores.set_index("method")["rmse"]
    assert rmse["drift+bme"] < 0.6 * rmse["persistence"]

    changed = table.assign(value=table["value"] + 99 * (table["day"] > 9.5 / 24))
    before, after = result.predictions, airmeld.validate(changed, **options).predictions
    np.testing.assert_allclose(before[["estimate", "sd"]], after[["estimate", "sd"]], rtol=1e-12)
    last = before.query("method == 'persistence' and site == '0'").iloc[-1]
    assert last["estimate"] == table["value"][9]


def test_a_forecast_that_begins_after_the_observations_is_refused():
    with pytest.raises(airmeld.InputError, match="Add the model's earlier times"):
        airmeld.fuse(monitors(3), model=smoke()[5:])


def test_a_transformed_prediction_has_the_moments_and_quantiles_of_its_draws():
    transform, levels = Transform(bend=2.0, floor=True), np.array([3.0, 30, 1000])
    prediction = Prediction(transform.apply(levels), np.full(3, 0.3), 0.1, levels, transform)
    logs = np.random.default_rng(0).normal(np.log(levels + 2), np.sqrt(0.4) / 2, (400_000, 3))
    draws = np.exp(logs) - 2
    np.testing.assert_allclose(prediction.estimate, draws.mean(axis=0), rtol=0.003)
    np.testing.assert_allclose(prediction.sd, draws.std(axis=0), rtol=0.01)
    np.testing.assert_allclose(
        prediction.quantile(0.95), np.quantile(draws, 0.95, axis=0), rtol=0.005
    )
    np.testing.assert_allclose(prediction.exceedance(35), np.mean(draws > 35, axis=0), atol=0.003)
    assert prediction.quantile(1e-9).min() == 0
