"""From the rows of station files to the observations that fusion takes."""

import numpy as np
import polars as pl

from airmeld.errors import InputError
from airmeld.fields import Field
from airmeld.grids import Surface
from airmeld.io.densities import readings_in
from airmeld.io.inputs import Inputs
from airmeld.io.measurements import Measurements
from airmeld.ledger import Ledger, listed
from airmeld.observations import Observations
from airmeld.periods import OUTSIDE_WINDOW, Period, Steps, Window
from airmeld.units import Quantity


def period_of(measured: Measurements, step: str | None) -> Period | None:
    if "time" not in measured.frame:
        return None
    if not (step or measured.period or measured.dated) and measured.frame["time"].n_unique() == 1:
        return Period.parse("hour")  # Even at midnight.
    period = (
        Period.parse(step)
        if step
        else measured.period or Period.of(measured.frame["time"].unique().to_numpy())
    )
    if period.is_dated and not measured.dated and step:
        raise InputError("The stations hold hours. Make days of them first, with airmeld metric.")
    return period


def observations_from(
    frame: pl.DataFrame,
    quantity: Quantity,
    period: Period | None,
    surface: Surface,
    window: Window,
    ledger: Ledger,
    steps: Steps | None = None,
) -> tuple[Observations, pl.DataFrame]:
    """The rows at a wanted time, as arrays and as they were. `frame` has a column `kind`."""
    step_of_row = np.zeros(frame.height, np.int64)
    if period:
        labels = frame["time"].to_numpy()
        wanted = window.holds(labels) if steps is None else steps.locate(labels) >= 0
        if not wanted.any():
            raise InputError(
                f"The stations run from {str(labels.min())[:16]} to {str(labels.max())[:16]}, "
                "which --start and --end leave out."
            )
        ledger.leave_out(OUTSIDE_WINDOW, int(np.sum(~wanted)))
        frame = frame.filter(wanted)
        steps = steps or Steps.covering(frame["time"].unique().to_numpy(), period)
        step_of_row = steps.locate(labels[wanted])
    steps, readings = steps or Steps(), readings_in(frame)
    north, east = (frame[name].to_numpy() for name in surface.value)
    names = frame["site"].cast(pl.String).unique().sort()
    station = (
        frame["site"].cast(pl.String).cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int32)
    )
    columns = ("model",) if "model" in frame else ()
    observations = Observations(
        station=station,
        site=station,
        north=north,
        east=east,
        step=step_of_row,
        value=readings.value,
        error_variance=readings.variance,
        kind=frame["kind"].cast(pl.Int8).to_numpy(),
        soft=readings.soft,
        soft_data=readings.soft_data,
        models=np.reshape([frame[name] for name in columns], (len(columns), frame.height)).T,
        covariates=np.empty((frame.height, 0)),
        surface=surface,
        steps=steps,
        quantity=quantity,
        station_names=names.to_list(),
        model_names=columns,
        model_steps=(np.ones(steps.count, dtype=bool),) * len(columns),
    )
    return observations, frame


def surface_of(frame: pl.DataFrame, fields: list[Field]) -> Surface:
    surfaces = {field.grid.surface for field in fields}
    if len(surfaces) > 1:
        raise InputError("Some grids are in lat and lon, and some in x_km and y_km. Give one kind.")
    on_plane = "x_km" in frame and "lat" not in frame
    return surfaces.pop() if surfaces else Surface.PLANE if on_plane else Surface.SPHERE


def with_positions(
    inputs: Inputs, frame: pl.DataFrame, surface: Surface, ledger: Ledger
) -> pl.DataFrame:
    if not (inputs.sites and surface is Surface.SPHERE):
        for table in inputs.tables:
            table.require(*surface.value)
    placed = frame.drop_nulls(list(surface.value))
    sites = frame["site"].unique(maintain_order=True)
    unplaced = sites.filter(~sites.is_in(placed["site"].unique().implode()))
    if not placed.height:
        raise InputError(
            f"{listed(table.name for table in inputs.tables)}: no site has a usable position "
            f"({listed(unplaced)}). Check that lat and lon are not swapped, or give --sites."
        )
    ledger.leave_out(
        "no usable position", frame.height - placed.height, (f"site {site}" for site in unplaced)
    )
    return placed
