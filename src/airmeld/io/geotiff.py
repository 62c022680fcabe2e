"""GeoTIFF, in and out. rasterio is slow to load, so it is imported where it is used."""

from pathlib import Path

import numpy as np
import xarray as xr

from airmeld.errors import InputError
from airmeld.grids import CUT_THE_FILE, Grid, require_cells
from airmeld.meshes import CurvilinearGrid


def read_geotiff(path: Path) -> xr.Dataset:
    """Each band is a variable, named by its description or else band1, band2 and so on."""
    import rasterio

    with rasterio.open(path, driver="GTiff") as image:
        require_cells(image.width * image.height * image.count, CUT_THE_FILE)
        placement = image.transform
        if image.crs is None or placement.b or placement.d:
            raise InputError("the image has no coordinate system, or is rotated. Warp it north-up.")
        bands = {}
        for index in range(image.count):
            values = image.read(index + 1, masked=True).astype(float).filled(np.nan)
            attrs = {"grid_mapping": "crs", "units": image.units[index] or ""}
            name = image.descriptions[index] or f"band{index + 1}"
            bands[name] = (("y", "x"), values * image.scales[index] + image.offsets[index], attrs)
        coordinates = {
            "y": placement.f + placement.e * (np.arange(image.height) + 0.5),
            "x": placement.c + placement.a * (np.arange(image.width) + 0.5),
            "crs": ((), 0, {"crs_wkt": image.crs.to_wkt()}),
        }
        return xr.Dataset(bands, coordinates)


def fits_geotiff(grid: Grid) -> bool:
    """Whether the cells are evenly spaced along the axes of some coordinate system."""
    if isinstance(grid, CurvilinearGrid):
        return False
    gaps = (np.diff(axis.centres) for axis in (grid.north, grid.east))
    return all(np.allclose(each, each[:1], rtol=1e-4) for each in gaps)


def write_geotiff(data: xr.Dataset, path: Path) -> None:
    """A band for each variable and step, north up."""
    import rasterio

    bands = _bands(data)
    first = next(iter(bands.values()))
    north, east = (data[f"{dim}_bounds"].to_numpy() for dim in first.dims)
    # A cell at a pole is cut short, so the spacing comes from the centres where it can.
    height, width = (np.median(np.diff(bounds)) for bounds in (north, east))
    top, left = data[first.dims[0]].to_numpy()[-1] + height / 2, east[0, 0]
    with rasterio.open(
        path,
        "w",
        "GTiff",
        height=len(north),
        width=len(east),
        count=len(bands),
        dtype="float32",
        nodata=np.nan,
        crs=data["crs"].attrs.get("crs_wkt", "EPSG:4326") if "crs" in data.coords else None,
        transform=rasterio.Affine(width, 0, left, 0, -height, top),
        interleave="band",
        compress="deflate",
    ) as image:
        for number, band in enumerate(bands.values(), 1):
            image.write(band.to_numpy()[::-1].astype(np.float32), number)
        image.descriptions = tuple(bands)
        image.units = tuple(band.attrs.get("units", "") for band in bands.values())
        image.update_tags(provenance=data.attrs["provenance"])


def _bands(data: xr.Dataset) -> dict[str, xr.DataArray]:
    """By name, which tells the time only if there are several."""
    if data.sizes.get("time", 1) == 1:
        step = data.isel(time=0, missing_dims="ignore")
        return {str(name): variable for name, variable in step.data_vars.items()}
    return {
        f"{name} {np.datetime_as_string(band['time'].to_numpy(), 'm')}": band
        for name, variable in data.data_vars.items()
        for band in variable
    }
