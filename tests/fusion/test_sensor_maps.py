import numpy as np
import pandas as pd
import pytest
import xarray as xr
from simulated_sensors import simulate

import airmeld
from airmeld.fusion.sensor_screening import Verdict, screen_sensors


def errors(monitors, sensors, points, **options):
    fused = airmeld.fuse(monitors, sensors=sensors, at=points.drop(columns="value"), **options)
    return fused["estimate"].to_numpy() - points["value"].to_numpy(), fused["sd"].to_numpy()


def test_a_messy_network_sharpens_the_map():
    studies = [simulate(seed) for seed in range(6)]
    alone = np.hstack([errors(monitors, None, points)[0] for monitors, _, points in studies])
    joined, sd = np.hstack([errors(*study) for study in studies])
    assert np.sqrt(np.mean(joined**2)) < 0.7 * np.sqrt(np.mean(alone**2))
    assert 0.85 < np.mean(np.abs(joined) < 1.645 * sd) < 0.96


def test_sensors_that_are_pure_noise_change_nothing():
    monitors, sensors, points = simulate(0)
    noise = sensors.assign(value=np.random.default_rng(0).uniform(0, 100, len(sensors)))
    np.testing.assert_allclose(
        errors(monitors, noise, points), errors(monitors, None, points), rtol=1e-3
    )


@pytest.mark.parametrize("method", ["auto", "mean+bme"])
def test_hundreds_of_sensors_that_share_a_bias_do_not_outvote_one_monitor(method):
    monitors, sensors, points = simulate(1, monitors=1, sensors=600)
    doubled = sensors.assign(value=2 * sensors["value"])
    assert abs(errors(monitors, doubled, monitors, method=method)[0]) < 0.1 * monitors["value"][0]
    assert (
        abs(errors(monitors, doubled, points, method=method)[0].mean())
        < 0.4 * points["value"].mean()
    )


def test_a_plume_that_several_sensors_see_is_kept_and_a_lone_spike_is_not():
    monitors, sensors, _ = simulate(2)
    sensors = sensors[sensors["state"] == "good"].copy()
    plume, spike = (
        np.hypot(sensors["x_km"] - x, sensors["y_km"] - 50).nsmallest(n).index
        for x, n in ((25, 5), (75, 1))
    )
    usual = sensors["value"].copy()
    sensors.loc[[*plume, *spike], "value"] *= 15
    fused = airmeld.fuse(
        monitors, sensors=sensors, at=sensors.loc[[plume[0], *spike], ["x_km", "y_km"]]
    )
    verdicts = airmeld.sensor_verdicts(fused).set_index("site")["verdict"]
    assert set(verdicts[plume.astype(str)]) == {"used"}
    assert verdicts[str(spike[0])] == "reads too high"
    assert fused["estimate"][0] > 5 * usual[plume[0]]
    assert fused["estimate"][1] < 2 * usual[spike[0]]


def city(days, bias=1.0):
    """Air that is even over Los Angeles, and changes from one local day to the next."""
    level = pd.DataFrame({"time": pd.date_range("2020-09-01", periods=len(days)), "value": days})
    lat, lon = np.random.default_rng(0).uniform([34, -118.4], [34.2, -118.1], (15, 2)).T
    rows = pd.DataFrame({"site": range(15), "lat": lat, "lon": lon}).merge(level, how="cross")
    rows["value"] *= np.random.default_rng(1).lognormal(0, 0.01, len(rows))
    return rows[rows["site"] < 3], rows[rows["site"] >= 3].assign(value=rows["value"] * bias)


def test_a_shared_bias_that_changes_by_the_day_is_learned_from_the_monitors():
    days = np.array([10, 40, 200, 900, 300, 20, 5, 1.5, 8, 60])
    monitors, sensors = city(days, bias=np.tile([1.1, 1.6, 2, 0.8, 1.3], 30))
    beside_a_sensor = airmeld.fuse(monitors, sensors=sensors, at=sensors[:10].drop(columns="value"))
    np.testing.assert_allclose(beside_a_sensor["estimate"], days, rtol=0.05)


def test_utc_days_are_shared_between_the_local_days_that_they_overlap(tmp_path):
    monitors, sensors = city([30, 60, 120, 30])
    airmeld.fuse(
        monitors, sensors=sensors.assign(flag="utc-day"), grid=0.1, output=tmp_path / "a.nc"
    )
    used = (
        xr.load_dataset(tmp_path / "a.nc", group="observations")[["step", "kind", "value"]]
        .to_pandas()
        .query("kind == 1")
    )
    np.testing.assert_allclose(used.groupby("step")["value"].mean(), [40, 80, 90, 30], rtol=0.01)
    assert len(pd.read_csv(tmp_path / "a.sensors.csv")) == 12


def test_hourly_sensors_are_averaged_to_the_monitors_local_days():
    monitors, sensors = city([30, 60, 120])
    hours = sensors.merge(pd.DataFrame({"hour": pd.to_timedelta(range(8, 32), "h")}), how="cross")
    hours = hours.assign(time=(hours["time"] + hours.pop("hour")).dt.tz_localize("UTC"))
    by_day, by_hour = (airmeld.fuse(monitors, sensors=s, grid=0.1) for s in (sensors, hours))
    np.testing.assert_allclose(by_hour["estimate"], by_day["estimate"], rtol=1e-4)
    with pytest.raises(airmeld.InputError, match="stations hold hours, and the sensors days"):
        airmeld.fuse(hours, sensors=sensors)


