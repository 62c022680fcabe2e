"""Opens each kind of grid file as an xarray dataset."""

import math
from typing import Any

import numpy as np
import polars as pl
import xarray as xr

from airmeld.errors import InputError
from airmeld.grids import CUT_THE_FILE, Surface, require_cells
from airmeld.io.geotiff import read_geotiff
from airmeld.io.grib import open_grib
from airmeld.io.sources import Source
from airmeld.io.tables import Table
from airmeld.ledger import Ledger


def open_grid_file(source: Source, engine: str, variable: str | None = None) -> xr.Dataset:
    """Only GRIB needs to know the `variable` that is wanted."""
    if source.member or source.file_name.endswith(".gz"):
        raise InputError("a grid cannot be read from an archive. Unpack it first.")
    try:
        if engine == "tiff":
            return read_geotiff(source.path)
        if engine == "cfgrib":
            return open_grib(source.path, variable)
        extra = {"consolidated": False} if engine == "zarr" else None
        return xr.open_dataset(
            source.path, engine=engine, cache=False, decode_timedelta=False, backend_kwargs=extra
        )
    except InputError:
        raise
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"cannot be read as a grid ({str(error).splitlines()[0]}).") from error


def from_cell_table(table: Table, column: str) -> xr.Dataset:
    """A table with a row for each cell and time. Cells that fill a lattice become a grid."""
    surface = Surface.SPHERE if table.has("lat") or not table.has("x_km") else Surface.PLANE
    table.require(*surface.value, column)
    chunks = list(table.chunks(Ledger(), keep_origin=True))
    if not chunks:
        raise InputError("it has no usable rows.")
    rows = pl.concat(chunks, how="diagonal_relaxed").drop_nulls(list(surface.value))
    if rows.height < 4:
        raise InputError("a table of cells needs at least four.")
    north, east = (rows[name].to_numpy() for name in surface.value)
    (northings, row), (eastings, col) = (np.unique(c, return_inverse=True) for c in (north, east))
    cells, cell = np.unique(row * len(eastings) + col, return_inverse=True)
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    coordinates: dict[str, Any]
    if len(northings) * len(eastings) <= 4 * len(cells):
        dims, shape, place = surface.value, (len(northings), len(eastings)), cells[cell]
        coordinates = dict(zip(dims, (northings, eastings), strict=True))
    else:
        dims, shape, place = ("cell",), (len(cells),), cell
        positions = (northings[cells // len(eastings)], eastings[cells % len(eastings)])
        coordinates = {name: ("cell", c) for name, c in zip(surface.value, positions, strict=True)}
    stamps = rows["time"].to_numpy() if "time" in rows else np.zeros(rows.height)
    times, frame = np.unique(stamps, return_inverse=True)
    require_cells(len(times) * math.prod(shape), CUT_THE_FILE)
    values = np.full((len(times), np.prod(shape)), np.nan)
    if len(np.unique(frame * values.shape[1] + place)) < rows.height:
        raise InputError(
            "a cell is listed twice for one time. If there are times, name them with --column "
            "time=NAME."
        )
    values[frame, place] = rows[column].to_numpy()
    attrs = {
        name: rows[name][0]
        for name in ("units", "pollutant", "metric")
        if name in rows and rows[name][0]
    }
    data = xr.Dataset({"model": (("time", *dims), values.reshape(-1, *shape), attrs)}, coordinates)
    return data.assign_coords(time=times) if "time" in rows else data.squeeze("time")
