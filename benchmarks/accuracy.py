"""Prints the accuracy tables of docs/. Usage: python -m benchmarks.accuracy DATA [TABLE...]"""

import sys
from pathlib import Path

import pandas as pd

import airmeld

BOXES = "box:0.5,2,5,10,20,50"
AMONG_SENSORS = ["060750005", "410510080", "410670004", "410670005"]


def toar(folder, *models):
    return {
        "stations": folder / "global_toar/toar_summer_stations.csv",
        "model": [f"{folder}/global_toar/{model}" for model in ("ukesm1*.nc:o3_summer", *models)],
        "column": ["time=period_start", "value=summer_mda8_ppb"],
        "units": "ppb",
        "start": 2010,
    }


def cases(folder):
    boxes = {"scheme": ["station", "box:5,20"]}
    conus = folder / "conus_cmaq_108km"
    inputs = {
        "TOAR 2010-2014": toar(folder) | boxes,
        "TOAR with altitude and area type": toar(folder)
        | boxes
        | {"covariate": ["alt_m", "area_type"]},
        "TOAR with `--no-coast`": toar(folder) | boxes | {"coast": False},
        "Southeast US daily ozone": {
            "stations": folder / "southeast_us_ozone_daily",
            "column": ["value=obs_mda8_ppb", "model=cmaq_mda8_ppb"],
        },
        "Atlanta daily PM2.5": {
            "stations": folder / "atlanta_pm25_daily/cmaq_aqs_matched.csv.gz",
            "column": ["site=space_id", "x_km=x", "y_km=y", "value=pm25", "model=ctm"],
        },
        "US ozone, 2016-07-15": {"stations": conus / "daily_44201*", "model": conus / "O3_*"},
        "US PM2.5, 2016-01-15": {"stations": conus / "daily_88101*", "model": conus / "dailyavg*"},
    }
    others = ["mean", "evna", "avna", "mean+bme", "becker2023"]
    show(
        ["Case", "Withheld", *(f"`{name}`" for name in [*others, "auto"]), "Its 90% coverage"],
        head=True,
    )
    for name, options in inputs.items():
        differs_only_for_auto = "covariate" in options or "coast" in options
        methods = ["auto"] if differs_only_for_auto else [*others, "auto"]
        scores = airmeld.validate(method=methods, **options).scores
        for scheme, rows in scores.set_index("method").groupby("scheme", sort=False):
            errors = [
                f"{rows['rmse'][m]:.2f}" if m in rows.index else "" for m in [*others, "auto"]
            ]
            show([name, scheme, *errors, f"{rows['coverage90']['auto']:.1%}"])


def protocols(folder):
    options = toar(folder, "raqms*.nc:o3vmr", "o3_AERmon*.nc") | {"scheme": ["observation", BOXES]}
    honest = airmeld.validate(method=["paper", "auto"], **options).scores
    leaky = airmeld.validate(method="paper", leaky_paper_protocol=True, **options).scores
    theirs = leaky.set_index(["method", "scheme"])["r2"].map(" ({:.2f})".format)
    show(["Method", *honest["scheme"].unique()], head=True)
    for method, rows in honest.groupby("method", sort=False):
        cells = [f"{row.r2:.2f}{theirs.get((method, row.scheme), '')}" for row in rows.itertuples()]
        show([f"`{method}`", *cells])


def sensors(folder):
    show(
        ["Network", "Sensors beside the monitor", "n", "Without sensors", "With", "90% coverage"],
        head=True,
    )
    periods = {
        "san-francisco": ("2020-07-15", "2020-09-30"),
        "portland": ("2020-09-01", "2020-11-30"),
    }
    for city, (start, end) in periods.items():
        files = folder.parent / f"sensors/{city}-2020-network"
        for km in (0, 2):
            options = {"start": start, "end": end, "method": "auto", "withhold_sensors": km}
            rows = airmeld.validate(files, sensors=files, **options).predictions
            for label, part in (
                ("all monitors", rows),
                ("those among sensors", rows[rows["site"].isin(AMONG_SENSORS)]),
            ):
                errors = ((part["estimate"] - part["value"]) ** 2).groupby(
                    part["method"]
                ).mean() ** 0.5
                joined = part[part["method"] == "auto"]
                inside = joined["value"].between(joined["low"], joined["high"]).mean()
                cells = [
                    f"{errors['auto without sensors']:.2f}",
                    f"{errors['auto']:.2f}",
                    f"{inside:.0%}",
                ]
                show(
                    [
                        f"{city}, {label}",
                        f"withheld to {km} km" if km else "kept",
                        str(len(joined)),
                        *cells,
                    ]
                )


def smoke(folder):
    """Portland's map at SE Lafayette, beside an hourly monitor there that it was not given."""
    files = folder.parent / "sensors/portland-2020-network"
    export = folder.parent / "monitors/state-agency-exports/oregon_deq_se_lafayette_2020.csv"
    hours = pd.read_csv(export, skiprows=4, header=None, usecols=[0, 1])
    day = pd.to_datetime(hours[0], format="%H:%M %m/%d/%Y", errors="coerce").dt.floor("D")
    hourly = pd.to_numeric(hours[1], errors="coerce").groupby(day).mean()
    worst = pd.date_range("2020-09-10", "2020-09-14")
    show(["", *worst.strftime("%d September"), "RMSE, all days"], head=True)
    show(["Hourly monitor", *(f"{value:.0f}" for value in hourly[worst]), ""])
    for start, end in (("2020-09-01", "2020-11-30"), ("2020-09-10", "2020-09-14")):
        days = pd.date_range(start, end)
        at = pd.DataFrame({"lat": 45.496641, "lon": -122.602877, "time": days})
        fused = airmeld.fuse(files, sensors=files, start=start, end=end, at=at).set_index(days)
        cells = [f"{row.estimate:.0f} ± {row.sd:.0f}" for row in fused.loc[worst].itertuples()]
        error = ((fused["estimate"] - hourly) ** 2).mean() ** 0.5
        show([f"Map of {len(days)} days", *cells, f"{error:.0f}"])


def show(cells, head=False):
    print(f"| {' | '.join(cells)} |" + f"\n{'|---' * len(cells)}|" * head, flush=True)


if __name__ == "__main__":
    tables = {table.__name__: table for table in (cases, protocols, sensors, smoke)}
    for name in sys.argv[2:] or tables:
        tables[name](Path(sys.argv[1]) / "fusion")
        print()
