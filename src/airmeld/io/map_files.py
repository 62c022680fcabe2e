"""Saves a map as netCDF, Zarr, GeoTIFF or a table, and opens it again."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
import xarray as xr

from airmeld.errors import InputError
from airmeld.grids import Grid
from airmeld.io.geotiff import fits_geotiff, write_geotiff
from airmeld.io.outputs import TABLE_SUFFIXES, atomically, write_table


def check_map_format(path: Path | None, grid: Grid) -> None:
    if path and path.suffix.lower() == ".tif" and not fits_geotiff(grid):
        raise InputError(
            f"{path.name}: GeoTIFF needs evenly spaced cells. Give --grid, or write .nc."
        )


def write_map(data: xr.Dataset, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix in TABLE_SUFFIXES:
        write_table(_as_table(data), path, json.loads(data.attrs["provenance"]))
        return
    with atomically(path) as scratch:
        (write_geotiff if suffix == ".tif" else write_whole)(data, scratch)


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
