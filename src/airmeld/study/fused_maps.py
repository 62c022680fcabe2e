"""What a fused map holds besides its values: attributes and a summary."""

import json
import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from airmeld.arrays import Floats
from airmeld.blocks import slices
from airmeld.fusion.methods import Method
from airmeld.fusion.prediction import Transform
from airmeld.fusion.ramp import RampSettings
from airmeld.grids import Grid
from airmeld.io.maps import map_dataset, provenance_attrs
from airmeld.ledger import counted
from airmeld.observations import Observations
from airmeld.study.cases import Case
from airmeld.units import Quantity

_VALUES_AT_ONCE = 2_000_000
_LONG_NAMES = {
    "estimate": "fused estimate",
    "sd": "standard deviation of what a monitor would read",
    "field_sd": "standard deviation of the concentration itself, without the nugget",
    "offset": "first guess, before BME",
    "model": "model, or the mean of the models",
    "ramp_variance": "variance of the observations at this model value (lambda 2)",
    "ramp_weight": "weight of RAMP against the model",
    "systematic_error": "model less the mean observation at that model value",
    "random_error": "standard deviation of the observations at that model value",
}
_QUANTILE = "quantile, in percent as named, of what a monitor would read"
_POLLUTANT_NAMES = {"o3": "ozone", "pm25": "PM2.5"}


def dataset(
    grid: Grid,
    observations: Observations,
    variables: dict[str, Floats],
    record: dict[str, Any],
    summary: str,
) -> xr.Dataset:
    quantity = observations.quantity
    described = {name: (values, attrs_of(quantity, name)) for name, values in variables.items()}
    data = map_dataset(grid, observations.steps, described)
    return data.assign_attrs(map_attrs(quantity, record, summary))


def attrs_of(quantity: Quantity, variable: str) -> dict[str, Any]:
    long_name = {"long_name": _LONG_NAMES.get(variable, _QUANTILE)}
    if variable == "ramp_weight":
        return long_name | {"units": "1"}
    if variable == "ramp_variance" and quantity.units:
        quantity = replace(quantity, units=f"({quantity.units})^2")
    return quantity.stated | long_name


def map_attrs(quantity: Quantity, record: dict[str, Any], summary: str) -> dict[str, Any]:
    fitted, pollutant = record["fitted"], quantity.pollutant or ""
    names = [_POLLUTANT_NAMES.get(pollutant, pollutant.upper()), quantity.metric]
    attrs = {
        "title": f"Fused {' '.join(filter(None, names)) or 'map'} (method {fitted['method']})",
        "source": record["software"],
        "method": fitted["method"],
        "transform": str(Transform(**fitted.get("transform", {}))),
        **provenance_attrs(record),
        "summary": summary,
    }
    if "covariance" in fitted:
        attrs["covariance"] = json.dumps(fitted["covariance"])
    return attrs


@dataclass(frozen=True)
class Tally:
    """Of the estimates."""

    missing: int
    lowest: float
    highest: float
    step_means: Floats

    @classmethod
    def of(cls, estimate: Any, steps: int) -> Self:
        """From an array in memory or on disk. With many steps, its first axis is the step."""
        missing, lowest, highest, totals = 0, np.inf, -np.inf, []
        each = math.prod(estimate.shape[1:])
        for part in slices(len(estimate), max(_VALUES_AT_ONCE // each, 1)):
            values = np.asarray(estimate[part]).reshape(-1, each)
            known = ~np.isnan(values)
            missing += values.size - int(np.count_nonzero(known))
            lowest = values.min(initial=lowest, where=known)
            highest = values.max(initial=highest, where=known)
            totals.append([values.sum(axis=1, dtype=float, where=known), known.sum(axis=1)])
        sums, counts = np.hstack(totals).reshape(2, steps, -1).sum(axis=2)
        means = np.where(counts > 0, sums, np.nan) / np.maximum(counts, 1)
        return cls(missing, float(lowest), float(highest), means)


def describe(case: Case, method: Method, findings: list[str], tally: Tally) -> list[str]:
    observations = case.observations
    steps, sites = observations.steps, int(observations.site.max()) + 1
    count = counted(len(observations), "observation")
    line = f"Fused {count} at {counted(sites, 'site')} by {method.name}"
    if steps.period:
        empty = steps.count - np.count_nonzero(np.bincount(observations.step))
        line += f", in {counted(steps.count, 'step')} of {steps.period}"
        if empty:
            line += f" ({empty:,} with no observation)"
    lines = [f"{line}.", *findings]
    if method.name == "auto" and case.settings.covariance:
        lines.append("With a given covariance, auto is drift+bme and makes no choices of its own.")
    if method.offset in ("camp", "ramp", "wramp"):
        lines += ramp_notes(observations, case.settings.ramp, regional=method.offset != "camp")
    if tally.missing:
        lines.append(
            f"{counted(tally.missing, 'value')} missing, where there is no model, position or step."
        )
    if tally.lowest <= tally.highest:
        units = observations.quantity.units
        lines.append(
            f"Estimates run from {tally.lowest:.3g} to "
            f"{tally.highest:.3g}{f' {units}' if units else ''}."
        )
    return lines


def ramp_notes(observations: Observations, settings: RampSettings, regional: bool) -> list[str]:
    notes = []
    if regional:
        edges = np.searchsorted(
            observations.step,
            np.arange(observations.steps.count)[:, None] + [-settings.window, settings.window + 1],
        )
        fewest = min(len(np.unique(observations.site[first:stop])) for first, stop in edges)
        if fewest < settings.stations:
            notes.append(
                f"RAMP asks for {settings.stations} stations, and used all there are: as few as "
                f"{fewest}."
            )
    if (levels := len(np.unique(observations.models))) < settings.bins:
        notes.append(
            f"The model has {counted(levels, 'distinct value')} at the stations, so curves have "
            "no more bins than that."
        )
    return notes
