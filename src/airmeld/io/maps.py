"""Gridded results as CF datasets, and as netCDF, Zarr, GeoTIFF or tables."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import xarray as xr

from airmeld.arrays import Floats
from airmeld.errors import InputError
from airmeld.fields import Field
from airmeld.grids import EARTH_RADIUS_KM, Axis, Grid, Surface, require_cells
from airmeld.io.outputs import FORMAT_VERSION, TABLE_SUFFIXES, atomically, write_table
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
    require_cells(max(len(field.middles), 1) * math.prod(field.grid.shape))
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


def check_map_format(path: Path | None, grid: Grid) -> None:
    if path is None or path.suffix.lower() != ".tif":
        return
    even = all(
        np.allclose(np.diff(a.centres), np.diff(a.centres)[:1], rtol=1e-4)
        for a in (grid.north, grid.east)
    )
    if not even or (isinstance(grid, Mesh) and not isinstance(grid, ProjectedGrid)):
        raise InputError(
            f"{path.name}: GeoTIFF needs evenly spaced cells. Give --grid, or write .nc."
        )


def write_map(data: xr.Dataset, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        write_table(_as_table(data), path, json.loads(data.attrs["provenance"]))
        return
    with atomically(path) as scratch:
        (_write_geotiff if suffix == ".tif" else write_whole)(data, scratch)


def write_whole(data: xr.Dataset, path: Path) -> None:
    """As netCDF or Zarr, by the suffix."""
    _save(_encoded(data), path, None)


def add_groups(groups: Mapping[str, xr.Dataset], path: Path) -> None:
    for name, group in groups.items():
        _save(group, path, name)


def _save(data: xr.Dataset, path: Path, group: str | None) -> None:
    if path.suffix.lower() == ".zarr":
        data.to_zarr(path, group=group, mode="w", zarr_format=2, consolidated=group is None)
    else:
        data.to_netcdf(path, mode="a" if group else "w", group=group, engine="netcdf4")


def open_saved(path: Path, group: str | None = None) -> xr.Dataset:
    """Lazily, with bounds and the CRS as coordinates."""
    options: dict[str, Any] = {"engine": "zarr", "consolidated": False}
    data = xr.open_dataset(
        path, group=group, cache=False, **options if path.is_dir() else {"engine": "netcdf4"}
    )
    described = data.set_coords(_described(data))
    described.set_close(data.close)
    return described


def read_group(path: Path, name: str) -> xr.Dataset | None:
    """One of the groups of a saved map, if the file has it."""
    try:
        with open_saved(path, name) as group:
            return group.load()
    except (OSError, KeyError):
        return None


def _described(data: xr.Dataset) -> list[Any]:
    return [name for name in data.variables if "bounds" in data[name].dims or name == "crs"]


def _encoded(data: xr.Dataset) -> xr.Dataset:
    """CF wants no fill values on coordinates, and bounds and the CRS not listed among them."""
    plain = data.copy().reset_coords(_described(data) if data.data_vars else None)
    for name in data.coords:
        plain[name].encoding["_FillValue"] = None
    return plain


def _as_table(data: xr.Dataset) -> pl.DataFrame:
    first = next(iter(data.data_vars.values()))
    names = [
        *(n for n in ("time", "lat", "lon", "y_km", "x_km") if n in data.coords),
        *data.data_vars,
    ]
    columns = {str(n): data[n].broadcast_like(first).to_numpy().ravel() for n in names}
    if "time" not in columns:
        return pl.DataFrame(columns, nan_to_null=True)
    unit = "M8[ms]" if data["time"].attrs["comment"].endswith("UTC") else "M8[D]"
    return pl.DataFrame(columns | {"time": columns["time"].astype(unit)}, nan_to_null=True)


def _write_geotiff(data: xr.Dataset, path: Path) -> None:
    """A band for each variable and step, north up."""
    import rasterio

    bands = {}
    for name, variable in data.data_vars.items():
        for layer in variable if "time" in variable.dims else [variable]:
            when = (
                f" {np.datetime_as_string(layer['time'].to_numpy(), 'm')}"
                if data.sizes.get("time", 1) > 1
                else ""
            )
            bands[f"{name}{when}"] = layer
    north, east = (data[f"{dim}_bounds"].to_numpy() for dim in layer.dims)
    # A cell at a pole is cut short, so the spacing comes from the centres where it can.
    height, width = (np.median(np.diff(bounds)) for bounds in (north, east))
    top, left = data[layer.dims[0]].to_numpy()[-1] + height / 2, east[0, 0]
    crs = data["crs"].attrs.get("crs_wkt", "EPSG:4326") if "crs" in data.coords else None
    profile = {
        "height": len(north),
        "width": len(east),
        "count": len(bands),
        "dtype": "float32",
        "nodata": np.nan,
    }
    placement = rasterio.Affine(width, 0, left, 0, -height, top)
    with rasterio.open(
        path,
        "w",
        "GTiff",
        crs=crs,
        transform=placement,
        interleave="band",
        compress="deflate",
        **profile,
    ) as image:
        for number, layer in enumerate(bands.values(), 1):
            image.write(layer.to_numpy()[::-1].astype(np.float32), number)
        image.descriptions = tuple(bands)
        image.units = tuple(layer.attrs.get("units", "") for layer in bands.values())
        image.update_tags(provenance=data.attrs["provenance"])
