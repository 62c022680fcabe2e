"""Gridded results as CF datasets."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from airmeld.arrays import Floats
from airmeld.fields import Field
from airmeld.grids import CUT_THE_FILE, EARTH_RADIUS_KM, Axis, Grid, Surface, require_cells
from airmeld.io.outputs import FORMAT_VERSION
from airmeld.meshes import CellList, Mesh, ProjectedGrid
from airmeld.periods import Steps

_AXES = {
    "lat": {"standard_name": "latitude", "units": "degrees_north"},
    "lon": {"standard_name": "longitude", "units": "degrees_east"},
    "y_km": {"standard_name": "projection_y_coordinate", "units": "km"},
    "x_km": {"standard_name": "projection_x_coordinate", "units": "km"},
    "y": {"standard_name": "projection_y_coordinate", "units": "m"},
    "x": {"standard_name": "projection_x_coordinate", "units": "m"},
}


def map_dataset(
    grid: Grid, steps: Steps, variables: Mapping[str, tuple[Floats, dict[str, Any]]]
) -> xr.Dataset:
    """`variables` holds the values, in the order (step, row, column), and their attributes."""
    coordinates, dims, shape = _grid_coordinates(grid), dims_of(grid, steps), _grid_shape(grid)
    if steps.period:
        clock = "local standard dates" if steps.period.is_dated else "UTC"
        attrs = {
            "standard_name": "time",
            "bounds": "time_bounds",
            "comment": f"Start of each period, in {clock}",
        }
        since = f"hours since {steps.starts[0]}".replace("T", " ")
        stored = {"units": since, "calendar": "proleptic_gregorian", "dtype": "float64"}
        bounds = np.column_stack([steps.starts, steps.edges[1:]])
        coordinates["time"] = ("time", steps.starts, attrs, stored)
        coordinates["time_bounds"] = (("time", "bounds"), bounds, {}, stored)
        shape = (steps.count, *shape)
    mapping = {"grid_mapping": "crs"} if "crs" in coordinates else {}
    return xr.Dataset(
        {
            name: (dims, values.reshape(shape), attrs | mapping)
            for name, (values, attrs) in variables.items()
        },
        coordinates,
        {"Conventions": "CF-1.10", "airmeld_format_version": FORMAT_VERSION},
    )


def provenance_attrs(record: Mapping[str, Any]) -> dict[str, str]:
    return {
        "history": f"{record['software']} {record['command']}",
        "provenance": json.dumps(record, ensure_ascii=False),
    }


def dims_of(grid: Grid, steps: Steps) -> tuple[str, ...]:
    return ("time", *_grid_dims(grid)) if steps.period else _grid_dims(grid)


def _grid_dims(grid: Grid) -> tuple[str, ...]:
    if isinstance(grid, CellList):
        return ("cell",)
    return ("y", "x") if isinstance(grid, Mesh) else grid.surface.value


def _grid_shape(grid: Grid) -> tuple[int, ...]:
    """A list of cells is held as one row, and written without it."""
    return grid.shape[1:] if isinstance(grid, CellList) else grid.shape


def field_array(field: Field) -> xr.DataArray:
    """All of a model's frames."""
    require_cells(max(len(field.middles), 1) * math.prod(field.grid.shape), CUT_THE_FILE)
    values = field.load(slice(None), slice(None))
    attrs = field.quantity.stated
    coordinates = _grid_coordinates(field.grid)
    coordinates = {name: entry for name, entry in coordinates.items() if "bounds" not in entry[0]}
    attrs |= {"grid_mapping": "crs"} if "crs" in coordinates else {}
    dims, shape = _grid_dims(field.grid), _grid_shape(field.grid)
    if field.times is not None:
        coordinates["time"] = field.starts
        dims, shape = ("time", *dims), (len(values), *shape)
    return xr.DataArray(
        values.reshape(shape), coordinates, dims, field.name.rpartition(":")[2], attrs
    )


def _grid_coordinates(grid: Grid) -> dict[str, Any]:
    def along(names: tuple[str, str]) -> dict[str, Any]:
        axes: dict[str, Axis] = dict(zip(names, (grid.north, grid.east), strict=True))
        centres = {n: (n, a.centres, _AXES[n] | {"bounds": f"{n}_bounds"}) for n, a in axes.items()}
        return centres | {f"{n}_bounds": ((n, "bounds"), a.bounds) for n, a in axes.items()}

    names = grid.surface.value
    coordinates: dict[str, Any] = {}
    if grid.surface is Surface.SPHERE:
        sphere = {"grid_mapping_name": "latitude_longitude", "earth_radius": EARTH_RADIUS_KM * 1000}
        coordinates["crs"] = ((), np.int32(0), sphere)
    if not isinstance(grid, Mesh):
        return coordinates | along(names)
    for name, values in zip(names, grid.centres(), strict=True):
        coordinates[name] = (_grid_dims(grid), values.reshape(_grid_shape(grid)), _AXES[name])
    if isinstance(grid, ProjectedGrid):
        from pyproj import CRS

        coordinates |= along(("y", "x")) | {"crs": ((), np.int32(0), CRS(grid.crs).to_cf())}
    return coordinates
