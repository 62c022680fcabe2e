"""Synthetic cities whose sensors and monitors disagree, or whose monitors are few or far."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import airmeld
from airmeld.fusion.methods import Method
from airmeld.study.cases import load_case

DAYS = pd.date_range("2020-09-01", periods=21)
CITY = np.array([[0.0, 0], [12, 5], [-8, 9]])


def state(seed, smoke=1.0, sensors=30):
    """Three monitors and some sensors in a city, and eight monitors 150 to 400 km from it.

    The city's air is multiplied by `smoke` each day. Returns its true values at the centre too.
    """
    random = np.random.default_rng(seed)
    xy = np.vstack([CITY, random.uniform(150, 400, (8, 2)), random.uniform(-15, 15, (sensors, 2))])
    km = cdist(xy, xy)
    factor = np.linalg.cholesky(0.2 * np.exp(-km / 300) + 0.003 * np.exp(-km / 5))
    logs = factor @ random.standard_normal((len(xy), len(DAYS)))
    for day in range(1, len(DAYS)):
        logs[:, day] = 0.7 * logs[:, day - 1] + 0.7 * logs[:, day]
    truth = 15 * np.exp(logs) * np.where(xy[:, :1] < 100, smoke, 1)
    values = truth * random.lognormal(0, 0.05, truth.shape)
    values[11:] *= random.lognormal(0, 0.1, len(DAYS)) * random.lognormal(0, 0.1, (sensors, 1))
    rows = pd.DataFrame({"site": range(len(xy)), "x_km": xy[:, 0], "y_km": xy[:, 1]})
    rows = rows.merge(pd.DataFrame({"time": DAYS}), how="cross").assign(value=values.ravel())
    return rows[rows["site"] < 11], rows[rows["site"] >= 11], truth[0]


def at_centre(monitors, sensors):
    fused = airmeld.fuse(
        monitors, sensors=sensors, at=pd.DataFrame({"x_km": 0.0, "y_km": 0.0, "time": DAYS})
    )
    return fused["estimate"].to_numpy(), fused["sd"].to_numpy(), fused.attrs["summary"]


def scaled(rows, sites, day, factor):
    chosen = rows["site"].isin(sites) & (rows["time"] == DAYS[day])
    return rows.assign(value=rows["value"] * np.where(chosen, factor, 1))


def test_a_plume_between_filter_days_is_kept_and_filters_that_all_read_low_widen_the_sd():
    smoke = np.r_[np.ones(7), 4, 10, 15, 15, 10, 4, np.ones(8)]
    monitors, sensors, truth = state(0, smoke)
    monitors = monitors[(monitors["site"] > 2) | monitors["time"].isin(DAYS[::3])]
    estimate, sd, _ = at_centre(scaled(monitors, [0, 1, 2], 9, 0.4), sensors)
    assert (estimate / truth)[[7, 8, 10, 11]].mean() > 0.75
    assert (sd / estimate)[9] > 2 * (sd / estimate)[3]


def test_one_wrong_monitor_does_not_drag_the_network_with_it():
    monitors, sensors, truth = state(1)
    estimate, _, summary = at_centre(scaled(monitors, [1], 9, 0.2), sensors)
    assert estimate[9] == pytest.approx(truth[9], rel=0.1)
    assert "1 reading over 4 sd" in summary


def test_sensors_alone_do_not_outvote_a_monitor():
    monitors, sensors, truth = state(2)
    monitors = monitors[~monitors["site"].isin([1, 2])]
    estimate, _, summary = at_centre(monitors, scaled(sensors, sensors["site"], 9, 4))
    assert estimate[9] == pytest.approx(truth[9], rel=0.25)
    assert "far from what the sensors read (2020-09-10" in summary


def test_with_no_monitor_among_them_sensors_keep_their_own_level():
    monitors, sensors, truth = state(3, smoke=2.0)
    estimate, _, _ = at_centre(monitors[monitors["site"] > 2], sensors)
    assert np.mean(estimate / truth) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("with_sensors", [False, True])
def test_of_two_instruments_at_a_site_the_supported_one_counts_and_the_sd_widens(with_sensors):
    monitors, sensors, truth = state(4)
    twin = scaled(monitors[monitors["site"] == 0].assign(site=99), [99], 9, 4)
    twin["value"] *= np.random.default_rng(0).lognormal(0, 0.05, len(twin))
    estimate, sd, summary = at_centre(
        pd.concat([monitors, twin]), sensors if with_sensors else None
    )
    assert estimate[9] == pytest.approx(truth[9], rel=0.15)
    assert (sd / estimate)[9] > 1.5 * np.median(sd / estimate)
    assert "an instrument close by disagrees: 99." in summary


def test_a_wild_monitor_far_from_the_sensors_is_still_screened():
    monitors, sensors, _ = state(5)
    case = load_case(scaled(monitors, [5], 9, 300), None, [Method("auto")], sensors=sensors)
    learned = pickle.loads(pickle.dumps(Method("auto").learn(case.observations, case.settings)))
    assert case.observations.value[learned.lone.rows].tolist() == [case.observations.value.max()]
