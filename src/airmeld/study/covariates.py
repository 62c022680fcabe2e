"""`--covariate`: columns of the stations or points, and grids, as numbers for a drift."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from airmeld.arrays import Floats
from airmeld.errors import InputError, require_known
from airmeld.fields import Field
from airmeld.fusion.alignment import AlignedModel, align
from airmeld.fusion.mapping import Grids, evaluate_at
from airmeld.io import cells
from airmeld.io.models import GridInput, open_grid_input, read_field, stored_variable
from airmeld.io.options import TableOptions, as_list
from airmeld.io.tables import EXTRA, Table
from airmeld.ledger import Ledger, listed
from airmeld.observations import Covariate, Observations
from airmeld.periods import Steps
from airmeld.targets import PointTargets
from airmeld.units import Quantity

MAX_COVARIATES = 50
_UNLIKE = 20
_NO_VALUE = ["na", "n/a", "nan", "null", "none", "-", "-999", "-999.0", "-9999"]


@dataclass(frozen=True)
class CovariateSource:
    kind: Covariate
    field: Field | None = None
    """Its grid. Where a table has a column of numbers as well, the column comes first."""

    @classmethod
    def open(cls, name: str, grid: GridInput | None, in_classes: bool, ledger: Ledger) -> Self:
        if grid is None:
            return cls(Covariate(name, {} if in_classes else None))
        field = replace(read_field(grid, None, ledger), quantity=Quantity())
        attrs = stored_variable(grid).attrs
        codes = np.ravel(attrs.get("flag_values", []))
        words = attrs.get("flag_meanings", "").split()
        names = dict(zip(map(float, codes), words, strict=False))
        return cls(Covariate(name, names if in_classes or names else None), field)

    def typed_by(self, stations: pl.DataFrame, missing: tuple[str, ...]) -> Self:
        """A column that is mostly not numbers holds classes."""
        if self.field:
            return self
        written = self._written(stations, missing).drop_nulls()
        if self.kind.categories is None and cells.numbers(written).count() > 0.9 * len(written):
            return self
        categories = {float(code): name for code, name in enumerate(written.unique().sort())}
        return replace(self, kind=replace(self.kind, categories=categories))

    def values_in(self, frame: pl.DataFrame, missing: tuple[str, ...]) -> Floats:
        """NaN where the frame does not say."""
        written, categories = self._written(frame, missing), self.kind.categories
        if categories is None:
            return cells.numbers(written, missing).to_numpy()
        codes = {} if self.field else {name: code for code, name in categories.items()}
        return np.array([codes.get(name, np.nan) for name in written], dtype=float)

    def aligned(self, steps: Steps, ledger: Ledger) -> AlignedModel | None:
        if self.field is None:
            return None
        aligned = align(timeless_if_alone(self.field), steps, Quantity(metric="mean"), ledger)
        return replace(aligned, in_classes=self.kind.categories is not None)

    def _written(self, frame: pl.DataFrame, missing: tuple[str, ...]) -> pl.Series:
        absent = pl.repeat(None, frame.height, dtype=pl.String, eager=True)
        column = frame.get_column(EXTRA + self.kind.name, default=absent).alias(self.kind.name)
        return cells.text(column.str.to_lowercase(), [*_NO_VALUE, *missing])


def timeless_if_alone(field: Field) -> Field:
    """One frame of a pattern serves every step, whatever its date."""
    return replace(field, times=None, time_bounds=None) if len(field.middles) == 1 else field


def parse_covariates(given: Any, options: TableOptions) -> dict[str, GridInput | None]:
    """`NAME`, `NAME=FILE[:VARIABLE]`, or a mapping from names to grids or None."""
    grids: dict[str, Any] = {}
    for item in as_list(given):
        name, _, file = str(item).partition("=")
        grids |= item if isinstance(item, Mapping) else {name.strip(): file.strip() or None}
    if "" in grids or len(grids) > MAX_COVARIATES:
        raise InputError(f"Give up to {MAX_COVARIATES} covariates, as NAME or NAME=FILE:VARIABLE.")
    return {name: None if g is None else open_grid_input(g, options) for name, g in grids.items()}


def open_covariates(
    grids: dict[str, GridInput | None], categorical: Any, tables: list[Table], ledger: Ledger
) -> list[CovariateSource]:
    classes = as_list(categorical)
    require_known("covariate in --categorical", classes, grids)
    for name in (name for name, grid in grids.items() if grid is None):
        having = [table for table in tables if table.has(EXTRA + name)]
        if not having:
            raise lacks_covariate(tables[0], name)
        if any(t.meanings.columns[EXTRA + name] == t.meanings.columns.get("value") for t in having):
            raise InputError(f"{name} is the value itself, so it cannot be a covariate.")
    return [
        CovariateSource.open(name, grid, name in classes, ledger) for name, grid in grids.items()
    ]


def lacks_covariate(table: Table, name: str) -> InputError:
    return InputError(
        f"{table.name}: there is no column {name}. Add it, or give its grid, as in --covariate "
        f"{name}=FILE:VARIABLE. The columns are: {listed(filter(None, table.raw.names), 40)}."
    )


def covariates_in(
    frame: pl.DataFrame, sources: list[CovariateSource], missing: tuple[str, ...]
) -> Floats:
    if not any(EXTRA + source.kind.name in frame for source in sources):
        return np.broadcast_to(np.nan, (frame.height, len(sources)))
    columns = [source.values_in(frame, missing) for source in sources]
    return np.reshape(columns, (len(sources), frame.height)).T


def check_grids_against_columns(observations: Observations, grids: Grids) -> None:
    """A slope fitted to the stations' column is applied to the grid, so the two must be alike."""
    known = np.flatnonzero(~np.isnan(observations.covariates).all(axis=1))[:1000]
    if not (len(known) and any(grids.covariates)):
        return
    rows = observations[known]
    targets = PointTargets(rows.north, rows.east, rows.step)
    gridded = evaluate_at(lambda points: {"all": points.covariates}, targets, grids)["all"]
    for kind, grid, own, theirs in zip(
        rows.covariate_kinds, grids.covariates, rows.covariates.T, gridded.T, strict=True
    ):
        both = ~np.isnan(own + theirs)
        if grid is None or np.isnan(own).all():
            continue
        if not both.any():
            raise InputError(f"The grid of {kind.name} has no value at any station. Check it.")
        sizes = np.abs([own[both], theirs[both]]).mean(axis=1)
        if sizes.max() > _UNLIKE * sizes.min():
            raise InputError(
                f"{kind.name} is about {sizes[0]:.3g} in the stations' column, and {sizes[1]:.3g} "
                "in its grid there. Give both in the same units."
            )
