"""The example that keeps a NowCast map current, from the services to the report."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from played_services import HOUR, KEY, SITES, air, seconds

from airmeld import InputError, run

EXAMPLE = (Path(__file__).parents[2] / "docs/examples/smoke_now.toml").read_text()
NOON = seconds("2024-09-10T12:00")


@pytest.fixture
def study(tmp_path):
    (tmp_path / "study.toml").write_text(EXAMPLE)
    return tmp_path / "study.toml"


def nowcast(site, time):
    hours = np.array([air(site, time - back * HOUR) for back in range(12)])
    return np.average(hours, weights=max(hours.min() / hours.max(), 0.5) ** np.arange(12))


def check_map(path, stop):
    times = range(stop - 12 * HOUR, stop, HOUR)
    with xr.open_dataset(path) as data:
        assert list(data["time"].values) == list(pd.to_datetime(times, unit="s"))
        assert data["estimate"].attrs["metric"] == "nowcast"
        at_site = data["estimate"].sel(lat=SITES[4][0], lon=SITES[4][1], method="nearest").values
    assert at_site == pytest.approx([nowcast(4, time) for time in times], abs=1.5)
    assert np.abs(at_site - [air(4, time) for time in times]).max() > 5


def test_an_hour_later_only_the_new_hour_is_bought_and_the_map_moves_on(server, study):
    study.write_text(EXAMPLE.partition("[report]")[0])  # Once is enough for the slow report.
    first = run(study)
    check_map(first.results["fuse"], NOON)
    assert server.points == 8 * 143 + 5 + 8 * 6
    assert run(study).redone == ("fetch-stations", "fetch-sensors")

    study.write_text(EXAMPLE)
    server.clock.time += HOUR
    sold, asked, points = len(server.sold), len(server.requests), server.points
    second = run(study)
    assert second.redone == tuple(second.results)
    assert {time for _, time, _ in server.sold[sold:]} == {NOON}
    assert (len(server.requests) - asked, server.points - points) == (1 + 8, 8 * 11)
    check_map(second.results["fuse"], NOON + HOUR)
    files = [path for path in study.parent.rglob("*") if path.is_file()]
    assert not [path for path in files if KEY[:6].encode() in path.read_bytes()]


def test_what_was_paid_for_outlives_the_results(server, study):
    study.write_text(
        "version = 1\n[inputs]\nsensors = {service = 'purpleair', site = [1, 2], "
        "start = 2024-08-01, end = 2024-08-03}\n[correct]\n"
    )
    run(study)
    shutil.rmtree(study.parent / "results")
    asked = len(server.requests)
    assert pd.read_csv(run(study).results["correct"])["value"].count() == 2 * 2
    assert len(server.requests) == asked


def test_a_service_with_no_rows_stops_the_run(server, study):
    server.air = lambda *_: None
    with pytest.raises(InputError, match=r"\[fetch-stations\]: airnow has no rows"):
        run(study)


def test_check_makes_no_request_and_needs_no_key(server, study, monkeypatch):
    monkeypatch.delenv("PURPLEAIR_API_KEY")
    assert "fetch-sensors" in run(study, check=True).results
    assert (server.requests, list(study.parent.iterdir())) == ([], [study])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"airnow"', '"airnwo"', "Did you mean 'airnow'"),
        ('"airnow"', '"purpleair"', "cannot be the stations"),
        ('"12hours"', '"12"', "Write it as 12hours"),
        ("budget", "api_key", "Unknown key 'api_key'"),
        ("150_000", "'lots'", "budget takes a whole number"),
    ],
)
def test_a_services_keys_are_checked(study, old, new, message):
    study.write_text(EXAMPLE.replace(old, new))
    with pytest.raises(InputError, match=message):
        run(study, check=True)
