"""`demo`: writes a small synthetic study, and runs it."""

import shlex
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr

from airmeld.errors import InputError
from airmeld.io.sources import PathLike
from airmeld.study import synthetic, synthetic_collocation, synthetic_hours
from airmeld.study.running import run

_MARKER = "SYNTHETIC.txt"
_NOTICE = (
    "Everything in this folder is synthetic. airmeld demo drew it from seeded random numbers, in "
    "the layouts of real files. None of it was measured or modelled.\n"
)
_STUDY = """\
# A synthetic smoke episode. Change anything here, and run: airmeld run study.toml
version = 1
title = "Synthetic smoke episode"

[inputs]
stations = "monitors.csv"
sensors = "sensors"
model = "model.nc"

[correct]

[health]

[collocate]
paths = "collocated/sensors"
reference = "collocated/monitor.csv"

[fuse]
grid = 0.02

[validate]

[exposure]
population = "population.nc"
threshold = ["who", "us"]

[report]
"""
_HOMES = """\
id,lat,lon,start,end
synthetic-1,45.42,-122.65,2024-09-10,2024-09-13
synthetic-2,44.08,-123.02,2024-09-10,2024-09-11
synthetic-2,44.23,-121.18,2024-09-12,2024-09-13
"""


@dataclass(frozen=True)
class Demo:
    folder: Path
    results: dict[str, Path]
    """The file or folder of each step of the study."""
    summary: str

    def __str__(self) -> str:
        return self.summary


def demo(folder: PathLike = "airmeld-demo") -> Demo:
    """Write synthetic inputs and a study file into a folder, and run that study."""
    root = Path(folder).expanduser()
    if root.exists() and not (root / _MARKER).exists() and (root.is_file() or any(root.iterdir())):
        raise InputError(f"{root} holds other things. Give an empty or new folder.")
    study = root / "study.toml"
    try:
        root.mkdir(parents=True, exist_ok=True)
        (root / _MARKER).write_text(_NOTICE, encoding="utf-8")
        write_inputs(root)
    except OSError as error:
        raise InputError(
            f"{root} cannot be written ({error.strerror}). Choose another place."
        ) from error
    done = run(study)
    command = f"$ airmeld run {shlex.quote(str(study))}"
    summary = f"Wrote a synthetic smoke episode to {root}, and ran it:\n{command}\n\n{done}"
    return Demo(root, done.results, summary)


def write_inputs(root: Path) -> None:
    """The study file, its inputs, and the further files that the how-tos use."""
    synthetic.write_study(root)
    synthetic_collocation.write_campaign(root / "collocated")
    synthetic_hours.write_hours(root / "hourly")
    _write_population(root / "population.nc")
    (root / "homes.csv").write_text(_HOMES, encoding="utf-8")
    if not (study := root / "study.toml").exists():  # It invites changes, and those are kept.
        study.write_text(_STUDY, encoding="utf-8")


def _write_population(path: Path) -> None:
    """People per km²: a thin countryside, and the towns."""
    lat, lon = np.arange(43.525, 46, 0.05).round(3), np.arange(-123.475, -119.5, 0.05).round(3)
    squared = [(lat[:, None] - y) ** 2 + (lon - x) ** 2 / 2 for y, x in synthetic.TOWNS]
    density = 3 + 900 * np.exp(-np.array(squared) / 0.01).sum(axis=0)
    attrs = {"units": "km-2", "long_name": "synthetic population density"}
    xr.DataArray(density, {"lat": lat, "lon": lon}, name="density", attrs=attrs).to_netcdf(path)
