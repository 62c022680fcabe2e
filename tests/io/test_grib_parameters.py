"""Synthetic GRIB files that mix parameters and kinds of level, as HRRR's do."""

import numpy as np
import pytest

import airmeld

eccodes = pytest.importorskip("eccodes")

TEMPERATURE, PRESSURE = (0, 0, 103, 2, 290), (3, 0, 1, 0, 1e5)
SMOKE, SMOKE_COLUMN = (20, 0, 103, 8, 2.5e-8), (20, 1, 200, 0, 1e-4)


def write(path, *fields, hour=0):
    with path.open("wb") as file:
        for category, number, surface, level, value in fields:
            message = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib2")
            keys = {
                "forecastTime": hour,
                "parameterCategory": category,
                "parameterNumber": number,
                "typeOfFirstFixedSurface": surface,
                "scaleFactorOfFirstFixedSurface": 0,
                "scaledValueOfFirstFixedSurface": level,
            }
            for key, setting in keys.items():
                eccodes.codes_set(message, key, setting)
            size = eccodes.codes_get_size(message, "values")
            eccodes.codes_set_values(message, np.full(size, float(value)))
            eccodes.codes_write(message, file)
            eccodes.codes_release(message)
    return path


def test_the_smoke_is_found_among_the_weather(tmp_path):
    for hour in range(2):
        write(tmp_path / f"f{hour}.grib2", TEMPERATURE, SMOKE, SMOKE_COLUMN, PRESSURE, hour=hour)
    smoke = airmeld.read(tmp_path / "f1.grib2")
    np.testing.assert_allclose(smoke, 25, rtol=1e-5)
    assert airmeld.read(f"{tmp_path}:mdens").sizes["time"] == 2


def test_another_parameter_must_be_named(tmp_path):
    path = write(tmp_path / "weather.grib2", TEMPERATURE, PRESSURE)
    with pytest.raises(airmeld.InputError, match=r"t2m, sp\. Choose one"):
        airmeld.read(path)
    np.testing.assert_allclose(airmeld.read(f"{path}:t2m"), 290)


def test_two_fields_under_one_name_are_refused(tmp_path):
    with pytest.raises(airmeld.InputError, match="several fields of mdens"):
        airmeld.read(write(tmp_path / "both.grib2", SMOKE, SMOKE))
