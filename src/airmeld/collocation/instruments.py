"""A reference instrument's record, as local standard hours and days."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from airmeld.arrays import Floats, Times
from airmeld.clocks import DAY
from airmeld.metrics.averaging import usual_interval
from airmeld.metrics.reducing import regular
from airmeld.metrics.series import Series

FRM, FEM = "FRM", "FEM"
_DAY_COMPLETENESS = 0.75
"""18 of 24 hours, as in Barkjohn et al. 2021, 2.2.2."""
# In this order, since a TEOM's description also says "gravimetric".
_KINDS = {
    FEM: r"\bfem\b|beta|\bbam|t640|teom|fdms|grimm|sharp|broadband",
    FRM: r"\bfrm\b|gravimetric|sequential|partisol|\br ?& ?p\b|\bbgi\b|\braas",
}


def kind_of(description: str | None) -> str | None:
    """FRM (a filter sampler) or FEM (a continuous monitor), if the description tells."""
    text = (description or "").lower()
    return next((kind for kind, pattern in _KINDS.items() if re.search(pattern, text)), None)


@dataclass(frozen=True)
class Instrument:
    site: str
    name: str
    """The site, and what tells this instrument from others there."""
    description: str | None
    lat: float | None
    lon: float | None
    utc_offset: float | None
    times: Times
    """In order. In UTC, or local standard dates if `dated`."""
    values: Floats
    dated: bool
    zoned: bool = True
    """If not, the zone is yet to be found, and `times` are the stamps as written."""

    @property
    def kind(self) -> str | None:
        return kind_of(self.description)

    @property
    def is_daily(self) -> bool:
        seconds = self.times.astype("M8[s]").astype(np.int64)
        return self.dated or (usual_interval(seconds) or 0) >= DAY

    def hours(self, offset: int) -> Series:
        """`offset` is the seconds from UTC to local standard time."""
        return regular(self.times, self.values[:, None], "h", offset if self.zoned else 0)

    def days(self, offset: int) -> Series:
        if not self.is_daily:
            return self.hours(offset).mean("D", _DAY_COMPLETENESS)
        to_midday = 0 if self.dated else offset + DAY // 2
        return regular(self.times + np.timedelta64(to_midday, "s"), self.values[:, None], "D")


def instruments_in(measurements: pl.DataFrame, zoned: bool = True) -> Iterator[Instrument]:
    """One for each site, POC (EPA's number for an instrument at a site) and kind."""
    blank = pl.DataFrame(
        schema={"poc": pl.String, "instrument": pl.String}
        | dict.fromkeys(["lat", "lon", "utc_offset"], pl.Float64)
    )
    rows = pl.concat([measurements, blank], how="diagonal_relaxed").sort("site", "poc", "time")
    # Without a POC, only its description tells one instrument from another.
    label = pl.coalesce("POC " + pl.col("poc"), "instrument")
    for (site, own_label), own in rows.with_columns(label=label).group_by(
        "site", "label", maintain_order=True
    ):
        facts = own.select(pl.col("instrument", "lat", "lon", "utc_offset").drop_nulls().first())
        description, lat, lon, utc_offset = facts.row(0)
        yield Instrument(
            site=site,
            name=f"{site} {own_label}" if own_label else site,
            description=description,
            lat=lat,
            lon=lon,
            utc_offset=utc_offset if zoned else None,
            times=own["time"].to_numpy(),
            values=own["value"].to_numpy(),
            dated=own["dated"][0],
            zoned=zoned,
        )
