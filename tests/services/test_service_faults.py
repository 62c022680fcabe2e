"""Every client against every kind of trouble, and what becomes of the key meanwhile."""

import logging
import sqlite3
import traceback
import zlib
from contextlib import closing
from email.utils import formatdate
from itertools import pairwise
from pathlib import Path

import pytest
from played_services import BOX, EMAIL, KEY, Reply

from airmeld import InputError, fetch
from airmeld.services import client

ALL = ["purpleair", "aqs", "airdata", "airnow", "openaq", "toar"]
KEYED = [name for name in ALL if name != "airdata"]
ECHO = f"Not so: $URL {KEY}"
ERROR_BODIES = {
    "purpleair": {"error": "ApiDisabledError", "description": ECHO},
    "aqs": {"Header": [{"status": "Failed", "url": "$URL", "error": [ECHO]}], "Data": []},
    "airnow": {"WebServiceError": [{"Message": ECHO}]},
    "openaq": {"detail": ECHO},
    "toar": {"detail": ECHO},
}


def fetch_a_day(service):
    site = "060750001" if service.startswith("a") else 1
    return fetch(service, site=site, bbox=BOX, start="2021-01-01", end="2021-01-01", output="out")


def has_secret(text):
    """By a part of each that no escaping changes."""
    return any(secret[:6] in text for secret in (KEY, EMAIL))


@pytest.fixture(autouse=True)
def no_key_in_any_log_or_file(caplog, capsys, tmp_path):
    caplog.set_level(logging.DEBUG)
    yield
    logged = [record.getMessage() for record in caplog.get_records("call")]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    texts = [*logged, *capsys.readouterr(), *map(str, files), *map(unpacked, files)]
    assert not [text for text in texts if has_secret(text)]


def unpacked(path):
    content = path.read_bytes()
    if path.suffix == ".sqlite":
        with closing(sqlite3.connect(path)) as database:
            pieces = database.execute("SELECT csv FROM pieces WHERE csv NOT NULL").fetchall()
        content += b"".join(zlib.decompress(piece) for (piece,) in pieces)
    return content.decode("latin-1")


def refusal(service):
    """The message, once the whole chain of errors is found to be free of the key."""
    with pytest.raises(InputError) as caught:
        fetch_a_day(service)
    error = caught.value
    while error:
        assert not has_secret("".join(traceback.format_exception(error)) + repr(vars(error)))
        assert not hasattr(error, "request")
        error = error.__cause__ or error.__context__
    assert not list(Path("out").glob("*.csv"))
    return str(caught.value)


@pytest.mark.parametrize("service", ALL)
def test_passing_trouble_is_waited_out(server, service, caplog):
    server.script += [
        Reply(b"Slow down: $URL", 429, {"Retry-After": 120}),
        Reply(b"<html>Bad gateway for $URL</html>", 502),
        Reply({"data": [1, 2, 3]}, is_cut=True),
        Reply(b"<html>Down for maintenance</html>"),
    ]
    result = fetch_a_day(service)
    assert (result.rows, has_secret(repr(result))) == (24, False)
    waits = [b.time - a.time for a, b in pairwise(server.requests[:5])]
    assert waits == pytest.approx([120, {"aqs": 6, "airnow": 7.2}.get(service, 4), 8, 16])
    assert "HTTP Request: GET" in caplog.text  # So the search of the logs means something.


@pytest.mark.parametrize("service", ALL)
@pytest.mark.parametrize(
    ("reply", "tries", "message"),
    [
        (Reply(b"Pay for $URL", 402), 1, "Add points or credit"),
        (Reply(b"No access to $URL", 403), 1, "answered 403"),
        (Reply(b"Broken at $URL", 500), 5, "answered 500"),
        (Reply([1, 2, 3], is_cut=True), 5, "the connection failed"),
        (Reply(b"", 429, {"Retry-After": 86400}), 1, "a wait of 24.0 hours"),
    ],
    ids=["402", "403", "500", "cut", "429"],
)
def test_lasting_trouble_is_explained(server, service, reply, tries, message):
    server.script += [reply] * 5
    assert message in refusal(service)
    assert len(server.requests) == tries


@pytest.mark.parametrize("service", KEYED)
def test_an_error_with_status_200_or_a_strange_reply_is_not_cached(server, service):
    server.script += [Reply(ERROR_BODIES[service]), Reply({"surprise": "$URL"})]
    assert "Not so" in refusal(service)
    assert "not laid out as expected" in refusal(service)
    assert fetch_a_day(service).rows == 24


@pytest.mark.parametrize("service", KEYED)
def test_a_redirect_takes_no_key_to_another_host(server, start_server, service):
    other = start_server()
    server.script.append(Reply(b"", 302, {"Location": f"{other.url}$URL"}))
    assert "is not given your key" in refusal(service)
    assert not other.requests
    server.script.append(Reply(b"", 307, {"Location": "$URL"}))
    assert fetch_a_day(service).rows == 24


def test_a_file_without_a_key_may_come_from_another_host(server, start_server):
    server.script.append(Reply(b"", 302, {"Location": f"{start_server().url}$URL"}))
    assert fetch_a_day("airdata").rows == 24


@pytest.mark.parametrize(
    ("service", "variable"),
    [(name, f"{name.upper()}_API_KEY") for name in ("purpleair", "airnow", "openaq")]
    + [("aqs", "AQS_KEY")],
)
def test_a_wrong_or_missing_key_is_named_by_its_variable(monkeypatch, service, variable):
    for value in ("", f"{KEY}\nmore", f"{KEY}0"):
        monkeypatch.setenv(variable, value)
        assert variable in refusal(service)


@pytest.mark.parametrize(
    ("service", "pause"), [("purpleair", 1), ("aqs", 6), ("airnow", 7.2), ("openaq", 1.8)]
)
def test_requests_keep_to_the_rate_limit(server, service, pause):
    server.air = lambda *_: None
    fetch(service, bbox="-122.52,37,-122.5,38", start="2020-12-20", end="2021-01-20", output="out")
    assert set(server.clock.sleeps) == {pause}
    assert len(server.clock.sleeps) == len(server.requests) - (service != "aqs") > 0


def test_a_wait_may_be_a_date_or_a_spent_quota(server):
    server.script += [
        Reply(b"", 503, {"Retry-After": formatdate(server.clock.time + 90, usegmt=True)}),
        Reply(b"", 429, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 40}),
    ]
    fetch_a_day("openaq")
    assert server.clock.sleeps[:2] == [90, 40]


def test_an_endless_reply_and_a_bad_address_are_refused(server, monkeypatch):
    monkeypatch.setattr(client, "MAX_REPLY_BYTES", 100)
    assert "a reply may hold" in refusal("aqs")
    monkeypatch.setenv("ALL_PROXY", f"gopher://127.0.0.1:{server.server_port}")
    assert "Check HTTPS_PROXY" in refusal("aqs")
    monkeypatch.setenv("AIRMELD_AQS_URL", "mirror")
    assert "AIRMELD_AQS_URL is not an address" in refusal("aqs")
