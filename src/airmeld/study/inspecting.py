"""`inspect`: what each file is, and what it still needs."""

import logging
from dataclasses import dataclass, field, replace
from typing import Any, Unpack

import numpy as np
import polars as pl

from airmeld.errors import InputError, NeedsOptionError
from airmeld.io.formats import is_grid, split_variable
from airmeld.io.inputs import Inputs, gather, open_inputs
from airmeld.io.layouts.entry import SENSOR_PM, Holds
from airmeld.io.options import TableKeywords, TableOptions, as_list
from airmeld.io.sources import Source
from airmeld.io.tables import Table
from airmeld.ledger import Ledger, counted, listed
from airmeld.study.reading import read_tables
from airmeld.units import MICROGRAMS

log = logging.getLogger(__name__)


@dataclass
class Finding:
    """One file. `needs` is empty when it can be used as it is."""

    name: str
    layout: str = "not known"
    facts: dict[str, str] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        rows = [("layout", self.layout), *self.facts.items()]
        rows += [("problem", problem) for problem in self.problems]
        rows += [("note", note) for note in self.notes]
        rows += [("needs", need) for need in self.needs or ["nothing"]]
        return "\n".join([self.name, *(f"  {label:<10} {text}" for label, text in rows)])


@dataclass(frozen=True)
class Inspection:
    files: list[Finding]

    def __str__(self) -> str:
        wanting = sum(bool(finding.needs) for finding in self.files)
        total = (
            f"{counted(len(self.files), 'file')}: {len(self.files) - wanting:,} ready, "
            f"{wanting:,} in need of something."
        )
        return "\n\n".join([*map(str, self.files), total])


def inspect(paths: Any, *, sites: Any = None, **table: Unpack[TableKeywords]) -> Inspection:
    """Say what each file is: its layout, sites, period, units, zone, problems and needs.

    Give the options that a file needs to see it as the other commands then would.
    """
    options, findings = TableOptions.parse(**table), []
    named = map(split_variable, as_list(paths))
    items = [(item, variable) for path, variable in named for item in gather(path)]
    for done, (item, variable) in enumerate(items):
        log.debug("Inspecting", extra={"progress": (done, len(items))})
        findings.append(_finding(item, variable, sites, options))
    return Inspection([finding for finding in findings if finding])


def _finding(item: Any, variable: str | None, sites: Any, options: TableOptions) -> Finding | None:
    """None for a file in a folder that is neither a grid nor a table."""
    is_file = isinstance(item, Source)
    finding = Finding(item.name if is_file else "the table")
    try:
        if is_file and not item.member and is_grid(item.path):
            _describe_grid(finding, f"{item.path}:{variable}" if variable else item.path, options)
        elif is_file and not item.may_be_table:
            return None
        else:
            _describe_table(finding, replace(item, named=True) if is_file else item, sites, options)
    except InputError as error:
        finding.needs.append(str(error).removeprefix(f"{finding.name}: "))
    return finding


def _describe_table(finding: Finding, item: Any, sites: Any, options: TableOptions) -> None:
    table = Table.open(item, options)
    finding.layout = f"{table.layout.name} ({table.holds})"
    frame, inputs, ledger, lacking = _read_with_stand_ins(item, sites, options)
    finding.needs += [str(error).removeprefix(f"{finding.name}: ") for error in lacking.values()]

    names = frame["site"].unique(maintain_order=True)
    finding.facts |= {"rows": f"{ledger.rows_read:,}", "sites": f"{len(names):,} ({listed(names)})"}
    if "time" in frame:
        first, last = (str(end)[:16] for end in (frame["time"].min(), frame["time"].max()))
        read_as = inputs.tables[0]
        clock = replace(read_as, options=replace(read_as.options, tz=options.tz)).clock(
            inputs.sites
        )
        in_utc = frame["time"].dtype != pl.Date and "tz" not in lacking
        finding.facts["period"] = f"{first} to {last}" + (" UTC" if in_utc else "")
        finding.facts["time zone"] = str(clock)
    if table.holds is Holds.SENSORS:
        measured = (name for name in frame.columns if name in (*SENSOR_PM, "rh", "temp_c"))
        finding.facts |= {"units": MICROGRAMS, "columns": listed(measured, 8)}
    elif table.holds is Holds.OBSERVATIONS:
        _describe_values(finding, table, frame)
    elif not table.lists_sites:
        finding.needs.append(str(table.lacks("site")).removeprefix(f"{finding.name}: "))
    if "pollutant" in lacking:
        stand_in = lacking["pollutant"].stand_in
        ledger.left_out.pop(f"not {stand_in}", None)
        finding.notes.append(f"of its pollutants, this describes {stand_in}")
    finding.problems += ledger.losses
    finding.notes += ledger.notes
    _describe_positions(finding, frame)


