"""Maps that are written a piece at a time, stopped and resumed, or fitted in spans of time."""

import json
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hourly_records import HOURS, model, network
from small_maps import COVARIANCE, SOUTH, WEST, boxes, people

from airmeld import InputError, composite_weights, exposure, fuse, run, targets
from airmeld.fusion import spans
from airmeld.io import stores
from airmeld.io.map_files import read_group
from airmeld.io.unfinished import unfinished_output
from airmeld.study import predicting

GIVEN = {"method": "mean+bme", "covariance": COVARIANCE}
PIECES = 4 * 4
"""Of 60 steps and 16 rows, with `small_pieces`."""


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(targets, "PIECE_SIZE", 256)


@pytest.fixture
def predicted(monkeypatch):
    """Counts the pieces that are predicted, and stops a job at the step and row `stop_at`."""
    predict = predicting._PiecePredictor.__call__

    def counting(self, piece):
        if (piece[0].start, piece[1].start) >= counting.stop_at:
            raise KeyboardInterrupt
        counting.pieces.append(piece)
        return predict(self, piece)

    counting.pieces, counting.stop_at = [], (np.inf,)
    monkeypatch.setattr(predicting._PiecePredictor, "__call__", counting)
    return counting


def stop_halfway(predicted, path, **options):
    predicted.stop_at = (32, 0)
    with pytest.raises(KeyboardInterrupt):
        fuse(network(), **GIVEN | {"model": model()} | options, output=path)
    predicted.pieces, predicted.stop_at = [], (np.inf,)


@pytest.mark.parametrize(
    ("method", "name"), [("auto", "map.nc"), ("becker2023", "map.zarr"), ("evna", "map.nc")]
)
def test_a_streamed_map_equals_one_held_whole(tmp_path, monkeypatch, method, name):
    whole = fuse(network(), model=model(), method=method)
    monkeypatch.setattr(targets, "PIECE_SIZE", 256)
    streamed = fuse(network(), model=model(), method=method, output=tmp_path / name)
    xr.testing.assert_allclose(streamed, whole, rtol=1e-10)
    assert streamed["estimate"].attrs == whole["estimate"].attrs
    with xr.open_dataset(tmp_path / name) as saved:
        assert json.loads(saved.attrs["provenance"]) == json.loads(whole.attrs["provenance"])
    assert {path.name for path in tmp_path.iterdir()} == {name, "map.png"}


def test_a_very_large_map_is_in_single_precision_and_stays_on_disk(tmp_path, monkeypatch):
    whole = fuse(network(), model=model(), **GIVEN)
    monkeypatch.setattr(stores, "MAX_CELLS", 1000)
    monkeypatch.setattr("airmeld.study.fusing._MOST_LOADED", 1000)
    with fuse(network(), model=model(), **GIVEN, output=tmp_path / "map.nc") as large:
        assert large["estimate"].dtype == np.float32
        assert not large["estimate"].variable._in_memory
        np.testing.assert_allclose(large["estimate"], whole["estimate"], rtol=1e-6)


def test_a_map_too_large_for_memory_or_disk_is_refused_at_once(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"Write it as \.nc or \.zarr"):
        fuse(network(), model=model(), grid=0.001, output=tmp_path / "map.tif")
    usage = stores.shutil.disk_usage(tmp_path)._replace(free=10**9)
    monkeypatch.setattr(stores.shutil, "disk_usage", lambda path: usage)
    with pytest.raises(InputError, match=r"needs 19\.2 GB, and its disk has 1\.0 GB free"):
        fuse(network(), model=model(), grid=0.001, output=tmp_path / "map.nc")
    assert not list(tmp_path.iterdir())


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("name", ["map.nc", "map.zarr"])
def test_a_stopped_job_resumes_at_its_missing_pieces(tmp_path, predicted, name):
    stop_halfway(predicted, tmp_path / name)
    assert not (tmp_path / name).exists()
    resumed = fuse(network(), model=model(), **GIVEN, output=tmp_path / name)
    assert len(predicted.pieces) == PIECES / 2
    xr.testing.assert_equal(resumed, fuse(network(), model=model(), **GIVEN))
    assert {path.name for path in tmp_path.iterdir()} == {name, "map.png"}


