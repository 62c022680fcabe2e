"""`compare`: the difference between two maps, overall and by region."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
import xarray as xr

from airmeld.arrays import Floats
from airmeld.errors import InputError
from airmeld.fields import Field
from airmeld.grids import Grid, Surface, require_cells
from airmeld.io.map_files import write_map
from airmeld.io.maps import map_dataset, provenance_attrs
from airmeld.io.models import in_units, open_grid_input, read_field
from airmeld.io.options import TableOptions
from airmeld.io.outputs import provenance, write_table
from airmeld.io.population import Population, read_population
from airmeld.io.sources import PathLike
from airmeld.ledger import Ledger, counted
from airmeld.periods import Steps
from airmeld.population.residents import ALL, Residents
from airmeld.regions import Regions
from airmeld.report.maps import map_figure, save_figure
from airmeld.report.paper_maps import DIFFERENCE
from airmeld.study.folders import check_folder
from airmeld.study.peopling import regions_on, residents_of
from airmeld.study.results import step_labels
from airmeld.study.saved_maps import identity

if TYPE_CHECKING:
    import pandas as pd

_FILES = ("difference.nc", "difference.png", "regions.csv")


@dataclass(frozen=True)
class Comparison:
    map: xr.Dataset
    regions: "pd.DataFrame"
    """Weighted means and extremes, for each region and step. The region `all` is the whole map."""
    summary: str

    def __str__(self) -> str:
        return self.summary


def compare(
    first: Any,
    second: Any,
    *,
    population: Any = None,
    population_kind: str | None = None,
    population_step: int | None = None,
    regions: PathLike | None = None,
    output: PathLike | None = None,
) -> Comparison:
    """The first map less the second, on the first's grid, at the times that they share.

    Args:
        first, second: Results of `fuse`, saved or not, or any other grids as `FILE[:VARIABLE]`.
        population, population_kind, population_step: As for `exposure`. The means are then
            weighted by people and not by area, as in Table S1 of Becker et al. (2023).
        regions: `FILE:FIELD` of polygons or `countries`, in place of the eight world regions.
        output: A folder for the map, its picture and the table.
    """
    ledger = Ledger()
    inputs = [open_grid_input(given, TableOptions()) for given in (first, second)]
    sources = [source for each in inputs for source in each.sources]
    people = None
    if population is not None:
        people = read_population(population, population_kind, population_step, ledger)
        sources += people.sources
    folder = check_folder(output, _FILES, sources)
    ours, theirs = _in_like_terms(*(read_field(each, None, ledger) for each in inputs))
    grid, (steps, frames) = ours.grid, _shared_steps(ours, theirs)
    require_cells(steps.count * grid.shape[0] * grid.shape[1])
    if regions is None and grid.surface is Surface.SPHERE:
        regions = "world"
    weights = _weights_of(grid, regions_on(grid, regions, ledger), people)

    difference, tables = np.full((steps.count, grid.areas.size), np.nan), []
    for step, (own, other) in frames.items():
        pair = np.array(
            [ours.frame(own).ravel(), theirs.grid.sample(theirs.frame(other), *grid.centres())]
        )
        difference[step] = pair[0] - pair[1]
        tables.append(_by_region(pair, weights, bool(people)).with_columns(step=step))
    table = pl.concat(tables)
    if table.is_empty():
        shared = "populated cell" if people else "cell"
        raise InputError(f"{ours.name} and {theirs.name} have no {shared} in common.")
    last_step = table["step"][-1]
    table = table.with_columns(time=step_labels(steps, table["step"].to_numpy())).select(
        "region", "time", pl.exclude("region", "time", "step")
    )

    title, basis = f"{ours.name} less {theirs.name}", "population" if people else "area"
    record = provenance("compare", {"weights": basis}, ledger, maps=list(map(identity, inputs)))
    attrs = ours.quantity.stated | {"long_name": title}
    data = map_dataset(grid, steps, {"difference": (difference, attrs)})
    data.attrs |= {"title": title} | provenance_attrs(record)
    last = table.filter(pl.col("time").eq_missing(pl.col("time").last())).drop("time")
    when = f", in {steps.label(last_step)}" if steps.period else ""
    summary = (
        f"{title}, over {counted(len(frames), 'step')}. Means by {basis}{when}:\n"
        + last.to_pandas().to_string(
            index=False, float_format="{:.3f}".format, formatters={"population": "{:,.0f}".format}
        )
    )
    if folder:
        write_map(data, folder / _FILES[0])
        save_figure(map_figure(data, grid, steps, [DIFFERENCE]), folder / _FILES[1])
        write_table(table, folder / _FILES[2], record)
        summary += f"\nWrote {', '.join(_FILES)} in {folder}"
    return Comparison(data, table.to_pandas(), summary)


def _in_like_terms(ours: Field, theirs: Field) -> tuple[Field, Field]:
    if ours.grid.surface is not theirs.grid.surface:
        raise InputError("One map is in lat and lon, and the other in x_km and y_km.")
    metrics = {ours.quantity.metric, theirs.quantity.metric} - {None}
    if len(metrics) > 1:
        raise InputError(
            f"The maps hold {' and '.join(sorted(map(str, metrics)))}. Give two of one metric."
        )
    ours = in_units(ours, ours.quantity.pollutant or theirs.quantity.pollutant)
    return ours, in_units(theirs, ours.quantity.pollutant, ours.quantity.units)


def _shared_steps(ours: Field, theirs: Field) -> tuple[Steps, dict[int, tuple[int, int]]]:
    """The steps, and each map's frame for those that both have. A map without times has all."""
    timed = [field for field in (ours, theirs) if field.times is not None]
    if not timed:
        return Steps(), {0: (0, 0)}
    periods = {field.period for field in timed if field.time_bounds is not None}
    if len(periods) > 1:
        raise InputError(
            f"The maps have steps of {' and of '.join(sorted(map(str, periods)))}. Give two alike."
        )
    starts = np.intersect1d(timed[0].starts, timed[-1].starts)
    if not len(starts):
        raise InputError(f"{ours.name} and {theirs.name} have no time in common.")
    steps = Steps.covering(starts, periods.pop() if periods else timed[0].period)
    own, other = (np.searchsorted(field.starts, starts).tolist() for field in (ours, theirs))
    return steps, dict(
        zip(steps.locate(starts).tolist(), zip(own, other, strict=True), strict=True)
    )


