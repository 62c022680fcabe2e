"""Named areas of the globe, and a partition of it among them with soft borders."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely
from scipy.ndimage import binary_erosion
from scipy.spatial import KDTree

from airmeld.arrays import Floats, Ints
from airmeld.grids import KM_PER_DEGREE, Box, Grid, Surface
from airmeld.smoothing import smoothed

MAX_REGIONS = 500
_CELLS_ACROSS = 720
_BLEND_KM = 250.0


@dataclass(frozen=True, eq=False)
class Regions:
    names: tuple[str, ...]
    shapes: Any
    """An array of shapely polygons, in degrees."""
    owner: Ints
    """The region of each shape."""

    def locate(self, lat: Floats, lon: Floats) -> Ints:
        """The region that holds each point, or -1. Where shapes overlap, the first wins."""
        lat, lon = (np.ravel(values) for values in np.broadcast_arrays(lat, lon))
        region = np.full(len(lat), -1)
        northward = np.argsort(lat, kind="stable")
        ordered = lat[northward]
        for shape, owner in zip(self.shapes, self.owner, strict=True):
            west, south, east, north = shape.bounds
            near = northward[ordered.searchsorted(south) : ordered.searchsorted(north, "right")]
            near = near[region[near] < 0]
            turned = west + (lon[near] - west) % 360
            near, turned = near[turned <= east], turned[turned <= east]
            if len(near):
                shapely.prepare(shape)
                region[near[shapely.intersects_xy(shape, turned, lat[near])]] = owner
        return region

    def locate_near(self, lat: Floats, lon: Floats, degrees: float) -> Ints:
        """The region that comes within this distance of each point, or -1. The first wins."""
        points = shapely.STRtree(shapely.points((lon + 180) % 360 - 180, lat))
        shape, point = points.query(self.shapes, "dwithin", distance=degrees)
        first = np.full(len(lat), len(self.shapes))
        np.minimum.at(first, point, shape)
        return np.append(self.owner, -1)[first]

    def nearest(self, lat: Floats, lon: Floats) -> Ints:
        """As `locate`, but a point in no region takes the nearest."""
        grid, owners = self._partition
        region = self.locate(lat, lon)
        return np.where(region < 0, owners.ravel()[grid.cell_of(*self._clamped(lat, lon))], region)

    def blend(self, lat: Floats, lon: Floats, values: Floats) -> Floats:
        """Each point's row of (regions, columns) values, passing smoothly over the borders."""
        grid, (lat, lon) = self._partition[0], self._clamped(lat, lon)
        touched = np.flatnonzero(
            self._shares.reshape(len(values), -1)[:, np.unique(grid.cell_of(lat, lon))].any(axis=1)
        )
        shares = np.column_stack([grid.sample(self._shares[i], lat, lon) for i in touched])
        return shares @ values[touched] / shares.sum(axis=1, keepdims=True)

    @cached_property
    def extent(self) -> Box:
        west, south, east, north = shapely.total_bounds(self.shapes)
        return Box(-180, -90, 180, 90) if east - west > 180 else Box(west, south, east, north)

    @property
    def _span(self) -> float:
        return max(self.extent.east - self.extent.west, self.extent.north - self.extent.south)

    def _clamped(self, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
        west, south, east, north = self.extent
        middle = (west + east) / 2
        about_middle = (lon - middle + 180) % 360 - 180 + middle
        return np.clip(lat, south, north), np.clip(about_middle, west, east)

    @cached_property
    def _partition(self) -> tuple[Grid, Ints]:
        """A grid, and the nearest region to each of its cells."""
        west, south, east, north = self.extent
        margin = self._span / 8 if east - west < 360 else 0
        step = self._span / _CELLS_ACROSS
        grid = Grid.regular(
            Box(west - margin, south, east + margin, north), step, step, Surface.SPHERE
        )
        owners = self.locate(*grid.centres())
        # A shape too small to hold a cell's centre still gets one cell.
        lon, lat = shapely.get_coordinates(shapely.centroid(self.shapes)).T
        unseen = ~np.isin(self.owner, owners)
        owners[grid.cell_of(lat[unseen], lon[unseen])] = self.owner[unseen]
        xyz, held = Surface.SPHERE.cartesian(*grid.centres()), owners >= 0
        shore = held & ~binary_erosion(held.reshape(grid.shape)).ravel()
        owners[~held] = owners[shore][KDTree(xyz[shore]).query(xyz[~held], workers=-1)[1]]
        return grid, owners.reshape(grid.shape)

    @cached_property
    def _shares(self) -> Floats:
        grid, owners = self._partition
        sd_km = min(_BLEND_KM, self._span * KM_PER_DEGREE / 100)
        shares = np.array([smoothed(owners == i, grid, sd_km) for i in range(len(self.names))])
        return np.maximum(shares - 1e-5, 0)  # Less than this is rounding.
