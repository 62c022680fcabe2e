"""What `fuse`, `validate` and `diagnose` share: their inputs, read and matched to each other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Unpack, cast

import numpy as np
import polars as pl

from airmeld.errors import InputError, require_known
from airmeld.fusion.mapping import Grids
from airmeld.fusion.methods import Method, Settings
from airmeld.fusion.ramp import RampSettings
from airmeld.grids import Surface
from airmeld.io.inputs import gather, open_inputs
from airmeld.io.layouts.entry import Holds
from airmeld.io.measurements import read_measurements
from airmeld.io.models import GridInput, open_grid_input, read_field
from airmeld.io.options import TableKeywords, TableOptions, as_list
from airmeld.io.sources import PathLike
from airmeld.ledger import Ledger
from airmeld.observations import Observations
from airmeld.periods import Window
from airmeld.study.case_options import (
    check_hourly_metric,
    check_methods,
    coast_covariates,
    composite_regions,
    given_covariance,
)
from airmeld.study.case_rows import CaseRows
from airmeld.study.covariates import (
    CovariateSource,
    check_grids_against_columns,
    open_covariates,
    parse_covariates,
)
from airmeld.study.lead_ins import lead_in_steps, with_lead_in
from airmeld.study.model_matching import aligned_models, sampled
from airmeld.study.sensor_rows import Monitors, read_sensors
from airmeld.study.stations import period_of, surface_of, with_positions


class CaseKeywords(TableKeywords, total=False):
    """Besides what a table does not say itself (`column`, `set`, `units` and so on):

    sensors: Raw sensor files, or the output of `correct`, to enter as soft data.
    covariate: `NAME` of a column, `NAME=FILE[:VARIABLE]`, or a mapping from names to grids.
    categorical: The covariates whose numbers are codes of classes.
    coast: Whether `auto` uses the share of land around each point. It does by default.
    covariance: A description or a JSON file. It is fitted unless given.
    neighbours: Observations in each local solve: 32 for one step, and 48 for many.
    regions: `FILE:FIELD` of polygons for M3Fusion, in place of the eight world regions.
    sites: A list of positions, for station files that have none.
    start, end: The first and last time wanted, both included.
    step: The length of a time step, as in `"5years"`, where the times do not imply it.
    ramp_stations, ramp_window, ramp_bins, ramp_monotone, ramp_radius: As the command's options.
    """

    sensors: Any
    covariate: Any
    categorical: str | Sequence[str] | None
    coast: bool
    covariance: Mapping[str, Any] | PathLike | None
    neighbours: int | None
    regions: PathLike | None
    sites: Any
    start: Any
    end: Any
    step: str | None
    ramp_stations: int
    ramp_window: int
    ramp_bins: int
    ramp_monotone: bool
    ramp_radius: float


@dataclass(frozen=True)
class Case:
    observations: Observations
    grids: Grids
    covariates: list[CovariateSource]
    settings: Settings
    options: TableOptions
    ledger: Ledger
    sources: list[Any]
    """Every input, so that no output replaces one."""
    grid_inputs: list[GridInput]
    given: dict[str, Any]
    """The options, for the provenance."""
    sensor_verdicts: pl.DataFrame | None
    known_before: Callable[[int], Observations] | None
    """If there are sensors: the observations before a step, screened on those alone."""
    lead: int = 0
    """How many of the observations' steps come before the first that is wanted."""

    @cached_property
    def mapped(self) -> Observations:
        """Those at the steps of the result."""
        every = self.observations
        return every.at_steps(np.arange(self.lead, every.steps.count)) if self.lead else every

    @property
    def model_is_column(self) -> bool:
        return not self.grids.models and self.observations.models.shape[1] > 0


