"""What each service's folder holds, as the other commands read it."""

import json
from pathlib import Path

import pandas as pd
import pytest
from played_services import BOX, DAY, EAST, HOUR, SITES, WEST, Reply, air, seconds

import airmeld
from airmeld import InputError, fetch
from airmeld.services import clock

MONITORS = ["aqs", "airdata", "airnow", "openaq", "toar"]
NEW_YEAR = {"start": "2020-12-31", "end": "2021-01-01"}


def values(folder, **options):
    """By the site's number and the second. A doubled row fails."""
    table = airmeld.read(folder, **options)
    sites = [int(site[-2:]) for site in table["site"]]
    assert [SITES[site] for site in sites] == list(zip(table["lat"], table["lon"], strict=True))
    keys = zip(sites, (int(time.timestamp()) for time in table["time"]), strict=True)
    column = table["value"] if "value" in table else table["atm_a"] / 1.5
    found = dict(zip(keys, column, strict=True))
    assert len(found) == len(table)
    assert "listed again" not in table.attrs["summary"]
    return found


def truth(service, sites, first, days):
    start = seconds(first) + 8 * HOUR * (service in ("aqs", "airdata"))  # Local days.
    return {(s, t): air(s, t) for s in sites for t in range(start, start + days * DAY, HOUR)}


@pytest.mark.parametrize("service", ["purpleair", *MONITORS])
def test_fetches_add_up_and_need_no_options(server, service):
    fetch(service, bbox=WEST, **NEW_YEAR, output="out")
    expected = truth(service, range(1, 6), "2020-12-31", 2)
    assert values("out") == expected
    assert "2 files: 2 ready" in str(airmeld.inspect("out"))

    result = fetch(service, bbox=EAST, start="2021-01-01", end="2021-01-02", output="out")
    assert result.rows == 6 * 48
    assert values(result) == expected | truth(service, range(3, 9), "2021-01-01", 2)

    server.clock.time += 30 * DAY
    before = Path(result.files[0]).read_bytes()
    assert fetch(service, bbox=WEST, **NEW_YEAR, output="out").requests == 0
    assert Path(result.files[0]).read_bytes() == before


@pytest.mark.parametrize("service", MONITORS)
def test_sites_are_chosen_and_pollutants_kept_apart(service):
    site = "06-075-0002" if service.startswith("a") else 2
    box = BOX if service == "airnow" else None
    for pollutant in ("ozone", "PM2.5"):
        fetch(service, site=site, bbox=box, pollutant=pollutant, **NEW_YEAR, output="out")
    for pollutant in ("o3", "pm25"):
        assert values("out", pollutant=pollutant) == truth(service, [2], "2020-12-31", 2)


@pytest.mark.parametrize("service", ["purpleair", "aqs", "airnow", "openaq", "toar"])
def test_an_empty_reply_is_a_result_and_is_remembered(server, service):
    server.air = lambda *_: None
    result = fetch(service, bbox=WEST, **NEW_YEAR, output="out")
    assert (result.files, "has no rows" in result.summary) == ([], True)
    assert fetch(service, bbox=WEST, **NEW_YEAR, output="out").requests == 0


@pytest.mark.parametrize("service", ["aqs", "airdata"])
def test_epas_days(service):
    table = airmeld.read(fetch(service, site="060750003", period="day", **NEW_YEAR, output="out"))
    assert list(table["value"]) == [air(3, seconds(day)) for day in NEW_YEAR.values()]


def test_one_airdata_file_serves_every_place_and_a_missing_year_is_named(server):
    fetch("airdata", bbox=WEST, start="2023-12-30", end="2023-12-30", output="out")
    result = fetch("airdata", start="2023-12-31", end="2024-01-01", output="out")
    assert [request.path[-8:] for request in server.requests] == ["2023.zip", "2024.zip"]
    assert (result.rows, "Not to be had (status 404)" in result.summary) == (8 * 24, True)


def test_openaq_is_paged_and_its_half_hours_fall_in_one_span(server):
    server.page, server.stamp_offset = 5, 1800
    for day in ("2021-03-01", "2021-03-02"):
        fetch("openaq", bbox=WEST, start=day, end=day, output="out")
    assert len(values("out")) == 5 * 48
    assert max(int(request.query["page"]) for request in server.requests) == 5
    assert "No rows from: 99" in str(fetch("openaq", site="1,99", last="hour", output="out"))


def test_airnow_halves_a_span_that_is_too_large(server):
    server.record_limit = 100
    fetch("airnow", bbox=BOX, **NEW_YEAR, output="out")
    assert values("out") == truth("airnow", SITES, "2020-12-31", 2)
    assert len(server.requests) == 2 + 4
    server.record_limit = 1
    with pytest.raises(InputError, match="smaller --bbox"):
        fetch("airnow", bbox=BOX, last="2hours", output="out")


def test_airnows_recent_hours_are_asked_again_and_replaced(server):
    fetch("airnow", bbox=WEST, last="4days", output="out")
    now = seconds("2024-09-10T12:00")
    assert max(time for _, time in values("out")) == now - HOUR
    server.clock.time += HOUR
    server.air = lambda site, time: None if site == 1 else 7.0
    fetch("airnow", bbox=WEST, last="4days", output="out")
    assert seconds(server.requests[-1].query["startDate"]) == now - 3 * DAY
    revised = {(s, t): 7 for s in range(2, 6) for t in range(now - 3 * DAY, now + HOUR, HOUR)}
    assert values("out") == truth("airnow", range(1, 6), "2024-09-06T12:00", 1) | revised


