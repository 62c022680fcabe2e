"""Where a grid's cells, the stations and the outlines lie on a flat picture."""

import numpy as np

from airmeld.arrays import Floats
from airmeld.grids import Grid, Surface
from airmeld.io.polygons import outline_points
from airmeld.meshes import Mesh, ProjectedGrid


def is_in_km(grid: Grid) -> bool:
    return grid.surface is Surface.PLANE or isinstance(grid, ProjectedGrid)


def stretch_of(grid: Grid) -> float:
    """How much longer a unit of y is than one of x, in the middle of the map."""
    south, north = limits_of(grid)[2:]
    return 1.0 if is_in_km(grid) else float(1 / np.cos(np.radians(min(abs(south + north) / 2, 70))))


def placed(grid: Grid, north: Floats, east: Floats, west: float) -> tuple[Floats, Floats]:
    """Positions on the surface, as the (x, y) of a panel that starts at `west`."""
    if isinstance(grid, ProjectedGrid):
        y, x = grid.own_coordinates(north, east)
        return x / 1000, y / 1000
    return (west + (east - west) % 360 if grid.surface is Surface.SPHERE else east), north


def outlines_within(
    grid: Grid, limits: tuple[float, float, float, float], across: int = 1000
) -> Floats:
    """Coasts and borders, as rows of x and y with NaN between the lines, thinned to the pixels."""
    if grid.surface is Surface.PLANE:
        return np.empty((2, 0))
    west, east, south, north = limits
    points = np.array(placed(grid, *outline_points(), (west + east) / 2 - 180))
    inside = (west <= points[0]) & (points[0] <= east) & (south <= points[1]) & (points[1] <= north)
    inside |= np.roll(inside, 1) | np.roll(inside, -1)  # A line runs on to the edge.
    inside &= np.isfinite(points).all(axis=0)
    pixels = np.where(inside, points, np.inf) * (across / (east - west))
    pixels = np.nan_to_num(pixels.round(), posinf=1e9)
    points = np.where(inside, points, np.nan)[:, np.append(True, np.diff(pixels).any(axis=0))]
    leaps = abs(np.diff(points[0])) > max((east - west) / 2, 180)
    return np.insert(points, np.flatnonzero(leaps) + 1, np.nan, 1)


def cell_positions(grid: Grid) -> tuple[Floats, Floats]:
    """Where to draw the cells: (x, y) edges, or centres where only those are known."""
    if isinstance(grid, ProjectedGrid):
        return grid.east.edges / 1000, grid.north.edges / 1000
    if not isinstance(grid, Mesh):
        return grid.east.edges, grid.north.edges
    north, east = grid.centres()
    west = grid.extent.west
    return (west + (east - west + 1e-9) % 360 if grid.surface is Surface.SPHERE else east), north


def limits_of(grid: Grid) -> tuple[float, float, float, float]:
    x, y = cell_positions(grid)
    return float(x.min()), float(x.max()), float(y.min()), float(y.max())
