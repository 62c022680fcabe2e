import pandas as pd
import pytest

import airmeld

AIRNOW = "AQSID,Latitude,Longitude,ValidDate,ValidTime,PM25,PM25_Unit\n" + "".join(
    f"99001000{site},4{site},-120,09/10/2024,0{hour}:00,{10 + site + hour},UG/M3\n"
    for site in range(4)
    for hour in range(3)
)


def test_plain_hours_are_not_passed_off_as_a_nowcast(tmp_path):
    (path := tmp_path / "airnow.dat").write_text(AIRNOW)
    with pytest.raises(airmeld.InputError, match="airmeld metric nowcast"):
        airmeld.fuse(path, method="idw", grid=1, metric="nowcast")
    nowcasts = airmeld.metric("nowcast", path)[["site", "time", "lat", "lon", "value"]]
    fused = airmeld.fuse(nowcasts, method="idw", grid=1, metric="nowcast")
    assert fused["estimate"].attrs["metric"] == "nowcast"


def test_a_list_of_sites_may_name_them_as_purpleair_does():
    readings = pd.DataFrame({"site": [7], "time": ["2024-09-10T00:00Z"], "cf1": [9.0], "rh": [40]})
    sites = pd.DataFrame({"sensor_index": [7], "latitude": [45.0], "longitude": [-122.0]})
    assert airmeld.correct(readings, sites=sites, period="raw")["lat"].tolist() == [45]
