"""Where predictions are wanted: on a grid, or at the `--at` points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from airmeld.errors import InputError
from airmeld.grids import Grid, require_cells
from airmeld.io.delimited import TORN
from airmeld.io.inputs import gather
from airmeld.io.models import GridInput, open_grid_input
from airmeld.io.raw import LINE, column
from airmeld.io.tables import EXTRA, Table
from airmeld.ledger import Ledger, counted
from airmeld.study.cases import Case
from airmeld.study.covariates import covariates_in, lacks_covariate
from airmeld.study.map_grids import choose_grid, is_spacing
from airmeld.study.results import labelled, step_labels
from airmeld.targets import GridTargets, PointTargets


def map_targets(case: Case, grid: Any, bbox: str | Sequence[float] | None) -> GridTargets:
    if case.model_is_column:
        raise InputError(
            "The model is known only at the stations. Give its grid with --model, or points with "
            "a model column with --at."
        )
    if gridless := [source.kind.name for source in case.covariates if source.field is None]:
        name = gridless[0]
        raise InputError(
            f"A map needs {name} as a grid. Give it as --covariate {name}=FILE:VARIABLE, or give "
            "points with that column with --at."
        )
    cells = grid_of(case, grid, bbox)
    return GridTargets(cells, range(case.mapped.steps.count), range(cells.shape[0]))


def grid_of(case: Case, grid: Any, bbox: str | Sequence[float] | None) -> Grid:
    if grid is not None and not is_spacing(grid):
        grid = open_grid_input(grid, case.options)
        case.sources.extend(grid.sources)
    case.given.update(grid=grid.name if isinstance(grid, GridInput) else grid, bbox=bbox)
    models = case.grids.models
    return choose_grid(grid, bbox, models[0].field.grid if models else None, case.observations)


@dataclass(frozen=True)
class PointList:
    """The user's table with a row for each prediction, and those rows as targets."""

    rows: pl.DataFrame
    targets: PointTargets


def read_points(case: Case, at: Any) -> PointList:
    """Points without times repeat for every step. Other columns are kept."""
    table, needs_model, ledger = _open_points(case, at), case.model_is_column, case.ledger
    steps, position = case.mapped.steps, case.observations.surface.value
    own = Ledger()
    skip = ["value", "sd"] if steps.period else ["value", "sd", "time", "date"]
    chunks = list(table.chunks(own, skip=skip, keep_origin=True))
    if not chunks:
        raise InputError(f"{table.name}: {own.nothing_left()}")
    known = pl.concat(chunks, how="diagonal_relaxed")
    labels = ("site", "time") if "site" in table.meanings.names else ("time",)
    ours = [name for name in (*labels, *_needed_columns(case)) if name in known]
    used = {table.meanings.columns.get(name) for name in ours if name != "site"} | {*ours, ""}
    others = [name for name in table.raw.names if name not in used]
    extras = [name for name in known.columns if name.startswith(EXTRA)]
    # Joining onto the raw rows keeps those with an unreadable time, in the file's order.
    raw = pl.concat(table.raw.chunks(others or table.raw.names[:1], (), Ledger())).select(
        LINE, *map(column, others)
    )
    joined = known.select(LINE, *ours, *extras).join(
        raw, on=LINE, how="right", maintain_order="right"
    )
    rows = joined.drop(LINE)

    if "time" in rows:
        step = steps.locate(rows["time"].to_numpy())
        rows = rows.with_columns(labelled(rows["time"], bool(known["dated"].all())))
    else:
        require_cells(rows.height * steps.count)
        step = np.tile(np.arange(steps.count), rows.height)
        rows = rows[np.repeat(np.arange(rows.height), steps.count)]
        if steps.period:
            rows = rows.insert_column(int("site" in rows), step_labels(steps, step))
    if torn := own.left_out.get(TORN):
        ledger.note(f"{counted(torn, 'line')} cut short or run together got no row", table.name)
    north, east = (rows[name].to_numpy() for name in position)
    models = rows["model"].to_numpy()[:, None] if needs_model else None
    covariates = covariates_in(rows, case.covariates, case.options.missing)
    for source, values in zip(case.covariates, covariates.T, strict=True):
        if source.field is None and (unknown := int(np.isnan(values).sum())):
            ledger.note(
                f"{source.kind.name} is missing or unknown at {counted(unknown, 'point')}, and is "
                "taken as average"
            )
    return PointList(rows.drop(extras), PointTargets(north, east, step, models, covariates))


def _needed_columns(case: Case) -> tuple[str, ...]:
    position = case.observations.surface.value
    return (*position, "model") if case.model_is_column else position


def _open_points(case: Case, at: Any) -> Table:
    if len(items := gather(at)) != 1:
        raise InputError("--at takes one table of points.")
    # Naming each point for its position would take longer than predicting there.
    table = Table.open(items[0], replace(case.options, constants={"site": "1"}))
    table = table.keeping(source.kind.name for source in case.covariates)
    table.require(*_needed_columns(case))
    for source in case.covariates:
        if source.field is None and not table.has(EXTRA + source.kind.name):
            raise lacks_covariate(table, source.kind.name)
    if table.source:
        case.sources.append(table.source)
        case.ledger.checksums[table.name] = table.source.checksum()
    return table
