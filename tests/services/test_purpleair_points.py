"""PurpleAir's data are paid for once, and within the budget."""

import logging
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from played_services import BOX, EAST, HOUR, WEST, Reply, air, seconds

import airmeld
from airmeld import InputError, fetch
from airmeld.services.cache import opened_cache

DAYS = {"start": "2024-08-01", "end": "2024-08-02"}
KILLED = """
import os, sys, airmeld
from airmeld.services import clock
pauses = []
clock.sleep = lambda wait: os._exit(9) if len(pauses) == 3 else pauses.append(wait)
airmeld.fetch("purpleair", bbox=sys.argv[1], start=sys.argv[2], end=sys.argv[3], output="out")
"""


def bought_once(server):
    return len(server.sold) == len(set(server.sold)) > 0


def test_the_estimate_comes_first_and_a_dry_run_buys_only_the_list(server, caplog):
    dry = fetch("purpleair", bbox=BOX, **DAYS, dry_run=True, output="out")
    assert (dry.estimate, dry.points, server.sold) == (8 * (5 + 48 * 6), 5 + 8 * 6, [])
    with (
        caplog.at_level(logging.INFO, "airmeld"),
        pytest.raises(InputError, match="2,344 points, and the budget is 2,343"),
    ):
        fetch("purpleair", bbox=BOX, **DAYS, budget=2343, output="out")
    assert ("at most 2,344 points" in caplog.text, server.sold) == (True, [])
    result = fetch("purpleair", bbox=BOX, **DAYS, budget=2344, output="out")
    assert result.points == dry.estimate == server.points - dry.points
    assert {name for *_, name in server.sold} == {"pm2.5_atm_a", "pm2.5_atm_b", "humidity"}


def test_the_default_budget_stops_a_year(server):
    with pytest.raises(InputError, match="the budget is 100,000"):
        fetch("purpleair", bbox=BOX, start=2023, end=2023, output="out")
    assert not server.sold


def test_lost_replies_count_against_the_budget(server):
    server.script += [None, *[Reply({"data": []}, is_cut=True)] * 5]
    with pytest.raises(InputError, match="the budget is 700"):
        fetch("purpleair", site=1, **DAYS, budget=700, output="out")
    assert len(server.requests) == 1 + 2


def test_no_value_is_bought_twice(server):
    shared = {"cache": "shared", "output": "out"}
    fetch("purpleair", bbox=WEST, **DAYS, **shared)
    fetch("purpleair", site=3, start="2024-07-10", end="2024-08-20", **shared)  # Over 14 days.
    fetch("purpleair", bbox=EAST, **DAYS, extra="cf1", **shared)
    fetch("purpleair", bbox=BOX, **DAYS, **shared)
    assert fetch("purpleair", bbox=BOX, **DAYS, cache="shared", output="other").points == 0
    assert bought_once(server)
    hours = airmeld.correct("out", period="hour").dropna(subset="value")
    assert len(hours) == 7 * 48 + 42 * 24
    table = airmeld.read("out")
    assert table["cf1_a"].count() == 6 * 48


def test_a_sliding_window_buys_the_new_hour_and_one_that_came_late(server):
    late = seconds("2024-09-10T11:00")
    server.air = lambda site, time: None if (site, time) == (1, late) else air(site, time)
    assert fetch("purpleair", site=[1, 2], last="12hours", output="out").rows == 23
    assert max(time for _, time, _ in server.sold) == late  # Not the hour that is running.
    server.air, sold = air, len(server.sold)
    server.clock.time += HOUR
    assert fetch("purpleair", site=[1, 2], last="12hours", output="out").rows == 24
    assert {sale[:2] for sale in server.sold[sold:]} == {
        (1, late),
        (1, late + HOUR),
        (2, late + HOUR),
    }
    assert bought_once(server)


@pytest.mark.parametrize(("period", "rows"), [("raw", 2880), ("10minutes", 576), ("day", 4)])
def test_other_averages(period, rows):
    days = {"start": "2024-08-01", "end": "2024-08-04"}
    result = fetch("purpleair", site=1, **days, period=period, output="out")
    assert result.rows == rows
    assert airmeld.correct(result)["value"].count() >= 3


def test_a_run_resumes_after_a_kill_and_after_the_points_run_out(server):
    # The child has no guard on its sockets, so its address is checked here.
    assert os.environ["AIRMELD_PURPLEAIR_URL"].startswith(server.url)
    assert subprocess.run([sys.executable, "-c", KILLED, BOX, *DAYS.values()]).returncode == 9
    assert len(server.sold) == 3 * 48 * 3
    server.script += [None, Reply({"error": "PaymentRequiredError"}, 402)]
    with pytest.raises(InputError, match=r"Add points.*will resume"):
        fetch("purpleair", bbox=BOX, **DAYS, output="out")
    result = fetch("purpleair", bbox=BOX, **DAYS, output="out")
    assert (result.requests, result.rows, bought_once(server)) == (4, 8 * 48, True)


def test_a_cache_that_is_in_use_or_of_another_version_is_refused(server, tmp_path):
    options = {"bbox": BOX, **DAYS, "cache": tmp_path, "output": "out"}
    with opened_cache(tmp_path, "purpleair"), pytest.raises(InputError, match="another fetch"):
        fetch("purpleair", **options)
    with closing(sqlite3.connect(tmp_path / "purpleair.sqlite")) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="version 2"):
        fetch("purpleair", **options)
    assert not server.requests
