"""`--sensors`: raw or corrected sensor data, screened and brought to the monitors' periods."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from airmeld.clocks import DAY
from airmeld.errors import InputError
from airmeld.fusion.sensor_screening import Verdict, screen_sensors
from airmeld.grids import Surface
from airmeld.io.inputs import open_inputs
from airmeld.io.layouts.entry import Holds
from airmeld.io.measurements import read_measurements
from airmeld.io.options import TableKeywords, TableOptions
from airmeld.io.timing import standard_offsets
from airmeld.ledger import Ledger, counted
from airmeld.periods import Period, Steps
from airmeld.study.correcting import correct
from airmeld.study.measuring import metric
from airmeld.study.stations import with_positions
from airmeld.units import MICROGRAMS, Quantity

_REASONS = {
    Verdict.USED: "used",
    Verdict.INDOOR: "indoor",
    Verdict.TOO_HIGH: "reads too high",
    Verdict.ERRATIC: "erratic",
    Verdict.NOISE: "no signal in common",
}
_DECLARED = "declared indoor"
_COMPLETENESS = 0.75


@dataclass(frozen=True)
class SensorRows:
    frame: pl.DataFrame
    """As read, in hours or days."""
    quantity: Quantity
    monitors: "Monitors"
    in_utc_days: bool
    stated_period: Period | None

    def screened(
        self, ledger: Ledger, before: np.datetime64 | None = None
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """What is to be fused, and each sensor's verdict. Only what starts `before` has a say."""
        frame, period = self.frame, self.monitors.period
        if before is not None:
            frame = frame.filter(frame["time"].to_numpy() < before)
        frame, verdicts = _screened(frame, self.monitors.surface, ledger)
        if self.in_utc_days and frame.height:
            frame = _as_local_days(frame, ledger)
        if period and period.is_dated and period != Period("D") and frame.height:
            frame = _over_longer_steps(
                frame, period, self.stated_period, self.monitors.first, ledger
            )
        return frame.drop("flag"), verdicts


@dataclass(frozen=True)
class Monitors:
    """What the sensors must be matched to."""

    quantity: Quantity
    period: Period | None
    surface: Surface
    first: np.datetime64 | None
    """Their first time that is wanted, at which a step begins."""


def read_sensors(
    items: list[Any],
    monitors: Monitors,
    sites: Any,
    table: TableKeywords,
    extras: list[str],
    ledger: Ledger,
) -> SensorRows:
    options = TableOptions.parse(**table)
    inputs = open_inputs(items, None, options, sites, own := Ledger())
    if inputs.tables[0].holds is Holds.SENSORS:
        corrected = _corrected(items, monitors.period, sites, table, ledger)
        options = TableOptions(units=MICROGRAMS, pollutant="pm25")
        inputs = open_inputs([corrected], Holds.OBSERVATIONS, options, None, ledger)
    else:
        ledger.absorb(own)
    inputs = replace(inputs, tables=[each.keeping(extras) for each in inputs.tables])
    measured = read_measurements(inputs, options, ledger)
    for name, ours in measured.quantity.stated.items():
        if (theirs := monitors.quantity.stated.get(name, ours)) != ours:
            raise InputError(f"The sensors hold {ours}, and the stations {theirs}. Give like data.")
    frame = with_positions(inputs, measured.frame, monitors.surface, ledger)
    frame = frame.drop("sd", "lower", "upper", "density", strict=False).drop_nulls("value")
    frame = frame.with_columns(flag=pl.coalesce("^flag$", pl.lit("")))
    if monitors.period is None and "time" in frame and frame["time"].n_unique() == 1:
        frame = frame.drop("time", "dated")
    if ("time" in frame) != (monitors.period is not None):
        raise InputError(
            "Of the stations and the sensors, only one has times. Give --set time=DATE."
        )

    in_utc_days = monitors.period is not None and _are_utc_days(frame, monitors.period)
    if monitors.period and not in_utc_days:
        frame = _in_hours_or_days(frame, monitors.period, ledger)
    return SensorRows(frame, measured.quantity, monitors, in_utc_days, measured.period)


def _corrected(
    items: list[Any], period: Period | None, sites: Any, table: TableKeywords, ledger: Ledger
) -> Any:
    shared: dict[str, Any] = {k: v for k, v in table.items() if k not in ("units", "metric")}
    by = "day" if period is None or period.is_dated else "hour"
    corrected = correct(items, period=by, sites=sites, **shared)
    ledger.checksums |= {e["name"]: e["sha256"] for e in corrected.attrs["provenance"]["inputs"]}
    account = corrected.attrs["summary"].replace("\n", "\n  ").removesuffix(".")
    ledger.note(
        f"The sensors were corrected first, and their {by}s count as rows read.\n  {account}"
    )
    return corrected.drop(columns=["raw", "rh"])


def _are_utc_days(frame: pl.DataFrame, period: Period) -> bool:
    time = frame["time"]
    if frame["dated"].all():
        if not period.is_dated:
            raise InputError(
                "The stations hold hours, and the sensors days. Make days of the stations, with "
                "airmeld metric mean."
            )
        return bool(frame["flag"].str.contains("utc-day").any())
    return period.is_dated and bool((time.dt.truncate("1d") == time).all())


