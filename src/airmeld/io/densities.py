"""The columns of soft data: `lower`, `upper`, and a `density` such as `10:0 12:0.4 15:0`."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from airmeld.arrays import Floats, Ints
from airmeld.errors import InputError
from airmeld.soft_data import SoftData

MAX_KNOTS = 100
_TIMES = " × "


@dataclass(frozen=True)
class Readings:
    """A soft row's value and variance are a first guess, for fitting trends and covariances."""

    value: Floats
    variance: Floats
    soft: Ints
    """The row of `soft_data`, or -1."""
    soft_data: SoftData | None = None


def scaled_density(density: pl.Expr, factor: pl.Expr) -> pl.Expr:
    """In other units: the levels are to be multiplied by the factor."""
    return pl.concat_str(density, factor.cast(pl.String), separator=_TIMES)


def readings_in(frame: pl.DataFrame) -> Readings:
    """Bounds with a value and an `sd` are a truncated normal. Otherwise they are an interval."""

    def column(name: str, otherwise: float) -> Floats:
        if name not in frame:
            return np.broadcast_to(otherwise, frame.height)
        return frame[name].fill_null(otherwise).to_numpy()

    value, sd = column("value", np.nan), column("sd", 0.0)
    if not any(name in frame for name in ("lower", "upper", "density")):
        return Readings(value, sd**2 if "sd" in frame else sd, np.broadcast_to(-1, len(value)))
    lower, upper = column("lower", -np.inf), column("upper", np.inf)
    if (lower > upper).any():
        row = int(np.argmax(lower > upper))
        raise InputError(
            f"At site {frame['site'][row]}, lower ({lower[row]:g}) is above upper "
            f"({upper[row]:g}). Swap them."
        )
    value, sd = np.where(lower == upper, lower, value), np.where(lower == upper, 0, sd)
    written = frame["density"] if "density" in frame else pl.Series([None] * frame.height)
    is_bounded = np.isfinite([lower, upper]).any(axis=0) & (lower < upper)
    rows = np.flatnonzero(is_bounded | written.is_not_null().to_numpy())
    soft, variance = np.full(frame.height, -1), sd**2
    if not len(rows):
        return Readings(value, variance, soft)

    tables = {place: _table(text) for place, text in enumerate(written.gather(rows)) if text}
    edges, heights = np.ones((2, len(rows), max(map(len, tables.values()), default=2)))
    edges[:, 0], edges[:, 1:] = lower[rows], upper[rows, None]
    is_normal = (sd[rows] > 0) & ~np.isnan(value[rows])
    for place, table in tables.items():
        edges[place], heights[place] = np.pad(
            table, [(0, edges.shape[1] - len(table)), (0, 0)], "edge"
        ).T
        is_normal[place] = False
    precision = is_normal / np.where(is_normal, variance[rows], 1)
    data = SoftData(edges, heights, np.where(is_normal, value[rows], 0), precision)

    # A guess rests on its own row alone, so that no withheld value can reach another through it.
    ends = np.where(np.isfinite(edges), edges, np.nan)
    middle, width = np.nanmean(ends, axis=1), np.nanmax(ends, axis=1) - np.nanmin(ends, axis=1)
    prior = middle, np.where(width > 0, 10 * width, np.maximum(np.abs(middle) / 3, 1)) ** 2
    value[rows], variance[rows], soft[rows] = *data.moments(*prior), np.arange(len(rows))
    return Readings(value, variance, soft, data)


def _table(text: str) -> Floats:
    """(knots, 2): levels that rise, and the density at each."""
    pairs, _, factor = text.partition(_TIMES)
    try:
        knots = np.array([pair.split(":") for pair in re.split(r"[\s;]+", pairs.strip())], float)
        levels, heights = knots.T
        if (
            2 <= len(knots) <= MAX_KNOTS
            and np.isfinite(knots).all()
            and (np.diff(levels) > 0).all()
            and heights.min() >= 0 < heights.max()
        ):
            return knots * [float(factor or 1), 1]
    except ValueError:
        pass
    raise InputError(
        f"Cannot read the density {pairs[:60]!r}. Write 2 to {MAX_KNOTS} rising levels, each with "
        "its density, as in '10:0 12:0.4 15:0'."
    )
