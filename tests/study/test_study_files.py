import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from small_maps import grid, people, stations

from airmeld import InputError, run

STUDY = """
version = 1
[inputs]
stations = { path = "in/stations.csv", column = { value = "reading" }, units = "ppb" }
model = "in/model.nc:o3"
[fuse]
method = "mean"
end = 2010
[exposure]
population = "in/people.nc"
threshold = [40]
"""
STEPS = ("read-stations", "fuse", "exposure")
KILLED = """
import os, sys, pathlib, airmeld
replace = pathlib.Path.replace
def dying(source, target):
    if pathlib.Path(target).name == "map.png":
        os._exit(9)
    return replace(source, target)
pathlib.Path.replace = dying
airmeld.run(sys.argv[1])
"""


@pytest.fixture
def study(tmp_path):
    folder = tmp_path / "my study"
    (folder / "in").mkdir(parents=True)
    stations().rename(columns={"value": "reading"}).to_csv(folder / "in/stations.csv", index=False)
    grid(40 + np.eye(4)).to_netcdf(folder / "in/model.nc")
    people(np.ones((4, 4))).to_netcdf(folder / "in/people.nc")
    (folder / "study.toml").write_text(STUDY)
    return folder / "study.toml"


def test_only_what_changed_is_redone(study, tmp_path):
    assert run(study).redone == STEPS
    study.write_text(STUDY + "# A remark changes nothing.\n")
    assert run(study).redone == ()
    study.write_text(STUDY.replace("[40]", "[41]"))
    assert run(study).redone == ("exposure",)
    people(np.full((4, 4), 2)).to_netcdf(study.parent / "in/people.nc")
    assert run(study).redone == ("exposure",)
    moved = shutil.move(study.parent, tmp_path / "moved") / "study.toml"
    assert run(moved).redone == ()
    (moved.parent / "results/exposure/exposure.csv").unlink()
    assert pd.read_csv(run(moved).results["exposure"])["population"].tolist() == [32]


def test_a_failed_run_leaves_no_old_result_beside_a_new_map(study):
    results = run(study).results
    study.write_text(STUDY.replace("end = 2010", "end = 2011"))
    people(np.zeros((4, 4))).to_netcdf(study.parent / "in/people.nc")
    with pytest.raises(InputError, match="no people"):
        run(study)
    assert [name for name, path in results.items() if path.exists()] == ["read-stations", "fuse"]


def test_a_metric_and_a_cohort_are_steps_too(study):
    days = stations(pd.date_range("2010-01-01", "2010-01-31").strftime("%Y-%m-%d"), count=4)
    days.rename(columns={"value": "reading"}).to_csv(study.parent / "in/stations.csv", index=False)
    (study.parent / "in/at.csv").write_text("id,lat,lon,start,end\n1,39,-101,2010-01,2010-02\n")
    more = "[metric]\nname = 'Mean'\nperiod = 'month'\n[cohort]\nat = 'in/at.csv'\n"
    study.write_text(STUDY + more)
    assert pd.read_csv(run(study).results["cohort"])["covered"][0] == pytest.approx(31 / 59)


def test_a_study_chooses_its_correction(tmp_path):
    hours = pd.date_range("2020-01-01", periods=24, freq="h", tz="UTC")
    readings = pd.DataFrame({"site": "a", "time": hours, "atm": 10.0 + np.arange(24)})
    readings.to_csv(tmp_path / "sensors.csv", index=False)
    (tmp_path / "study.toml").write_text(
        "version = 1\n[inputs]\nsensors = 'sensors.csv'\n"
        "[correct]\nmethod = 'lrapa'\nperiod = 'hour'\n"
    )
    corrected = pd.read_csv(run(tmp_path / "study.toml").results["correct"])
    assert set(corrected["method"]) == {"lrapa"}


def test_a_killed_run_leaves_nothing_half_written_and_the_next_finishes(study):
    assert subprocess.run([sys.executable, "-c", KILLED, study]).returncode == 9
    results = study.parent / "results"
    assert [path.name for path in results.glob("[!.]*")] == ["read-stations"]
    assert run(study).redone == STEPS[1:]
    assert sorted(path.name for path in results.iterdir()) == sorted(STEPS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("threshold", "treshold", "[exposure]: Unknown key 'treshold'. Did you mean 'threshold'?"),
        ("[exposure]", "[exposur]", "Did you mean 'exposure'?"),
        ("end = 2010", "ramp_bins = 'ten'", "ramp_bins takes a whole number"),
        ('"mean"', '"meen"', "Did you mean 'mean'?"),
        ("[40]", "[40]\n[correct]\nmethod = 'lrpa'", "Did you mean 'lrapa'?"),
        ("[40]", "['whom']", "Did you mean 'who'?"),
        ("[40]", "['us']", "[exposure]: The threshold us is for"),
        ("[40]", "['who-8h']\n[metric]\nname = 'mean'", "[exposure]: The threshold who-8h is for"),
        ("end = 2010", "bbox = [38, -102, 42, -98]", "Its order is west,south,east,north"),
        ("end = 2010", "bbox = [-102, 38, -98]", "[fuse]: --bbox needs four numbers"),
        ("people.nc", "folk.nc", "folk.nc: no such file"),
        ('population = "in/people.nc"', "", "[exposure] needs population"),
        ('"in/people.nc"', "5", "population takes a path"),
        ('"in/people.nc"', '""', "population takes a path"),
        ("[exposure]", "[compare]\nmethod = 'idw'\nsecond = 'in/model.nc'\n[exposure]", "has both"),
        ("end = 2010", "grid = '2kms'", "grid takes a spacing"),
        ("version = 1", "version = 2", "reads version = 1"),
        ("in/people", "C:\\Users", "single quotes"),
    ],
)
def test_the_whole_file_is_checked_before_any_work(cli, study, old, new, message):
    study.write_text(STUDY.replace(old, new))
    result = cli("run", study)
    assert (result.exit_code, message in result.output) == (2, True), result.output
    assert not (study.parent / "results").exists()


def test_a_threshold_that_suits_the_map_passes_the_check(study):
    study.write_text(STUDY.replace("[40]", "['who']").replace("end = 2010", "metric = 'osdma8'"))
    assert "exposure" in run(study, check=True).results


def test_a_file_of_the_users_in_a_steps_folder_is_not_lost(cli, study):
    (notes := study.parent / "results/fuse/notes.txt").parent.mkdir(parents=True)
    notes.write_text("mine")
    assert "notes.txt" in cli("run", study).output
    assert notes.read_text() == "mine"


@pytest.mark.parametrize("name", ["global_ozone", "san_francisco_smoke"])
def test_the_examples_are_sound(data, tmp_path, name):
    text = (Path(__file__).parents[2] / f"docs/examples/{name}.toml").read_text()
    (tmp_path / "study.toml").write_text(text.replace("../../../shared/data", str(data.resolve())))
    assert "report" in run(tmp_path / "study.toml", check=True).results