def _weights_of(grid: Grid, regions: Regions | None, population: Population | None) -> Residents:
    """People, or without them each cell's area, in the region that holds its centre."""
    if population:
        return residents_of(population, grid, regions)
    cells = np.arange(grid.shape[0] * grid.shape[1])
    if regions is None:
        return Residents((ALL,), np.zeros_like(cells), cells, grid.areas.ravel())
    region = regions.locate(*grid.centres()) + 1
    return Residents((ALL, *regions.names), region, cells, grid.areas.ravel())


def _by_region(pair: Floats, weights: Residents, with_people: bool) -> pl.DataFrame:
    """A row for each region in which both maps have a value."""
    change = weights.at(pair[0] - pair[1])
    known = ~np.isnan(change)
    first, second = (np.where(known, weights.at(values), np.nan) for values in pair)
    means = {"first": first, "second": second, "difference": change, "absolute": abs(change)}
    own = pl.DataFrame({"number": weights.region, "cell": weights.cell, "change": change})
    own = own.filter(known)
    extremes = (
        pl.concat([own, own.with_columns(number=pl.lit(0, own["number"].dtype))])
        .group_by("number")
        .agg(
            cells=pl.col("cell").n_unique().cast(pl.Int64),
            lowest=pl.col("change").min(),
            highest=pl.col("change").max(),
        )
    )
    columns = {"population": weights.totals(known)} if with_people else {}
    columns |= {name: weights.means(values) for name, values in means.items()}
    table = pl.DataFrame(
        {"number": np.arange(len(weights.names)), "region": weights.names} | columns
    )
    joined = table.join(extremes, "number", maintain_order="left")
    return joined.select("region", "cells", *columns, "lowest", "highest")
