"""Matches a model's frames to the steps of the observations."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from airmeld.arrays import Floats, Ints, Mask, Times
from airmeld.blocks import Recent
from airmeld.errors import InputError, concerning
from airmeld.fields import Field
from airmeld.ledger import Ledger
from airmeld.metrics.averaging import average, usual_interval
from airmeld.metrics.catalogue import Request
from airmeld.metrics.reducing import reduce_field, unit_of
from airmeld.metrics.series import Unit
from airmeld.periods import Steps
from airmeld.units import MICROGRAMS, Quantity

_VALUES_AT_ONCE = 1 << 17
"""Small frames are read many at a time, since each read has a fixed cost."""
_MARGINS = {"osdma8": np.timedelta64(93, "D")}
"""How far past its period a metric looks, where that is more than a day or two."""


@dataclass(frozen=True)
class AlignedModel:
    field: Field
    first: Ints
    stop: Ints
    """Each step's value is the mean of the frames from `first` up to `stop`."""
    in_classes: bool = False
    """Whether the values are codes, which cannot be interpolated."""

    @cached_property
    def covers(self) -> Mask:
        return self.stop > self.first

    def sample(self, north: Floats, east: Floats, step: int) -> Floats:
        if not self.covers[step]:
            return np.full(np.broadcast(north, east).size, np.nan)
        grid, values = self.field.grid, self._frame(self.first[step], self.stop[step])
        if self.in_classes:
            cell = grid.cell_of(north, east)
            return np.where(cell < 0, np.nan, values.take(cell))
        return grid.sample(values, north, east)

    def has_values(self, step: int) -> bool:
        return bool(
            self.covers[step] and np.isfinite(self._frame(self.first[step], self.stop[step])).any()
        )

    def between(self, first: int, last: int) -> "AlignedModel":
        return replace(self, first=self.first[first : last + 1], stop=self.stop[first : last + 1])

    @cached_property
    def _frame(self) -> Recent[Floats]:
        field = self.field

        at_once = max(_VALUES_AT_ONCE // math.prod(field.grid.shape), 1)
        run = Recent(lambda first: field.load(slice(first, first + at_once), slice(None)))

        def frame(first: int, stop: int) -> Floats:
            if stop == first + 1:
                return run(first - first % at_once)[first % at_once]
            values = field.load(slice(first, stop), slice(None))
            return average(values, np.array([0, stop - first]), 1).mean[0]

        return Recent(frame)


def align(field: Field, steps: Steps, observed: Quantity, ledger: Ledger) -> AlignedModel:
    """A model without time serves every step. A finer one is reduced by the stations' metric."""
    always = AlignedModel(field, np.zeros(steps.count, np.int64), np.ones(steps.count, np.int64))
    _note_other_metric(field, observed, ledger)
    if field.times is None or (steps.period is None and len(field.times) == 1):
        return always
    span = f"{field.name} runs from {field.times[0]} to {field.times[-1]}"
    if steps.period is None:
        raise InputError(
            f"{span}, and the stations have no times. Give --column time=NAME or --set time=DATE."
        )

    step_seconds = np.diff(steps.edges).astype(np.int64).min()
    spacing = usual_interval(field.middles.astype(np.int64))
    if spacing and spacing < 0.8 * step_seconds:
        field = _reduced(field, steps, observed, ledger)
    first, stop = (
        np.searchsorted(field.middles, steps.starts),
        np.searchsorted(field.middles, steps.edges[1:]),
    )
    # A coarser model's frame serves each step inside its period.
    start, end = _periods(field, spacing).T
    middles = steps.starts + np.diff(steps.edges) // 2
    inside = np.maximum(np.searchsorted(start, middles, side="right") - 1, 0)
    borrows = (first == stop) & (start[inside] <= middles) & (middles < end[inside])
    aligned = AlignedModel(
        field, np.where(borrows, inside, first), np.where(borrows, inside + 1, stop)
    )
    if aligned.covers.any():
        return aligned
    if len(field.middles) == 1 and spacing is None and steps.period.unit in "MY":
        ledger.note(
            "These have one field, of another time, which serves every step as a pattern",
            field.name,
        )
        return always
    raise InputError(
        f"{span}, which misses the stations ({steps.label(0)} to {steps.label(steps.count - 1)}). "
        "Give a model of that time."
    )


def _periods(field: Field, spacing: float | None) -> Times:
    """Each frame's start and end: as stated, or else as the spacing implies."""
    if field.time_bounds is not None:
        return field.time_bounds
    times = field.middles
    if spacing is None or (unit := unit_of(times)) == "h":
        return np.column_stack([times, times + np.timedelta64(int(spacing or 0), "s")])
    start = times.astype(f"M8[{unit}]")
    return np.column_stack(
        [start, start + int(usual_interval(start.astype(np.int64)) or 1)]
    ).astype("M8[s]")


def _reduced(field: Field, steps: Steps, observed: Quantity, ledger: Ledger) -> Field:
    """Reduce to the calendar unit of the steps. `AlignedModel` averages those within one step."""
    unit: Unit = "h" if steps.period is None or steps.period.unit == "s" else steps.period.unit
    if unit_of(field.middles) == unit:
        return field
    # Particles have no other metric than the mean, and hours have none at all.
    metric = observed.metric or ("mean" if observed.units == MICROGRAMS else None)
    if metric is None:
        raise InputError(
            f"{field.name} is finer in time than the stations, which do not say what their values "
            "are. Give --metric, such as mean or mda8."
        )
    if metric.startswith("mda8") and unit_of(field.middles) != "h":
        metric = "mean"  # Days cannot give maxima any more. `_note_other_metric` has said so.
    margin = _MARGINS.get(metric, np.timedelta64(2, "D"))
    frames = slice(
        *np.searchsorted(
            field.middles, [steps.edges[0] - np.timedelta64(2, "D"), steps.edges[-1] + margin]
        )
    )
    if frames.start == frames.stop:
        return field
    with concerning(field.name):
        reduced, _ = reduce_field(field, Request(metric, field.quantity, unit), frames)
    ledger.note(f"Reduced to the stations' {metric} by the {steps.period}", field.name)
    return reduced


def _note_other_metric(field: Field, observed: Quantity, ledger: Ledger) -> None:
    is_hourly = len(field.middles) > 1 and unit_of(field.middles) == "h"
    if observed.metric not in (None, field.quantity.metric or "mean") and not is_hourly:
        ledger.note(
            f"The stations hold {observed.metric}. Check that these models do too", field.name
        )