def load_case(
    stations: Any,
    model: Any,
    methods: list[Method],
    forecasts: bool = True,
    **given: Unpack[CaseKeywords],
) -> Case:
    require_known("option", given, CaseKeywords.__annotations__)
    table: dict[str, Any] = {k: v for k, v in given.items() if k in TableKeywords.__annotations__}
    ramp: dict[str, Any] = {
        k.removeprefix("ramp_"): v for k, v in given.items() if k.startswith("ramp_")
    }
    ledger, options, sites = Ledger(), TableOptions.parse(**table), given.get("sites")
    covariance = given_covariance(given.get("covariance"), ledger)
    settings = Settings(covariance, given.get("neighbours"), RampSettings(**ramp))
    window = wanted = Window.parse(given.get("start"), given.get("end"))

    items, sensor_items = gather(stations), gather(given.get("sensors"))
    covariate_grids = parse_covariates(given.get("covariate"), options)
    model_grids = [open_grid_input(each, options) for each in as_list(model)]
    inputs = open_inputs(items, Holds.OBSERVATIONS, options, sites, ledger)
    inputs = replace(inputs, tables=[table.keeping(covariate_grids) for table in inputs.tables])
    measured = read_measurements(inputs, options, ledger)
    fields = [read_field(grid, measured.quantity.pollutant, ledger) for grid in model_grids]
    covariates = open_covariates(covariate_grids, given.get("categorical"), inputs.tables, ledger)
    covariates = [source.typed_by(measured.frame, options.missing) for source in covariates]
    surface = surface_of(measured.frame, [*fields, *(c.field for c in covariates if c.field)])
    check_methods(methods, bool(fields) or "model" in measured.frame, bool(covariates), ledger)
    if given.get("sensors") is not None and not any(method.takes_sensors for method in methods):
        raise InputError(f"{methods[0].name} takes no sensors. Use auto, or a method with +bme.")
    chooses_for_itself = Method("auto") in methods and not covariance
    if chooses_for_itself and given.get("coast", True) and surface is Surface.SPHERE:
        covariates += coast_covariates()

    period = period_of(measured, given.get("step"))
    check_hourly_metric(options.metric, period, inputs)
    placed, unitless = with_positions(inputs, measured.frame, surface, ledger), measured.unitless
    times = placed["time"].unique().to_numpy() if period else np.array([], "M8[s]")
    first = min(times[wanted.holds(times)], default=None)
    monitors, sensors = Monitors(measured.quantity, period, surface, first), None
    if given.get("sensors") is not None:
        keywords, extras = cast(TableKeywords, table), list(covariate_grids)
        sensors = read_sensors(sensor_items, monitors, sites, keywords, extras, ledger)
    if forecasts and monitors.period and given.get("start") is not None:
        window = with_lead_in(wanted, times, monitors.period, methods[0], settings)
    rows = CaseRows(placed, monitors, sensors, window, covariates, options.missing)
    observations, verdicts = rows.observations(ledger)
    screened_again = rows if sensors else None
    del measured, placed, rows  # A long record's table is as large as its arrays.

    observations, models = aligned_models(
        observations, fields, unitless, window if forecasts else None, ledger
    )
    grids = Grids(surface, models, [c.aligned(observations.steps, ledger) for c in covariates])
    check_grids_against_columns(observations, grids)
    observations = sampled(observations, grids, monitors.quantity.units is None, ledger)
    lead = 0 if window == wanted else lead_in_steps(observations, wanted, ledger)

    if any(method.uses_composite(observations.models.shape[1]) for method in methods):
        settings = replace(
            settings, regions=composite_regions(given.get("regions"), surface, ledger)
        )
    elif given.get("regions") is not None:
        ledger.note("--regions was not used, since no method here makes a composite")
    grid_inputs = [grid for grid in [*model_grids, *covariate_grids.values()] if grid]
    files = [source for grid in grid_inputs for source in grid.sources]
    record = {name: given.get(name) for name in ("start", "end", "coast", "categorical")}
    record |= {"model": [field.name for field in fields], "covariate": list(covariate_grids)}
    record |= {"step": observations.steps.period} | table
    record |= {"lead_in_steps": lead} if lead else {}
    return Case(
        observations,
        grids,
        covariates,
        settings,
        options,
        ledger,
        [*items, *sensor_items, *gather(sites), *files],
        grid_inputs,
        record,
        verdicts,
        partial(screened_again.known_before, observations, grids) if screened_again else None,
        lead,
    )
