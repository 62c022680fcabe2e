"""Every command on synthetic files at two sizes, ten times apart, and two small jobs.

Each time is of one whole run: start-up, reading, fitting, writing, pictures and reports.
"""

import argparse
import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from benchmarks import inputs
from benchmarks.harness import in_a_process, measured


class Row(NamedTuple):
    line: str
    """The command, which runs in the folder of its inputs and writes under `out`."""
    prepare: Callable[[Path, int], None]
    size: int
    """The smaller one."""
    what: str
    """What the size counts."""


_ZONE, _MAP = "--tz UTC-08:00", "--stations stations.csv --model model.nc"
_HOURLY = "--stations hours.csv --model model.nc"
_YEARS = (inputs.maps, 3, "global maps at 0.5°")
ROWS = [
    Row("inspect in", inputs.cards, 500, "daily SD-card files"),
    Row(f"correct in {_ZONE} -o out/days.csv", inputs.cards, 500, "daily SD-card files"),
    Row(f"correct in {_ZONE} -o out/days.csv", inputs.sensor_years, 5, "sensor-years"),
    Row(f"correct all.csv {_ZONE} -o out/days.csv", inputs.one_file, 5, "sensor-years in one file"),
    Row(f"health in {_ZONE} -o out/health.csv", inputs.sensor_years, 5, "sensor-years"),
    Row(
        "metric nowcast hours.csv --pollutant pm25 -o out/now.csv",
        inputs.hours,
        438,
        "hours at 1,000 sites, to NowCast",
    ),
    Row("metric mean model.nc -o out/days.nc", inputs.few_sites, 876, "hours of a model, to days"),
    Row(f"collocate in --reference monitor.csv {_ZONE} -o out", inputs.campaign, 5, "sensor-years"),
    Row("calibrate pairs.csv -o out", inputs.pairs, 12_000, "pairs"),
    Row(
        f"fuse {_MAP} --bbox=-10,35,30,60 --grid 0.1 -o out/map.nc",
        inputs.uniform,
        30,
        "uniform stations, to 100,000 cells",
    ),
    Row(
        f"fuse {_MAP} -o out/map.nc",
        inputs.clustered,
        20_000,
        "clustered stations, to the globe at 0.5°",
    ),
    Row(
        f"fuse {_HOURLY} --grid 2 -o out/map.nc",
        inputs.few_sites,
        876,
        "hours at 30 sites, to 500 cells",
    ),
    Row(
        "fuse --stations monitors.csv --sensors sensors.csv --grid 0.1 -o out/map.nc",
        inputs.sensor_network,
        2_000,
        "sensors, to the US at 0.1°",
    ),
    Row(f"validate {_MAP} -o out", inputs.clustered, 2_000, "stations, by five methods"),
    Row(f"diagnose {_MAP} -o out", inputs.clustered, 2_000, "stations, to the globe at 0.5°"),
    Row("compare map.nc other.nc -o out", *_YEARS),
    Row("exceedance map.nc --threshold 45 -o out/chance.nc", *_YEARS),
    Row("exposure map.nc --population people.nc --regions countries -o out/mean.csv", *_YEARS),
    Row(
        "exposure map.nc --at cohort.csv -o out/people.csv",
        inputs.maps,
        3,
        "maps, with 30,000 addresses for each",
    ),
    Row("map-report map.nc -o out/map.html", *_YEARS),
    Row(
        "fetch airdata --start 2020 --end 2020 -o out",
        inputs.airdata,
        100_000,
        "rows from a local server",
    ),
    Row("run study.toml", inputs.study, 500, "stations: map, validation, exposure and report"),
]

SMALL_JOBS = {
    f"correct in {_ZONE} -o out/days.csv": "click, pandas, polars, pyarrow, charset_normalizer",
    f"fuse {_MAP} --bbox=-10,35,30,60 --grid 0.316 -o out/map.nc": (
        "click, matplotlib.figure, netCDF4, numba, polars, pyogrio, scipy.sparse.linalg, "
        "scipy.spatial, shapely, xarray"
    ),
}
"""One sensor-month, and 100 stations onto 10,000 cells, each with the libraries that it needs."""


class _Files(SimpleHTTPRequestHandler):
    """Serves the working folder."""

    def log_message(self, *said):
        pass


def run_in(root, line, prepare, size):
    folder = root / f"{prepare.__name__}-{size}"
    if not folder.exists():
        folder.mkdir(parents=True)
        in_a_process(prepare, folder, size)
    with contextlib.chdir(folder):
        for made in ("out", "results"):
            shutil.rmtree(made, ignore_errors=True)
        return measured(*shlex.split(line))


def table(root, names):
    print("| Command | Size | Seconds | Peak MB |\n|---|---|---|---|")
    for line, prepare, size, what in ROWS:
        if (name := line.split()[0]) in names:
            small, large = (run_in(root, line, prepare, n) for n in (size, 10 * size))
            times = f"{small.seconds:.1f}; {large.seconds:.1f}"
            peaks = f"{small.peak_mb:,.0f}; {large.peak_mb:,.0f}"
            print(f"| `{name}` | {size:,}; {10 * size:,} {what} | {times} | {peaks} |", flush=True)


def small_jobs(root):
    def importing(libraries):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", f"import {libraries}"], check=True)
        return time.perf_counter() - start

    for line, libraries in SMALL_JOBS.items():
        job = min(run_in(root, line, inputs.small, 1).seconds for _ in range(5))
        floor = min(importing(libraries) for _ in range(5))
        print(f"{line.split()[0]}: {job:.2f} s, {job / floor:.1f} times its imports, {floor:.2f} s")


def main():
    names = [*dict.fromkeys(row.line.split()[0] for row in ROWS), "small"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.commands", description=__doc__)
    parser.add_argument("names", nargs="*", default=names, help=f"any of: {', '.join(names)}")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the inputs here")
    given = parser.parse_args()
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Files)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["AIRMELD_AIRDATA_URL"] = f"http://127.0.0.1:{server.server_port}"
    with tempfile.TemporaryDirectory() as scratch:
        root = (given.keep or Path(scratch)).absolute()
        table(root, given.names)
        if "small" in given.names:
            small_jobs(root)


if __name__ == "__main__":
    main()