@pytest.mark.usefixtures("small_pieces")
def test_a_piece_that_never_reached_the_disk_is_made_again(tmp_path, predicted):
    import netCDF4

    stop_halfway(predicted, tmp_path / "map.nc")
    with netCDF4.Dataset(next(tmp_path.glob(".*/map.nc")), "r+") as file:
        file["sd"][3, 5, 7] = 0
    resumed = fuse(network(), model=model(), **GIVEN, output=tmp_path / "map.nc")
    assert len(predicted.pieces) == PIECES / 2 + 1
    xr.testing.assert_equal(resumed, fuse(network(), model=model(), **GIVEN))


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize(
    "change",
    [
        {"stations": network(noise=1.01)},
        {"model": model().where(lambda m: (m.lat > SOUTH + 0.2) | (m.lon > WEST + 0.2), 0)},
        {"neighbours": 12},
        {"method": "drift+bme"},
        {"quantile": 0.9},
        {"grid": 0.2},
        {"end": "2024-06-02"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_changed_job_does_not_resume(tmp_path, predicted, change):
    stop_halfway(predicted, tmp_path / "map.nc")
    changed = {"stations": network(), "model": model()} | GIVEN | change
    with pytest.raises(InputError, match=r"differ from these.*--restart"):
        fuse(**changed, output=tmp_path / "map.nc")
    if "neighbours" in change:
        restarted = fuse(**changed, output=tmp_path / "map.nc", restart=True)
        xr.testing.assert_equal(restarted, fuse(**changed))
        assert not list(tmp_path.glob(".*"))


@pytest.mark.usefixtures("small_pieces")
def test_a_study_resumes_its_map_or_starts_again_if_it_has_changed(tmp_path, predicted):
    network().to_csv(tmp_path / "stations.csv", index=False)
    model().to_netcdf(tmp_path / "model.nc")
    study = tmp_path / "study.toml"
    text = 'version = 1\n[inputs]\nstations = "stations.csv"\nmodel = "model.nc"\n[fuse]\n'
    for stopped, finished, share in (("idw", "idw", 0.5), ("avna", "evna", 1)):
        study.write_text(f"{text}method = '{stopped}'")
        predicted.stop_at = (32, 0)
        with pytest.raises(KeyboardInterrupt):
            run(study)
        predicted.pieces, predicted.stop_at = [], (np.inf,)
        study.write_text(f"{text}method = '{finished}'")
        run(study)
        assert len(predicted.pieces) == share * PIECES
        assert [path.name for path in (tmp_path / "results").iterdir()] == ["fuse"]


def test_another_field_of_the_same_polygons_does_not_resume(tmp_path, predicted, small_pieces):
    boxes(
        path := tmp_path / "halves.json", w=(WEST, SOUTH, WEST + 2, 50), e=(WEST + 2, SOUTH, 0, 50)
    )
    content = json.loads(path.read_text())
    for feature in content["features"]:
        feature["properties"]["land"] = "all"
    path.write_text(json.dumps(content))
    options = {"model": [model(), model("other", 0.3)], "method": "m3fusion"}
    stop_halfway(predicted, tmp_path / "map.nc", **options, regions=f"{path}:name")
    with pytest.raises(InputError, match="differ from these"):
        fuse(network(), **GIVEN | options, regions=f"{path}:land", output=tmp_path / "map.nc")


def test_a_second_job_leaves_a_running_one_alone(tmp_path):
    with unfinished_output(tmp_path / "map.nc", "another job", restart=False) as running:
        running.begin()
        with pytest.raises(InputError, match="Another job is writing"):
            fuse(network(), model=model(), **GIVEN, output=tmp_path / "map.nc", restart=True)
        assert running.folder.exists()


KILLED = """
import os, signal, sys
from airmeld import targets
from airmeld.cli import main
from airmeld.io.unfinished import Unfinished

record, targets.PIECE_SIZE = Unfinished.record, 256
Unfinished.record = lambda self, n, crc: (
    os.kill(os.getpid(), signal.SIGKILL) if n == 5 else record(self, n, crc)
)
main(sys.argv[1:])
"""


@pytest.mark.usefixtures("small_pieces")
def test_a_killed_command_resumes(tmp_path, cli):
    network().to_csv(tmp_path / "stations.csv", index=False)
    model().to_netcdf(tmp_path / "model.nc")
    words = ["fuse", "--stations", "stations.csv", "--model", "model.nc", "-o", "map.nc"]
    killed = subprocess.run([sys.executable, "-c", KILLED, *words], cwd=tmp_path)
    assert killed.returncode == -signal.SIGKILL
    assert "Resuming, with 5 pieces done already" in cli(*words).output
    expected = fuse("stations.csv", model="model.nc")
    with xr.open_dataset(tmp_path / "map.nc") as resumed:
        np.testing.assert_allclose(resumed["estimate"], expected["estimate"], rtol=1e-10)


@pytest.fixture
def in_spans(monkeypatch):
    """Fuses as if the record were long."""

    def fused(*arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr(spans, "MOST_AT_ONCE", 1100)
            return fuse(*arguments, **options)

    return fused


def test_spans_change_nothing_in_local_kriging(in_spans):
    cut = in_spans(network(), model=model(), **GIVEN)
    assert "fitted in 4 spans" in cut.attrs["summary"]
    whole = fuse(network(), model=model(), **GIVEN)
    # Only a site with a gap at the end of a margin can differ in its closest other steps.
    assert (abs(cut["estimate"] - whole["estimate"]) < 1e-9).mean() > 0.95
    np.testing.assert_allclose(cut["estimate"], whole["estimate"], atol=0.5)


@pytest.mark.parametrize("method", ["auto", "drift+bme", "becker2023", "soft-ramp", "avna"])
def test_spans_are_as_accurate_as_one_fit(in_spans, method):
    unseen = network(seed=1)
    options = {"model": model(), "method": method, "at": unseen.drop(columns="value")}
    cut, whole = (
        np.std(made["estimate"] - unseen["value"].to_numpy())
        for made in (in_spans(network(), **options), fuse(network(), **options))
    )
    assert cut < 1.1 * whole


@pytest.mark.parametrize("method", ["auto", "mean+bme"])
def test_spans_take_sensors_that_report_for_a_short_time(in_spans, method):
    sensors = network(30, seed=2, noise=3, hours=slice(50, 56))
    made = in_spans(network(), sensors=sensors, model=model(), method=method)
    assert json.loads(made.attrs["provenance"])["fitted"]["spans"][-1]["sensor_errors"]
    assert np.isfinite(made["sd"]).all()


def test_a_map_in_spans_holds_each_observation_and_weight_once(in_spans, tmp_path):
    models, path = [model(), model("other", 0.3)], tmp_path / "map.nc"
    made = in_spans(network(), model=models, method="m3fusion+bme", output=path)
    weights = composite_weights(made)
    assert set(weights.groupby(["time", "region"]).size()) == {1}
    assert weights["time"].nunique() == len(HOURS)
    groups = [read_group(path, "observations" + number) for number in ("", "_2", "_3", "_4")]
    assert sum(group.sizes["observation"] for group in groups) == len(network())

    population = people(np.ones((4, 4)))
    cut = exposure(path, population=population)
    whole = exposure(fuse(network(), model=models, method="m3fusion+bme"), population=population)
    pd.testing.assert_series_equal(cut["mean"], whole["mean"], atol=0.3)
    widths = [np.mean(table["mean_high"] - table["mean_low"]) for table in (cut, whole)]
    assert widths[0] == pytest.approx(widths[1], rel=0.25)
