"""A metric for each instrument of a station table, in its own local standard time."""

from typing import Any, cast

import numpy as np
import polars as pl

from airmeld.arrays import Times
from airmeld.clocks import HOUR, day_offset
from airmeld.errors import InputError
from airmeld.io.layouts.entry import optional
from airmeld.io.measurements import Measurements
from airmeld.ledger import Ledger, counted
from airmeld.metrics.catalogue import Request
from airmeld.metrics.flagging import period_flags
from airmeld.metrics.reducing import regular
from airmeld.metrics.series import Unit
from airmeld.periods import Period, Window
from airmeld.study.results import labelled


def station_metric(
    measured: Measurements, request: Request, window: Window, ledger: Ledger
) -> pl.DataFrame:
    frame = measured.frame
    ledger.leave_out("no value", frame["value"].null_count())
    timeless = "time" not in frame
    if timeless:  # Each row is a day of its own.
        days = pl.int_range(pl.len()).over("site").cast(pl.Date)
        frame = frame.with_columns(time=days.cast(pl.Datetime("ms")))
    finest: Unit = "D" if timeless else "h"
    if measured.dated:
        period = measured.period or Period.of(frame["time"].to_numpy())
        if measured.period and period.is_dated and period.length > 1:
            raise InputError(f"each value spans {period}, which no metric is taken of.")
        finest = "D" if period.unit == "s" else period.unit
    unit = request.unit_for(finest)
    keys = [name for name in ("site", "poc") if name in frame]
    facts = [name for name in (*keys, "lat", "lon", "x_km", "y_km", "instrument") if name in frame]
    described = pl.col({*facts, "utc_offset"}.intersection(frame.columns) - set(keys))
    frame = frame.with_columns(flag=optional(frame, "flag"))
    records = frame.group_by(keys).agg(described.drop_nulls().first(), "time", "value", "flag")
    records = records.sort(keys, nulls_last=True)

    results, carried, periods_so_far = [], [], 0
    for row, record in enumerate(records.drop("time", "value", "flag").iter_rows(named=True)):
        times, values = (records[name][row].to_numpy() for name in ("time", "value"))
        order = np.argsort(times, kind="stable")
        offset = _hour_offset(record, times[order], unit) if finest == "h" else 0
        local = regular(times[order], values[order, None], finest, offset, request.completeness)
        series = request.compute(local)
        labels = series.labels.astype("M8[ms]") - np.timedelta64(offset if unit == "h" else 0, "s")
        present = ~np.isnan(series.values)
        share = present if series.completeness is None else series.completeness
        partial = np.zeros_like(present) if series.partial is None else series.partial
        results.append((labels, series.values[:, 0], share[:, 0].astype(float), partial[:, 0]))
        if (flags := records["flag"][row]).count():
            local_times = times + np.timedelta64(offset, "s")
            own = np.searchsorted(series.labels.astype("M8[ms]"), local_times, side="right") - 1
            rows = {"period": periods_so_far + own, "flag": flags, "kept": ~np.isnan(values)}
            carried.append(pl.DataFrame(rows).filter(own >= 0).drop_nulls())
        periods_so_far += len(labels)

    labels, value, share, partial = (np.concatenate(parts) for parts in zip(*results, strict=True))
    which = np.repeat(np.arange(records.height), [len(result[0]) for result in results])
    table = records.select(facts)[which].with_columns(
        time=labelled(pl.Series(labels), unit != "h"),
        value=pl.Series(value, nan_to_null=True),
        method=pl.lit(request.name),
        flag=period_flags(value=value, share=share, partial=partial, carried=carried),
        completeness=pl.Series(share),
        **{name: pl.lit(said) for name, said in request.quantity.stated.items()},
    )
    if unit in "MY":  # One date alone would be read back as a day.
        table = table.with_columns(period=pl.lit(str(Period(cast(Any, unit)))))
    wanted = window.holds(labels)
    if not wanted.any():
        raise InputError(
            f"the periods run from {str(labels.min())[:16]} to {str(labels.max())[:16]}, which "
            "--start and --end leave out."
        )
    if outside := int(np.sum(~wanted)):
        ledger.note(f"Not written: {counted(outside, 'period')} outside --start and --end")
    table = table.filter(wanted).select("site", "time", pl.exclude("site", "time"))
    return table.drop("time") if timeless else table


def _hour_offset(record: dict[str, Any], times: Times, unit: Unit) -> int:
    """The seconds by which a station's times move before they are put into periods."""
    if unit != "h":
        hours, lat, lon = (record.get(name) for name in ("utc_offset", "lat", "lon"))
        return day_offset(hours, lat, lon, record["site"], int(str(times[0])[:4]))
    # Hours that start on the half hour in UTC keep doing so.
    past_hour = np.unique(times.astype("M8[s]").astype(np.int64) % HOUR)
    return -int(past_hour[0]) if len(past_hour) == 1 and past_hour[0] % 900 == 0 else 0
