"""The flags of a metric's periods: its own, and those that its input rows carried."""

import numpy as np
import polars as pl

from airmeld.arrays import Floats, Mask

NO_DATA, INCOMPLETE, PARTIAL = "no-data", "incomplete", "partial"


def period_flags(
    *, value: Floats, share: Floats, partial: Mask, carried: list[pl.DataFrame]
) -> pl.Series:
    """A kept period has the notes of all its values. One with no value at all has their commonest
    reason.

    `carried` have a row for each flagged input: its `period`, its `flag`, and whether it is `kept`.
    """
    rejected = np.isnan(value)
    choice = np.select([rejected & (share == 0), rejected, partial], [0, 1, 2], 3)
    own = pl.Series([NO_DATA, INCOMPLETE, PARTIAL, None]).gather(choice)
    if not carried:
        return own
    words = pl.concat(carried).with_columns(pl.col("flag").str.split(";")).explode("flag")
    flag, kept = pl.col("flag"), pl.col("kept")
    inherited = words.group_by("period").agg(
        notes=flag.filter(kept).unique(maintain_order=True),
        reason=flag.filter(~kept).mode().min(),
    )
    which = inherited["period"]
    periods = inherited.with_columns(own=own.gather(which), rejected=rejected[which.to_numpy()])
    notes = pl.concat_list("own", "notes").list.drop_nulls()
    joined = notes.list.unique(maintain_order=True).list.join(";").replace("", None)
    reason = pl.when(pl.col("own") == NO_DATA).then(pl.coalesce("reason", "own")).otherwise("own")
    flags = periods.select(pl.when("rejected").then(reason).otherwise(joined)).to_series()
    return own.scatter(which, flags)