def test_toars_restricted_series_wait_for_a_token_and_its_flags_count(server, monkeypatch):
    server.restricted, server.air = (1, 2), lambda site, time: -1 if site == 5 else air(site, time)
    with monkeypatch.context() as without:
        without.delenv("TOAR_TOKEN")
        assert "status 401" in str(fetch("toar", bbox=WEST, **NEW_YEAR, output="out"))
        with pytest.raises(InputError, match="Check TOAR_TOKEN"):
            fetch("toar", site=1, **NEW_YEAR, output="out")
    assert values("out") == truth("toar", [3, 4], "2020-12-31", 2)
    assert fetch("toar", bbox=WEST, **NEW_YEAR, output="out").requests == 2
    assert values("out") == truth("toar", [1, 2, 3, 4], "2020-12-31", 2)


def test_a_series_that_is_added_later_is_found(server):
    options = {"bbox": WEST, "start": "2024-01-01", "end": "2024-01-01", "output": "out"}
    server.script += [None, Reply([])]
    assert fetch("toar", **options).rows == 0
    server.clock.time += 2 * DAY
    assert fetch("toar", **options).rows == 5 * 24


def test_one_folder_takes_monitors_and_sensors_but_no_second_feed_of_either(cli):
    words = ["--bbox", BOX, "--last", "3hours", "-o", "out"]
    for service in ("airnow", "purpleair"):
        assert "24 rows from 8 sites" in cli("fetch", service, *words).output
    assert "24 hours" in cli("correct", "out", "--period", "hour", "-o", "a.csv").output
    assert "24 values" in cli("metric", "mean", "out", "--period", "hour", "-o", "b.csv").output
    for other in (["openaq"], ["purpleair", "--period", "raw"]):
        refusal = cli("fetch", *other, *words)
        assert (refusal.exit_code, "could count twice" in refusal.output) == (2, True)
    assert set(pd.read_csv("out/airnow_pm25_hour_2024.csv")["SiteName"]) == {"'=1+1"}
    record = json.loads(Path("out/airnow_pm25_hour_2024.csv.provenance.json").read_text())
    assert record["fetches"][0]["start"] == "2024-09-10T09:00"


def test_a_file_that_the_user_changed_is_not_replaced(server):
    (file,) = fetch("airnow", bbox=BOX, last="3hours", output="out").files
    file.write_text(mine := file.read_text() + "a note\n")
    with pytest.raises(InputError, match="not as a fetch left it"):
        fetch("airnow", bbox=BOX, last="4hours", output="out")
    assert (file.read_text(), len(server.requests)) == (mine, 1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("purpleaire --site 1 --last day", "Did you mean 'purpleair'?"),
        ("purpleair --last day", "Give --bbox or --site"),
        ("purpleair --site 1", "Give --start, or --last"),
        ("purpleair --site 1 --last day --start 2020", "Give either"),
        ("purpleair --site 1 --last week", "12hours or 7days"),
        ("purpleair --site 1 --start 2031", "no time between 1970 and now"),
        ("purpleair --site 1 --start 2024-09-10T12:10", "whole periods only until"),
        ("purpleair --site 1/../../keys --last day", "takes a whole number"),
        ("purpleair --site 1 --last day --pollutant o3", "Choose from: pm25"),
        ("purpleair --site 1 --last day --extra cf", "Did you mean 'cf1'?"),
        ("purpleair --bbox -125,25,-66,49 --last day", "the limit is 25"),
        ("aqs --site 060750005&key=1 --start 2020", "nine digits"),
        ("airnow --site 060750005 --last day", "Give --bbox"),
        ("airnow --bbox 170,0,-170,9 --last day", "dateline"),
        ("airnow --bbox 1,2,3 --last day", "four numbers"),
        ("openaq --site 1 --last day --period day", "Choose from: hour"),
        ("aqs --bbox -180,-90,180,90 --start 1970 --end 2024 --extra cf1", "no --extra"),
    ],
)
def test_bad_options_are_refused_before_any_request(cli, server, words, message):
    result = cli("fetch", *words.split(), "-o", "out")
    assert (result.exit_code, message in result.output) == (2, True), result.output
    assert (server.requests, Path("out").exists()) == ([], False)


def test_an_oversize_fetch_is_refused_after_the_list(server):
    with pytest.raises(InputError, match="one fetch may take 2,000,000"):
        fetch("purpleair", bbox=BOX, period="raw", start=2019, budget=10**12, output="out")
    assert len(server.requests) == 1


def test_an_outage_neither_removes_rows_nor_is_remembered(server, monkeypatch):
    asked = {"start": "2024-08-01", "end": "2024-08-01", "output": "data"}
    (file,) = fetch("airnow", bbox=BOX, **asked).files
    before, wider = file.read_text(), "-124,36,-120,39"
    with monkeypatch.context() as outage:
        outage.setattr(type(server), "airnow", lambda *request: [])
        assert fetch("airnow", bbox=wider, **asked).rows == 0
    assert file.read_text() == before
    clock.sleep(3600)
    assert fetch("airnow", bbox=wider, **asked).rows > 0
