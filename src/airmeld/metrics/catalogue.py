"""The metrics by name: what each takes, what it gives, and how it is reached from its input."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from airmeld.errors import InputError, unknown
from airmeld.metrics import aqi, ozone
from airmeld.metrics.series import UNITS, Series, Unit, is_finer
from airmeld.units import PPB, Quantity

_WORDS = {unit: word for word, unit in UNITS.items()}
ALL_MONTHS = tuple(range(1, 13))


@dataclass(frozen=True)
class Request:
    """A metric, and what is known of the series that it will be given."""

    name: str
    source: Quantity
    period: Unit | None = None
    completeness: float = 0.75
    months: tuple[int, ...] = ALL_MONTHS

    def __post_init__(self) -> None:
        if self.name not in _METRICS:
            raise unknown("metric", self.name, _METRICS)
        metric = _METRICS[self.name]
        if self.period and self.period not in metric.periods:
            choices = " or ".join(_WORDS[unit] for unit in metric.periods)
            raise InputError(
                f"{self.name} is not defined by the {_WORDS[self.period]}. Give --period {choices}."
            )
        if metric.pollutants and self.pollutant not in metric.pollutants:
            raise InputError(
                f"{self.name} is for {' or '.join(metric.pollutants)}, and this is "
                f"{self.pollutant}."
            )
        if self.pollutant == "o3" and metric.pollutants and self.source.units not in (None, PPB):
            raise InputError(f"{self.name} needs ozone in ppb. Give --pollutant o3 to convert it.")
        if not 0 <= self.completeness <= 1:
            raise InputError("--completeness is a share, from 0 to 1.")

    @property
    def pollutant(self) -> str | None:
        """As stated, or else the one that the metric and the units imply."""
        suited = _METRICS[self.name].pollutants
        if self.source.pollutant or not suited:
            return self.source.pollutant
        return "o3" if self.source.units == PPB else suited[0]

    @property
    def needs_units(self) -> bool:
        return self.name not in ("mean", "nowcast")

    @property
    def quantity(self) -> Quantity:
        metric = _METRICS[self.name]
        name = (self.source.metric or "mean") if self.name == "mean" else self.name
        return Quantity(metric.units or self.source.units, self.pollutant, name)

    def unit_for(self, finest: Unit) -> Unit:
        """The period of the result, for input by `finest`."""
        metric = _METRICS[self.name]
        if self.period:
            return self.period
        if self.name.startswith("aqi") and self.source.metric == "nowcast":
            return "h"
        longer = (unit for unit in metric.periods if not is_finer(unit, finest))
        return next(longer, metric.periods[0])

    def compute(self, series: Series) -> Series:
        unit = self.unit_for(series.unit)
        if is_finer(unit, series.unit):
            raise InputError(
                f"values by the {_WORDS[series.unit]} cannot give {self.name} by the "
                f"{_WORDS[unit]}."
            )
        return _METRICS[self.name].compute(series, replace(self, period=unit))

    @property
    def unit(self) -> Unit:
        return self.period or _METRICS[self.name].periods[0]

    def hourly(self, series: Series) -> Series:
        if series.unit != "h":
            raise InputError(
                f"{self.name} needs hourly values, and these are by the {_WORDS[series.unit]}."
            )
        return series

    def mda8(
        self, series: Series, from_hours: Callable[[Series, float], Series] = ozone.mda8_epa
    ) -> Series:
        """Daily maxima from hours, or the input itself if it holds them already."""
        if series.unit == "h":
            return from_hours(series, self.completeness)
        if not (self.source.metric or "").startswith("mda8"):
            raise InputError(
                f"{self.name} needs hourly ozone, or daily 8-hour maxima. If these values are "
                "such maxima, say so with --metric mda8."
            )
        return series

    def daily_mda8(
        self, series: Series, from_hours: Callable[[Series, float], Series] = ozone.mda8_epa
    ) -> Series:
        if series.unit in "MY":
            raise InputError(
                f"{self.name} needs hours or days, and these are by the {_WORDS[series.unit]}."
            )
        return self.mda8(series, from_hours)


def _aqi(series: Series, request: Request, table: aqi.Table) -> Series:
    if request.pollutant == "pm25":
        means = series.mean(request.unit, request.completeness)
        return means.holding(aqi.pm25_aqi(means.values, table))
    if request.unit == "h":
        raise InputError("the ozone index is daily. Give --period day.")
    maxima = request.daily_mda8(series)
    peaks = maxima.values
    if series.unit == "h":
        peaks = np.fmax.reduce(series.in_whole("D")[0].values.reshape(len(maxima), 24, -1), axis=1)
    return maxima.holding(aqi.ozone_aqi(maxima.values, peaks))


def _osdma8(series: Series, request: Request) -> Series:
    maxima = request.mda8(
        series, lambda hours, share: ozone.mda8_epa(hours, share, truncated=False)
    )
    return ozone.osdma8(maxima.mean("M", request.completeness))


@dataclass(frozen=True)
class _Metric:
    compute: Callable[[Series, Request], Series]
    periods: tuple[Unit, ...]
    """The first is the default."""
    pollutants: tuple[str, ...] = ("o3",)
    units: str | None = PPB


_METRICS = {
    "mean": _Metric(lambda s, r: s.mean(r.unit, r.completeness), ("D", "h", "M", "Y"), (), None),
    "aqi": _Metric(lambda s, r: _aqi(s, r, aqi.PM25_2024), ("D", "h"), ("pm25", "o3"), "1"),
    "aqi-2012": _Metric(lambda s, r: _aqi(s, r, aqi.PM25_2012), ("D", "h"), ("pm25",), "1"),
    "nowcast": _Metric(
        lambda s, r: Series(aqi.nowcast(r.hourly(s).values), "h", s.first),
        ("h",),
        ("pm25", "pm10"),
        None,
    ),
    "mda8": _Metric(lambda s, r: r.mda8(s).mean(r.unit, r.completeness), ("D", "M", "Y")),
    "mda8-eu": _Metric(
        lambda s, r: r.mda8(s, ozone.mda8_eu).mean(r.unit, r.completeness), ("D", "M", "Y")
    ),
    "osdma8": _Metric(_osdma8, ("Y",)),
    "fourth-highest": _Metric(
        lambda s, r: ozone.fourth_highest(r.daily_mda8(s), r.completeness), ("Y",)
    ),
    "aot40": _Metric(
        lambda s, r: ozone.aot40(r.hourly(s), r.unit, r.months, r.completeness),
        ("Y", "M"),
        units="ppb h",
    ),
    "w126": _Metric(lambda s, r: ozone.w126(r.hourly(s), r.completeness), ("Y",), units="ppm h"),
    "somo35": _Metric(
        lambda s, r: ozone.somo35(r.daily_mda8(s, ozone.mda8_eu), r.unit, r.completeness),
        ("Y", "M"),
        units="ppb d",
    ),
}
NAMES = tuple(_METRICS)
