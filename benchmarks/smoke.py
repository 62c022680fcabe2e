"""One synthetic hour of smoke over the US, from sensors and monitors, by the default method."""

import numpy as np
import pandas as pd

from benchmarks import kriging
from benchmarks.harness import Job, another_job, measured

BOX, DEGREES = "-125,25,-65,50", 0.03125  # 1,536,000 cells


def prepare(folder):
    kriging.prepare(folder, 5_000)
    write_networks(folder, 20_000)


def write_networks(folder, sensors):
    random = np.random.default_rng(0)
    towns = random.uniform([27, -123], [48, -72], (300, 2))
    waves = random.normal(size=(2, 200)) * random.lognormal(-1, 1, 200)
    phases = random.uniform(0, 7, 200)
    for name, count, noise in (("monitors", 3 * sensors // 40, 0.05), ("sensors", sensors, 0.18)):
        places = random.normal(towns[random.zipf(1.3, count) % len(towns)], 0.5)
        logs = 3 + np.sin(places @ waves + phases).sum(axis=1) / 12 + random.normal(0, noise, count)
        if name == "sensors":
            logs += 0.26 - (random.random(count) < 0.2) * random.uniform(0.5, 1.6, count)
        table = pd.DataFrame(places, columns=["lat", "lon"]).assign(value=np.exp(logs))
        table.rename_axis("site").to_csv(folder / f"{name}.csv")


def with_api(folder):
    import airmeld

    inputs = {"stations": folder / "monitors.csv", "sensors": folder / "sensors.csv"}
    return lambda: airmeld.fuse(**inputs, bbox=BOX, grid=DEGREES)["estimate"].to_numpy()


def with_command(folder):
    def work():
        inputs = ["--stations", folder / "monitors.csv", "--sensors", folder / "sensors.csv"]
        measured("fuse", *inputs, f"--bbox={BOX}", "--grid", DEGREES, "-o", folder / "map.nc")
        return np.zeros(1)

    return work


JOBS = [
    Job(
        "smoke",
        "20,000 sensors and 1,500 monitors onto 1.5 million cells, in standard jobs of gstat",
        prepare,
        {
            "gstat, one standard job": kriging.with_gstat,
            "airmeld.fuse": with_api,
            "airmeld fuse": with_command,
        },
        another_job,
    )
]
