"""Thresholds by number or by name. A name holds only for the metric that it was set for."""

import math
from dataclasses import dataclass

import numpy as np

from airmeld.arrays import Floats
from airmeld.errors import InputError, unknown
from airmeld.metrics.aqi import OZONE_8_HOUR, PM25_2024, ozone_aqi, pm25_aqi
from airmeld.metrics.categories import CATEGORIES, category
from airmeld.periods import Period
from airmeld.units import MICROGRAMS, PPB, Quantity, pretty_units

_ANNUAL, _DAILY, _NOWCAST = "annual mean PM2.5", "daily mean PM2.5", "the PM2.5 NowCast"
_PEAK_SEASON, _EIGHT_HOUR = "peak-season ozone (OSDMA8)", "daily 8-hour ozone (MDA8)"
_OZONE_MICROGRAMS_PER_PPB = 2.0
"""As Becker et al. (2023) convert WHO's values."""

_WHO = {
    _ANNUAL: ("annual", 5, 35, 25, 15, 10),
    _DAILY: ("daily", 15, 75, 50, 37.5, 25),
    _PEAK_SEASON: ("peak-season", 60, 100, 70),
    _EIGHT_HOUR: ("8h", 100, 160, 120),
}
"""A word for the metric, then the 2021 guideline and interim targets 1 onward, in µg/m³."""
_US = {_ANNUAL: 9.0, _DAILY: 35.0, _EIGHT_HOUR: 70.0}
_AQI = {_DAILY: PM25_2024, _NOWCAST: PM25_2024, _EIGHT_HOUR: OZONE_8_HOUR}
_AQI_WORDS = ("moderate", "sensitive", "unhealthy", "very-unhealthy", "hazardous")


@dataclass(frozen=True)
class Threshold:
    name: str
    """As it appears in the name of a column or variable."""
    value: float
    units: str | None = None
    source: str = ""

    def __str__(self) -> str:
        level = f"{self.value:g} {pretty_units(self.units) or ''}".strip()
        return f"{level} ({self.source})" if self.source else level


def _catalogue() -> dict[str, dict[str, tuple[float, str]]]:
    """For each name and each metric that it is set for, the value and its source."""
    named: dict[str, dict[str, tuple[float, str]]] = {}

    def add(name: str, metric: str, value: float, source: str) -> None:
        named.setdefault(name, {})[metric] = (value, source)

    for metric, (word, *levels) in _WHO.items():
        divisor = _OZONE_MICROGRAMS_PER_PPB if metric in (_PEAK_SEASON, _EIGHT_HOUR) else 1
        for number, level in enumerate(np.divide(levels, divisor).tolist()):
            target = f"-it{number}" if number else ""
            source = f"WHO interim target {number}" if number else "WHO guideline"
            add(f"who{target}", metric, level, source)
            add(f"who-{word}{target}", metric, level, source)
        if metric in _US:
            add("us", metric, _US[metric], "US standard")
            add(f"us-{word}", metric, _US[metric], "US standard")
    for metric, table in _AQI.items():
        for word, title, row in zip(_AQI_WORDS, CATEGORIES[1:], table[1:], strict=False):
            add(f"aqi-{word}", metric, row[0], f"AQI {title.lower()}")
    return named


_NAMED = _catalogue()


def check_threshold(given: object) -> str | float:
    """The number or the name. This much can be checked before there is a map."""
    name = str(given).strip().lower().replace("_", "-")
    if name in _NAMED:
        return name
    try:
        value = float(name)
    except ValueError:
        raise unknown("threshold", given, ["a number", *_NAMED]) from None
    if not 0 <= value < math.inf:
        raise InputError(f"A threshold must be 0 or more, not {given}.")
    return value


def threshold_for(given: object, quantity: Quantity, period: Period | None) -> Threshold:
    """A number is in the map's units."""
    name = check_threshold(given)
    if not isinstance(name, str):
        return Threshold(np.format_float_positional(name, trim="-"), name, quantity.units)
    metric = _standard_metric(quantity, period)
    if metric not in _NAMED[name]:
        held = f"{quantity.pollutant or 'an unnamed pollutant'} {quantity.metric or ''}".strip()
        held += f" in steps of {period}" if period else " with no stated period"
        raise InputError(
            f"The threshold {name} is for {' or '.join(_NAMED[name])}, and the map holds "
            f"{metric or held}. Give a threshold for that metric, or a number."
        )
    value, source = _NAMED[name][metric]
    return Threshold(name.replace("-", "_"), value, quantity.units, source)


def has_aqi(quantity: Quantity, period: Period | None) -> bool:
    return _standard_metric(quantity, period) in _AQI


def aqi_categories(values: Floats, quantity: Quantity) -> Floats:
    """Each value's place in `CATEGORIES`, by the 2024 tables. NaN stays NaN."""
    known = np.nan_to_num(values)
    index = pm25_aqi(known) if quantity.pollutant == "pm25" else ozone_aqi(known, known)
    return np.where(np.isnan(values), np.nan, category(index))


def _standard_metric(quantity: Quantity, period: Period | None) -> str | None:
    is_daily = period == Period("D")
    is_yearly = period is not None and period.unit == "Y"
    if (quantity.pollutant, quantity.units) == ("pm25", MICROGRAMS):
        if quantity.metric in (None, "mean"):
            return _DAILY if is_daily else _ANNUAL if is_yearly else None
        return _NOWCAST if quantity.metric == "nowcast" else None
    if quantity.pollutant in ("o3", None) and quantity.units == PPB:
        if quantity.metric == "osdma8":
            return _PEAK_SEASON
        return _EIGHT_HOUR if is_daily and quantity.metric in ("mda8", "mda8-eu") else None
    return None