def _in_hours_or_days(frame: pl.DataFrame, period: Period, ledger: Ledger) -> pl.DataFrame:
    if frame["dated"].all() or not (period.is_dated or (frame["time"].dt.minute() % 15).sum()):
        return frame
    by = "day" if period.is_dated else "hour"
    known = frame.select(
        pl.col("^(site|lat|lon|utc_offset|value)$"), pl.col("time").dt.replace_time_zone("UTC")
    )
    means = pl.from_pandas(metric("mean", known, period=by)[["site", "time", "value"]]).drop_nulls()
    ledger.note(
        f"{counted(frame.height, 'sensor row')} made {counted(means.height, f'complete {by}')}"
    )
    lasting = frame.drop("time", "value", "model", strict=False).unique("site", keep="first")
    return means.with_columns(pl.col("time").cast(frame["time"].dtype)).join(lasting, on="site")


def _screened(
    frame: pl.DataFrame, surface: Surface, ledger: Ledger
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The readings that stand, and each sensor's verdict."""
    step = pl.col("time").rank("dense") if "time" in frame else pl.lit(0)
    frame = frame.with_columns(
        step=step, declared=pl.col("flag").str.contains(r"\bindoor").any().over("site")
    )
    judged = frame.filter(~pl.col("declared")).sort("step", "site", "value")
    sensor = judged["site"].rank("dense").to_numpy().astype(np.int64) - 1
    if judged.height:
        xyz = surface.cartesian(*judged.select(surface.value).to_numpy().T)
        found = screen_sensors(xyz, judged["step"].to_numpy(), sensor, judged["value"].to_numpy())
        reasons = pl.Series(list(_REASONS.values())).gather(found.verdict[sensor])
        judged = judged.with_columns(verdict=reasons, ratio=found.ratio[sensor], kept=found.kept)
    declared = frame.filter("declared").with_columns(
        verdict=pl.lit(_DECLARED), ratio=np.nan, kept=False
    )
    rows = pl.concat([judged, declared], how="diagonal_relaxed")

    for (verdict,), lost in rows.filter(~pl.col("kept")).group_by("verdict", maintain_order=True):
        sites = lost["site"].unique().sort()
        reason = "stray readings" if verdict == _REASONS[Verdict.USED] else verdict
        ledger.leave_out(f"{counted(len(sites), 'sensor')}, {reason}", lost.height, sites)
    verdicts = rows.group_by("site").agg(
        pl.col(*surface.value, "verdict").first(),
        pl.col("ratio").first().fill_nan(None),
        readings=pl.len(),
        used=pl.col("kept").sum(),
    )
    kept = rows.filter("kept").drop("step", "declared", "verdict", "ratio", "kept")
    return kept, verdicts.sort("site")


def _as_local_days(frame: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
    """A local day overlaps two UTC days, and takes each in proportion."""
    if "lat" not in frame:
        raise InputError(
            "The sensors' days are in UTC, and with no lat and lon their local days are unknown."
        )
    offset = standard_offsets(frame.drop("utc_offset", strict=False))
    frame = frame.with_columns(
        share=offset.abs() / DAY,
        other=frame["time"] - pl.duration(days=pl.lit(offset.sign()), time_unit="ms"),
    )
    others = frame.group_by("site", other="time").agg(other_value=pl.col("value").mean())
    frame = frame.join(others, on=["site", "other"], how="left")
    # Where no sensor has the other day, what that leaves wrong is an error that they all share.
    at_an_end = ~pl.col("other").is_in(frame["time"].unique().implode())
    other_value = pl.col("other_value").fill_null(pl.when(at_an_end).then("value"))
    local = frame.with_columns(
        pl.col("value") + pl.col("share") * (other_value - pl.col("value"))
    ).drop_nulls("value")
    ledger.note("The sensors' days are in UTC. Each local day takes the two that it overlaps")
    ledger.leave_out(
        "a sensor's UTC day without the one that completes the local day",
        frame.height - local.height,
    )
    return local.drop("share", "other", "other_value")


def _over_longer_steps(
    frame: pl.DataFrame,
    period: Period,
    own: Period | None,
    anchor: np.datetime64 | None,
    ledger: Ledger,
) -> pl.DataFrame:
    times = frame["time"].to_numpy()
    if (own or Period.of(times)) != Period("D"):
        return frame
    steps = Steps.covering(times, period)
    if anchor is not None:
        early = (steps.first - anchor.astype(f"M8[{period.unit}]").astype(int)) % period.length
        steps = replace(steps, first=steps.first - int(early), count=steps.count + 1)
    step = steps.locate(times)
    days = np.diff(steps.edges)[step] / np.timedelta64(1, "D")
    frame = frame.with_columns(time=steps.starts.astype("M8[ms]")[step], days=days)
    complete = frame.filter(pl.len().over("site", "time") >= _COMPLETENESS * pl.col("days"))
    ledger.leave_out(
        f"a sensor's days that cover too little of {period}", frame.height - complete.height
    )
    means = complete.with_columns(pl.col("value").mean().over("site", "time"))
    return means.unique(["site", "time"]).drop("days")
