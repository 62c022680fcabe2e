"""The share of land around each point, from the built-in outlines."""

from functools import cache

import numpy as np

from airmeld.arrays import Mask
from airmeld.fields import Field
from airmeld.grids import Box, Grid, Surface
from airmeld.io.polygons import outline_points
from airmeld.smoothing import smoothed
from airmeld.units import Quantity

_GLOBE = Box(-180, -90, 180, 90)
_DEGREES = 0.1
_COARSENING = {25: 1, 100: 4}
"""For each smoothing distance in km, how many cells of the land mask make one of its own."""


@cache
def land_shares() -> list[Field]:
    is_land = _land_mask()

    def share_within(km: int, cells: int) -> Field:
        grid = Grid.regular(_GLOBE, _DEGREES * cells, _DEGREES * cells, Surface.SPHERE)
        blocks = is_land.reshape(grid.shape[0], cells, grid.shape[1], cells)
        values = smoothed(blocks.mean(axis=(1, 3), dtype=np.float32), grid, km)[None]
        return Field(f"land within {km} km", grid, lambda *part: values[part], Quantity())

    return [share_within(km, cells) for km, cells in _COARSENING.items()]


def _land_mask() -> Mask:
    """A cell is land if an odd number of outlines cross its row to the west of its centre.

    GDAL gives the same mask, and adds half a second to every default map.
    """
    lat, lon = outline_points()
    y, x = (lat - _GLOBE.south) / _DEGREES - 0.5, (lon - _GLOBE.west) / _DEGREES - 0.5
    first_row = np.ceil(np.minimum(y[:-1], y[1:]))
    rows = np.nan_to_num(np.ceil(np.maximum(y[:-1], y[1:])) - first_row).astype(int)
    edge = np.repeat(np.arange(len(rows)), rows)
    row = first_row[edge] + np.arange(len(edge)) - (np.cumsum(rows) - rows)[edge]
    column = np.ceil(x[edge] + (row - y[edge]) * np.diff(x)[edge] / np.diff(y)[edge])
    crossings = np.zeros((round(180 / _DEGREES), round(360 / _DEGREES) + 1), dtype=bool)
    np.logical_xor.at(crossings, (row.astype(int), column.astype(int)), True)
    return np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
