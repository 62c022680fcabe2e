"""The same work on a Dask cluster of two processes, on loopback."""

import logging
import os
import signal
import socket
import zipfile

import pandas as pd
import pytest
import xarray as xr
from distributed import Client, LocalCluster
from hourly_records import model, network
from sensor_files import every_two_minutes, readings, sd_log, sd_row

from airmeld import InputError, cluster, correct, fuse, targets, validate


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers,
        Client(workers, set_as_default=False) as connected,
    ):
        yield connected


def tasks_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(targets, "PIECE_SIZE", 256)


@pytest.mark.parametrize("method", ["auto", "becker2023", "evna"])
def test_a_map_equals_the_local_one(client, tmp_path, monkeypatch, method):
    monkeypatch.chdir(tmp_path)
    model().to_netcdf("model.nc", encoding={"o3": {"zlib": True}})
    options = {"model": ["model.nc", model("other", 0.3)], "method": method}
    before = sum(tasks_done(client).values())
    shared = fuse(network(), **options, scheduler=client.scheduler.address, output="map.nc")
    assert sum(tasks_done(client).values()) - before > 16
    xr.testing.assert_allclose(shared, fuse(network(), **options), rtol=1e-10)


def test_points_equal_the_local_ones(client):
    options = {"model": model(), "at": network(seed=1)}
    shared = fuse(network(), **options, scheduler=client)
    pd.testing.assert_frame_equal(shared, fuse(network(), **options), rtol=1e-10)


def test_folds_equal_the_local_ones(client):
    hours = slice(4)
    options = {"model": model(), "method": "auto", "scheme": ["box:1", "forward:1"]}
    options["sensors"] = network(12, seed=2, noise=3, hours=hours)
    shared, local = (validate(network(hours=hours), **options, scheduler=s) for s in (client, None))
    pd.testing.assert_frame_equal(shared.predictions, local.predictions, rtol=1e-8)


def test_corrected_files_equal_the_local_ones(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in range(3):
        times = every_two_minutes("2024-03-01", 1440)
        rows = [sd_row(time, f"8:3a:8d:b:a4:f{number}", cf1=5.0 + time.hour) for time in times]
        sd_log(tmp_path / f"cards/{number}.csv", [*rows, "torn"])
    with zipfile.ZipFile("more.zip", "w") as archive:
        archive.writestr("a.csv", readings(cf1=12.0).to_csv(index=False))
    inputs = ["cards", "more.zip", readings(cf1=9.0, site="t")]
    shared, local = (correct(inputs, period="hour", scheduler=s) for s in (client, None))
    pd.testing.assert_frame_equal(shared, local)
    assert shared.attrs == local.attrs


def test_bad_input_on_a_worker_is_still_one_message(client, tmp_path, cli):
    readings(cf1=9.0).drop(columns="time").to_csv(tmp_path / "a.csv")
    result = cli("correct", "a.csv", "-o", "out.csv", "--scheduler", client.scheduler.address)
    assert result.exit_code == 2
    assert "a.csv: no column is known to be time" in result.output


def test_a_killed_worker_changes_nothing(client, tmp_path, caplog):
    victims = [min(client.run(os.getpid).values())]

    class Killer(logging.Handler):
        def emit(self, record):
            if record.getMessage() == "Predicting" and victims:
                os.kill(victims.pop(), signal.SIGKILL)

    caplog.set_level(logging.DEBUG, "airmeld")
    logging.getLogger("airmeld").addHandler(killer := Killer())
    try:
        shared = fuse(network(), model=model(), scheduler=client, output=tmp_path / "map.zarr")
    finally:
        logging.getLogger("airmeld").removeHandler(killer)
    assert not victims
    xr.testing.assert_allclose(shared, fuse(network(), model=model()), rtol=1e-10)


def test_another_version_on_the_workers_is_refused(client, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "99")
    with pytest.raises(InputError, match="Install the same version everywhere"):
        fuse(network(), scheduler=client)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"No Dask scheduler answers at tcp://127\.0\.0\.1"):
            fuse(network(), scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
