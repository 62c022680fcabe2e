"""The one grid reader: `FILE[:VARIABLE]`, or an xarray object, as a field in our units."""

import os
import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import xarray as xr

from airmeld.arrays import Floats
from airmeld.errors import InputError, concerning, unknown
from airmeld.fields import Field
from airmeld.grids import Grid
from airmeld.io import axes
from airmeld.io.formats import engine_for, split_variable
from airmeld.io.grid_files import from_cell_table, open_grid_file
from airmeld.io.options import TableOptions, as_list
from airmeld.io.sources import Source, find_sources
from airmeld.io.tables import Table
from airmeld.io.unpacking import unpacked_once
from airmeld.ledger import Ledger, listed
from airmeld.units import Quantity, conversion, metric_in, pollutant_in


@dataclass(frozen=True)
class GridInput:
    """The datasets that make up one model, and the variable asked for."""

    name: str
    sources: list[Source]
    datasets: list[xr.Dataset]
    variable: str | None = None
    level: int | None = None


def open_grid_input(given: Any, options: TableOptions) -> GridInput:
    if isinstance(given, xr.DataArray):
        name = str(given.name or "model")
        return GridInput(name, [], [given.to_dataset(name=name)], name)
    if isinstance(given, xr.Dataset):
        return GridInput("the dataset", [], [given])
    if isinstance(given, pl.DataFrame | pl.LazyFrame) or hasattr(given, "reset_index"):
        return GridInput("the table", [], [_cells(given, None, options)])
    if not (as_list(given) and all(isinstance(each, str | os.PathLike) for each in as_list(given))):
        raise InputError(
            f"Give a grid as paths, one xarray object or one table, not {type(given).__name__}."
        )

    paths, asked = zip(*map(split_variable, as_list(given)), strict=True)
    variable, _, index = (asked[0] or "").removesuffix("]").partition("[")
    level = int(index) if re.fullmatch(r"-?\d+", index) else None
    sources, datasets = [], []
    found = [(source, engine_for(source)) for source in find_sources(paths)]
    has_grids = any(engine for _, engine in found)
    for source, engine in found:
        if engine or not has_grids:
            with concerning(source.name):
                datasets.append(
                    open_grid_file(source, engine, variable)
                    if engine
                    else _cells(source, variable, options)
                )
            sources.append(source)
    if not sources:
        raise InputError(f"{paths[0]}: no grid was found there. Check the path.")
    return GridInput(Path(paths[0]).name, sources, datasets, variable if has_grids else None, level)


def _cells(given: Any, column: str | None, options: TableOptions) -> xr.Dataset:
    if column:
        options = replace(options, columns=options.columns | {"model": [column]})
    table = Table.open(given, replace(options, constants={}))
    return from_cell_table(
        table, "model" if table.has("model") or column or not table.has("value") else "value"
    )


def read_grid(grids: GridInput) -> Grid:
    """The cells of the file's largest variable, whatever that holds."""
    data = grids.datasets[0]
    with concerning(grids.name):
        if grids.variable:
            return axes.horizontal(data, _variable(data, grids.variable, None)).grid
        everywhere = xr.DataArray(
            np.broadcast_to(0, list(data.sizes.values())), dims=list(data.sizes)
        )
        largest = max(
            data.data_vars.values(), key=lambda variable: variable.size, default=everywhere
        )
        return axes.horizontal(data, largest).grid


def described_by(field: Field, options: TableOptions) -> Field:
    """With the units and the metric that the user gave, where the file states none."""
    stated = field.quantity
    units, metric = stated.units or options.units, stated.metric or options.metric
    return replace(field, quantity=replace(stated, units=units, metric=metric))


def read_field(grids: GridInput, pollutant: str | None, ledger: Ledger | None = None) -> Field:
    """The surface values, in the file's own units. Several files are joined along time."""
    with concerning(grids.name):
        parts = [_part(data, grids, pollutant) for data in grids.datasets]
        field = parts[0] if len(parts) == 1 and _in_order(parts[0]) else _joined(parts)
    stored = stored_variable(grids, pollutant)
    if _is_packed(stored):
        field = unpacked_once(field, np.promote_types(stored.dtype, np.float32))
    if ledger is not None:
        ledger.checksums |= {source.name: source.checksum() for source in grids.sources}
    return field


def stored_variable(grids: GridInput, pollutant: str | None = None) -> xr.DataArray:
    """The one that `read_field` takes, as the first file has it."""
    return _variable(grids.datasets[0], grids.variable, pollutant)


def _is_packed(variable: xr.DataArray) -> bool:
    """Whether a part of a frame costs as much to read as the whole: netCDF-4, Zarr and GRIB."""
    return bool(variable.encoding.get("preferred_chunks")) or "GRIB_paramId" in variable.attrs


def in_units(field: Field, pollutant: str | None, units: str | None = None) -> Field:
    """Convert to the units given, or else to ours. A field that states none stays as it is."""
    stated = field.quantity
    if stated.units is None:
        return field
    if pollutant and stated.pollutant not in (None, pollutant):
        raise InputError(
            f"{field.name} is {stated.pollutant}, and {pollutant} is wanted. Name the variable: "
            "FILE:VARIABLE."
        )
    with concerning(field.name):
        units, factor = conversion(stated.units, stated.pollutant or pollutant, units)
    quantity = replace(stated, units=units, pollutant=stated.pollutant or pollutant)
    return replace(
        field, load=lambda frames, rows: field.load(frames, rows) * factor, quantity=quantity
    )


