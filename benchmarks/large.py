"""Maps too large to hold, each beside one a tenth the size, and a map on a cluster.

All are commands, on a synthetic hourly network of 1,000 monitors.
"""

import argparse
import logging
import math
import tempfile
from pathlib import Path

from benchmarks import hourly
from benchmarks.harness import in_a_process, measured

US = "--bbox=-124.5,25,-67,48.5"
WIDER = "--bbox=-129.5,22,-62.5,51.9"
"""As many cells at 12 km as EPA's grid of the US has."""
QUICK = ("--method", "mean+bme", "--neighbours", 16)
SIZES = {
    "fine": [(1, (US, "--grid", f"{km}km")) for km in (math.sqrt(10), 1)],
    "year": [(hours, (WIDER, "--grid", "12km", *QUICK)) for hours in (876, 8760)],
    "year-auto": [(hours, (WIDER, "--grid", "200km")) for hours in (876, 8760)],
}
"""For each job, the hours and the options at its two sizes."""


def fused(folder, *options):
    """What the command cost, and how many values it made."""
    import netCDF4

    inputs = ["--stations", folder / "hours.csv", "--model", folder / "model.nc"]
    cost = measured("fuse", *inputs, *options, "-o", folder / "map.nc")
    with netCDF4.Dataset(folder / "map.nc") as made:
        return cost, int(made["estimate"].size)


def show(name, cost, values):
    each = f"{cost.seconds / values * 1e6:.2f} µs a value ({cost.cpu / values * 1e6:.2f} of CPU)"
    print(
        f"{name}: {values:,} values, {cost.seconds:,.0f} s, {cost.peak_mb:,.0f} MB, {each}",
        flush=True,
    )


def two_sizes(name, folder):
    for hours, options in SIZES[name]:
        in_a_process(hourly.write, folder, hours)
        show(name, *fused(folder, *options))


def on_a_cluster(folder):
    """Each cluster first makes a small map, so that its workers have loaded their libraries."""
    from distributed import LocalCluster

    in_a_process(hourly.write, folder, 128)
    quiet = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
    for workers in (1, 2):
        with LocalCluster(n_workers=workers, threads_per_worker=1, **quiet) as cluster:
            scheduler = ("--scheduler", cluster.scheduler_address)
            fused(folder, WIDER, "--grid", "30km", "--end", "2024-01-01", *scheduler)
            cost, values = fused(folder, WIDER, "--grid", "12km", *scheduler)
        show(f"cluster of {workers} (memory and CPU are the client's)", cost, values)


def main():
    jobs = [*SIZES, "cluster"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large", description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=jobs, help="year needs 27 GB in TMPDIR")
    for name in parser.parse_args().jobs:
        with tempfile.TemporaryDirectory() as scratch:
            on_a_cluster(Path(scratch)) if name == "cluster" else two_sizes(name, Path(scratch))


if __name__ == "__main__":
    main()
