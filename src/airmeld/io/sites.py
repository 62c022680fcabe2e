"""Site names and positions, and the lists that supply positions to files without them."""

import re
from collections.abc import Iterable
from functools import cached_property

import polars as pl

from airmeld.io.cells import is_constant

_MAC = re.compile(r"[0-9a-f]{1,2}(?:[:-][0-9a-f]{1,2}){5}", re.IGNORECASE)
_SUPPLIED = {"lat": pl.Float64, "lon": pl.Float64, "utc_offset": pl.Float64, "place": pl.String}
# Spreadsheets drop leading zeros, and AirNow may put the country code 840 before an AQS id.
_KEY = (
    pl.col("site")
    .str.to_lowercase()
    .str.replace(r"^840(\d{9})$", "${1}")
    .str.strip_chars_start("0")
)


class SiteList:
    def __init__(self, frames: Iterable[pl.DataFrame]) -> None:
        blank = pl.DataFrame(schema={"site": pl.String, **_SUPPLIED})
        self._rows = blank
        if listed := list(frames):
            rows = pl.concat([blank, *listed], how="diagonal_relaxed").select(blank.columns)
            rows = rows.drop_nulls(["site", "lat", "lon"]).with_columns(key=_KEY)
            self._rows = rows.unique("key", keep="first")

    def __len__(self) -> int:
        return self._rows.height

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(self._rows["site"])

    def supply(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Fill in what the frame does not state."""
        listed = (
            frame.select("site")
            .unique()
            .with_columns(key=_KEY)
            .join(self._rows.drop("site"), on="key")
        )
        found = frame.select("site").join(listed, on="site", how="left", maintain_order="left")
        return frame.with_columns(
            frame[name].fill_null(found[name]) if name in frame else found[name]
            for name in _SUPPLIED
        )


def tidy_sites(
    frame: pl.DataFrame, fallback: str, sites: SiteList | None, keep_origin: bool
) -> pl.DataFrame:
    """Give every row a site, and make impossible positions missing.

    With no site column, the position names the site, or else `fallback` does. Files put a site of
    unknown position at 0, 0, so that is missing too, unless `keep_origin`.
    """
    if "lat" in frame and "lon" in frame:
        lat, lon = pl.col("lat"), pl.col("lon")
        on_earth = (lat.abs() <= 90) & (lon.abs() <= 360)
        real = on_earth & ((lat != 0) | (lon != 0) | keep_origin)
        frame = frame.with_columns(pl.when(real).then(lat), pl.when(real).then(lon))
    position = [name for name in ("lat", "lon", "x_km", "y_km") if name in frame]
    if "site" not in frame:
        by_position = pl.concat_str(position[:2], separator=" ") if position else pl.lit(None)
        frame = frame.with_columns(site=by_position.fill_null(fallback))
    if frame["site"].has_nulls():
        frame = frame.with_columns(pl.col("site").fill_null(fallback))
    names = frame["site"].head(1) if is_constant(frame["site"]) else frame["site"].unique()
    if respelled := {name: tidy for name in names if (tidy := _tidy_name(name)) != name}:
        frame = frame.with_columns(pl.col("site").replace(respelled))
    return sites.supply(frame) if sites else frame


def _tidy_name(name: str) -> str:
    """A sensor writes its MAC address with or without leading zeros."""
    if _MAC.fullmatch(name):
        return ":".join(part.zfill(2) for part in re.split("[:-]", name.lower()))
    return name[1:] if re.match(r"'[=+\-@]", name) else name  # Our guard against formulas.