def _variable(data: xr.Dataset, wanted: str | None, pollutant: str | None) -> xr.DataArray:
    gridded = {
        str(name): variable
        for name, variable in data.data_vars.items()
        if variable.dtype.kind in "fiu" and (variable.ndim >= 2 or "cell" in variable.dims)
        if not re.search(r"bnds|bounds|^TFLAG$|^X?LAT|^X?LON", str(name), re.IGNORECASE)
    }
    if wanted:
        if wanted in data.data_vars:
            return data[wanted]
        alike = [name for name in gridded if name.lower() == wanted.lower()]
        if len(alike) != 1:
            raise unknown("variable", wanted, gridded)
        return gridded[alike[0]]
    named = {
        name: v
        for name, v in gridded.items()
        if (found := _pollutant_of(v)) and pollutant in (None, found)
    }
    ours = {name: gridded[name] for name in gridded if name == "estimate"}
    for candidates in (gridded, ours, named):
        if len(candidates) == 1:
            return next(iter(candidates.values()))
    choices = list(named or gridded)
    if not choices:
        raise InputError("it holds no gridded variable.")
    raise InputError(f"it holds {listed(choices, 20)}. Choose one, as in FILE:{choices[0]}.")


def _pollutant_of(variable: xr.DataArray) -> str | None:
    words = [variable.attrs.get("pollutant"), variable.name, variable.attrs.get("standard_name")]
    found = (pollutant_in(re.sub("(?i)vmr|mmr", "", str(word))) for word in words if word)
    return next(filter(None, found), None)


def _part(data: xr.Dataset, grids: GridInput, pollutant: str | None) -> Field:
    variable = _variable(data, grids.variable, pollutant)
    across, along = axes.horizontal(data, variable), axes.temporal(data, variable)
    others = [dim for dim in variable.dims if dim not in (*across.dims, along.dim)]
    variable = variable.isel({dim: 0 for dim in others if variable.sizes[dim] == 1})
    vertical = [dim for dim in others if dim in variable.dims]
    if len(vertical) > 1:
        raise InputError(
            f"{variable.name} also runs along {listed(vertical)}. Select one surface field first."
        )
    layers = [variable]
    for dim in vertical:
        count = variable.sizes[dim]
        if grids.level is not None and not -count <= grids.level < count:
            raise InputError(f"{dim} has only {count} levels, counted from 0.")
        levels = axes.surface_levels(data, variable, dim) if grids.level is None else [grids.level]
        layers = [variable.isel({dim: level}) for level in levels]

    def read(layer: xr.DataArray, frames: slice, rows: slice) -> Floats:
        wanted = across.rows[rows]
        span = slice(int(wanted.min()), int(wanted.max()) + 1)
        picks: dict[Hashable, slice] = {} if along.dim is None else {along.dim: frames}
        if len(across.dims) == 2:  # A list of cells has no rows to pick.
            picks[across.dims[0]] = span
        part = layer.variable.isel(picks).load()
        values = part.transpose(..., *across.dims).to_numpy().astype(float)
        values = values.reshape(-1, span.stop - span.start, values.shape[-1])
        values = values[:, wanted - span.start][:, :, across.columns]
        # Fill values that the file does not declare.
        values[~(np.abs(values) < 1e19) | (values == -999) | (values == -9999)] = np.nan
        return np.asarray(values)

    def load(frames: slice, rows: slice) -> Floats:
        values = read(layers[0], frames, rows)
        for layer in layers[1:]:
            if not np.isnan(values).any():
                break
            values = np.where(np.isnan(values), read(layer, frames, rows), values)
        return values

    attrs = variable.attrs
    described = " ".join(str(attrs.get(key, "")) for key in ("var_desc", "long_name"))
    metric = attrs.get("metric") or metric_in(str(variable.name)) or metric_in(described)
    units = str(attrs.get("units", "")).strip() or None
    quantity = Quantity(units, _pollutant_of(variable), metric)
    name = grids.name if not grids.sources else f"{grids.name}:{variable.name}"
    return Field(name, across.grid, load, quantity, along.times, along.bounds)


def _in_order(field: Field) -> bool:
    return field.times is None or bool((np.diff(field.times) > np.timedelta64(0)).all())


def _first_centre(grid: Grid) -> list[float]:
    return [position.item() for position in grid.centres(slice(1), slice(1))]


def _joined(parts: list[Field]) -> Field:
    """Frames in order of time. Where files overlap, as forecasts do, the later file wins."""
    first = parts[0]
    for part in parts:
        if part.times is None:
            raise InputError(
                "several files with no times cannot be one model. Give each its own --model."
            )
        alike = (part.grid.shape, part.quantity) == (first.grid.shape, first.quantity)
        if not (alike and np.allclose(_first_centre(part.grid), _first_centre(first.grid))):
            raise InputError("its files differ in grid or units. Give each model its own --model.")
    frames = {
        time: (part, index)
        for part in parts
        for index, time in enumerate(np.asarray(part.times))
        if not np.isnat(time)
    }
    times = np.array(sorted(frames))
    ordered = [frames[time] for time in times]

    def load(wanted: slice, rows: slice) -> Floats:
        runs: list[tuple[Field, slice]] = []
        for part, index in ordered[wanted]:
            if runs and runs[-1][0] is part and runs[-1][1].stop == index:
                runs[-1] = (part, slice(runs[-1][1].start, index + 1))
            else:
                runs.append((part, slice(index, index + 1)))
        return np.concatenate([part.load(run, rows) for part, run in runs])

    bounds = [part.time_bounds[index] for part, index in ordered if part.time_bounds is not None]
    return replace(
        first,
        load=load,
        times=times,
        time_bounds=np.array(bounds) if len(bounds) == len(times) else None,
    )