@pytest.mark.parametrize("km", [0, 1])
def test_validation_withholds_monitors_and_scores_with_and_without_sensors(km):
    monitors, sensors, _ = simulate(3, sensors=80)
    sensors = pd.concat(
        [sensors, monitors.assign(site=monitors["site"] + 9000, value=monitors["value"] * 1.3)]
    )
    changed = monitors.assign(value=monitors["value"] + 50 * (monitors.index == 0))
    before, after = (
        airmeld.validate(table, sensors=sensors, method="auto", withhold_sensors=km)
        for table in (monitors, changed)
    )
    own = before.predictions["site"] == "0"
    np.testing.assert_allclose(
        before.predictions["estimate"][own], after.predictions["estimate"][own], rtol=1e-12
    )
    scores = before.scores.set_index("method")
    assert scores["n"].to_dict() == {"auto": 20, "auto without sensors": 20}
    assert (scores["rmse"]["auto"] < 0.55 * scores["rmse"]["auto without sensors"]) == (km == 0)


def test_portlands_indoor_sensors_are_found_without_their_flag(data):
    folder = data / "sensors/portland-2020-network"
    rows = pd.read_csv(folder / "purpleair_daily.csv.gz")
    smoky = rows[rows["date"].between("2020-09-10", "2020-09-18") & (rows["ab"] == "A")]
    place = smoky.groupby("sensor")["inout"].first()
    fused = airmeld.fuse(
        folder,
        sensors=rows.assign(inout="outside"),
        start="2020-09-10",
        end="2020-09-18",
        grid="50km",
    )
    indoor = airmeld.sensor_verdicts(fused).set_index("site")["verdict"] == "indoor"
    found = indoor.reindex(place.index, fill_value=False).groupby(place).sum()
    assert found["inside"] >= 9
    assert found["outside"] <= 4


def test_san_franciscos_smoke_has_no_indoor_cold_spots(data):
    folder = data / "sensors/san-francisco-2020-network"
    city = (-122.52, 37.71, -122.37, 37.81)
    fused = airmeld.fuse(
        folder, sensors=folder, start="2020-09-10", end="2020-09-14", grid="1km", bbox=city
    )
    estimate = fused["estimate"]
    assert (estimate.min(["lat", "lon"]) > 0.6 * estimate.median(["lat", "lon"])).all()
    assert estimate.sel(time="2020-09-11").median() == pytest.approx(147, rel=0.15)  # The monitor.


def test_sparse_sensors_in_a_steep_gradient_are_not_called_indoor():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.uniform(0, 500, (55, 2)), columns=["x_km", "y_km"]).rename_axis(
        "site"
    )
    rows["value"] = 15 + 9 * np.sin(rows["x_km"] / 110) + random.normal(0, 1, 55)
    fused = airmeld.fuse(rows[:25], sensors=rows[25:], grid=100)
    assert set(airmeld.sensor_verdicts(fused)["verdict"]) == {"used"}


@pytest.mark.parametrize("km", [20, 150])
def test_the_clean_side_of_a_sharp_plume_is_not_called_indoor(km):
    verdicts, caught = [], 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        xyz = random.uniform(0, [km, km, 0], (40, 3))
        plume = np.exp(-np.sum(((xyz[:, :2] / km - [0.3, 0.5]) / 0.3) ** 2, axis=1))
        value = (6 + 120 * plume) * random.lognormal(0, 0.08, 40)
        indoors = plume.argmax()
        value[indoors] *= 0.25
        found = screen_sensors(xyz, np.zeros(40, int), np.arange(40), value).verdict
        caught += found[indoors] == Verdict.INDOOR
        verdicts.append(np.delete(found, indoors))
    assert np.mean(np.hstack(verdicts) != Verdict.USED) < 0.05
    assert caught >= 7


def test_a_forecast_screens_the_sensors_on_their_past_alone():
    monitors, sensors = city([30, 60, 120, 30])
    moved_indoors = (sensors["time"] == "2020-09-04") & (sensors["site"] < 7)
    changed = sensors.assign(value=sensors["value"].mask(moved_indoors, 0.1))
    before, after = (
        airmeld.validate(monitors, sensors=rows, method="auto", scheme="forward:24").predictions
        for rows in (sensors, changed)
    )
    np.testing.assert_allclose(before["estimate"], after["estimate"], rtol=1e-12)


def test_sensors_are_averaged_over_the_monitors_own_weeks():
    def network(days, count, seed):
        lat, lon = np.random.default_rng(seed).uniform(0, 0.3, (2, count))
        sites = pd.DataFrame({"site": [f"{seed}-{n}" for n in range(count)], "lat": 40 + lat})
        table = sites.assign(lon=lon - 100).merge(pd.DataFrame({"day": days}), how="cross")
        dates = (np.datetime64("2024-03-04") + table["day"].to_numpy()).astype(str)
        return table.assign(time=dates, value=20 + 10 * (table.pop("day") // 7) + table["lat"])

    monitors, sensors = network([0, 7, 14], 5, 0), network(range(-3, 21), 4, 1)
    made = airmeld.fuse(monitors, sensors=sensors, step="7days", grid=0.1, coast=False)
    assert list(made["time"].to_numpy().astype("M8[D]").astype(str)) == sorted(
        set(monitors["time"])
    )
    rows = made.encoding["groups"]["observations"]
    np.testing.assert_allclose(rows["value"] - rows["lat"], 20 + 10 * rows["step"])