def _read_with_stand_ins(
    item: Any, sites: Any, options: TableOptions
) -> tuple[pl.DataFrame, Inputs, Ledger, dict[str, NeedsOptionError]]:
    """Also gives the refusal for each option that had to be stood in for."""
    lacking: dict[str, NeedsOptionError] = {}
    while True:
        ledger = Ledger()
        try:
            inputs = open_inputs([item], None, options, sites, ledger)
            return read_tables(inputs, options, ledger), inputs, ledger, lacking
        except NeedsOptionError as error:
            if error.option in lacking:
                raise
            lacking[error.option] = error
            stand_in: dict[str, Any] = {error.option: error.stand_in}
            options = replace(options, **stand_in)


def _describe_values(finding: Finding, table: Table, frame: pl.DataFrame) -> None:
    for name in ("pollutant", "units", "metric", "instrument"):
        if name in frame:
            finding.facts[name] = listed(frame[name].drop_nulls().unique().sort())
    if empty := frame["value"].null_count():
        finding.problems.append(f"{counted(empty, 'row')} with no value")
    if "units" not in frame and table.meanings.columns.get("value") != "value":
        finding.needs.append("it states no units. Give --units.")


def _describe_positions(finding: Finding, frame: pl.DataFrame) -> None:
    position = next((name for name in ("lat", "x_km") if name in frame), None)
    if position is None or not frame[position].count():
        finding.needs.append(
            "it has no positions. A map needs --sites, or --column for lat and lon (or x_km and "
            "y_km). Local days need those, or --tz."
        )
    elif unplaced := frame.filter(pl.col(position).is_null())["site"].n_unique():
        finding.problems.append(f"{counted(unplaced, 'site')} with no position")


def _describe_grid(finding: Finding, given: Any, options: TableOptions) -> None:
    # xarray is slow to load, and tables do without it.
    from airmeld.io.models import open_grid_input, read_field

    finding.layout = "grid"
    model = read_field(open_grid_input(given, options), options.pollutant)
    grid, frame = model.grid, model.frame(0)
    kinds = {
        "Grid": "rectilinear",
        "ProjectedGrid": "projected",
        "CurvilinearGrid": "2-D coordinates",
        "CellList": "list of cells",
    }
    finding.layout = f"grid ({kinds[type(grid).__name__]})"
    period = "none, so it serves every step"
    if model.times is not None:
        period = f"{model.times[0]} to {model.times[-1]}, {counted(len(model.times), 'frame')}"
    finding.facts |= {
        "variable": model.name.rpartition(":")[2],
        "cells": f"{grid.shape[0]:,} by {grid.shape[1]:,}",
        "extent": ",".join(f"{edge:.4g}" for edge in grid.extent) + " (west,south,east,north)",
        "period": period,
        **model.quantity.stated,
    }
    if missing := int(np.isnan(frame).sum()):
        finding.problems.append(f"{counted(missing, 'cell')} missing in the first frame")
    if model.quantity.units is None and options.units is None:
        finding.notes.append("it states no units, so it is taken to be in the stations'")
