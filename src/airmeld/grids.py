"""Rectilinear grids on the sphere and the plane, and interpolation on them."""

import math
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from airmeld.arrays import Floats, Ints, Mask
from airmeld.errors import InputError

EARTH_RADIUS_KM = 6371.0
KM_PER_DEGREE = math.radians(EARTH_RADIUS_KM)
MAX_CELLS = 200_000_000
_SLACK = 1e-9


class Surface(Enum):
    """What positions refer to. The value names their northward and eastward coordinates."""

    SPHERE = ("lat", "lon")
    PLANE = ("y_km", "x_km")

    def cartesian(self, north: Floats, east: Floats) -> Floats:
        """The (n, 3) points, in km, of coordinates that broadcast together."""
        xyz = np.zeros((*np.broadcast(north, east).shape, 3))
        if self is Surface.PLANE:
            xyz[..., 0], xyz[..., 1] = east, north
        else:
            # Wrapping first gives 180 and -180 the very same point.
            lat, lon = np.radians(north), np.radians(east % 360)
            from_axis = EARTH_RADIUS_KM * np.cos(lat)
            xyz[..., 0], xyz[..., 1] = from_axis * np.cos(lon), from_axis * np.sin(lon)
            xyz[..., 2] = EARTH_RADIUS_KM * np.sin(lat)
        return xyz.reshape(-1, 3)

    def coordinates(self, xyz: Floats) -> tuple[Floats, Floats]:
        """The inverse of `cartesian`."""
        x, y, z = xyz.T
        if self is Surface.PLANE:
            return y, x
        return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))


class Box(NamedTuple):
    """An extent. Across the dateline, `east` runs on past 180."""

    west: float
    south: float
    east: float
    north: float

    @classmethod
    def around(cls, north: Floats, east: Floats, surface: Surface) -> Self:
        """The smallest box that holds the points."""
        if surface is Surface.SPHERE:
            east = unwrap_longitudes((east + 180) % 360 - 180)
        return cls(float(east.min()), float(north.min()), float(east.max()), float(north.max()))

    def holds(self, north: Floats, east: Floats, surface: Surface) -> Mask:
        if surface is Surface.SPHERE:
            east = self.west + (east - self.west) % 360
        in_columns = (self.west <= east) & (east <= self.east)
        return (self.south <= north) & (north <= self.north) & in_columns


def unwrap_longitudes(longitudes: Floats) -> Floats:
    """Shift longitudes by whole turns so that their widest gap lies outside their range."""
    ordered = np.unique(longitudes)
    gaps = np.diff(ordered)
    if len(gaps) == 0 or gaps.max() <= 1.5 * (360 - np.ptp(ordered)) or np.ptp(ordered) >= 360:
        return longitudes
    unwrapped = np.where(longitudes <= ordered[gaps.argmax()], longitudes + 360, longitudes)
    return unwrapped - 360 if unwrapped.min() >= 180 else unwrapped


@dataclass(frozen=True)
class Axis:
    """Ascending cell centres, and the edges between and around them."""

    centres: Floats
    edges: Floats

    @classmethod
    def through(cls, centres: Floats, limit: float = math.inf) -> Self:
        """Edges halfway between two or more centres, and within ±`limit`."""
        padded = np.pad(centres, 1, mode="reflect", reflect_type="odd")
        return cls(centres, np.clip((padded[:-1] + padded[1:]) / 2, -limit, limit))

    @classmethod
    def regular(cls, start: float, stop: float, spacing: float, limit: float = math.inf) -> Self:
        """Cells from `start` until `stop` is covered, with edges within ±`limit`."""
        count = max(1, math.ceil((stop - start) / spacing - 1e-6))
        edges = np.clip(start + spacing * np.arange(count + 1), -limit, limit)
        return cls(np.round((edges[:-1] + edges[1:]) / 2, 10), np.round(edges, 10))

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, cells: slice) -> "Axis":
        return Axis(self.centres[cells], self.edges[cells.start : cells.stop + 1])

    @property
    def bounds(self) -> Floats:
        return np.column_stack([self.edges[:-1], self.edges[1:]])

    @cached_property
    def _positions(self) -> Floats:
        return np.arange(len(self) + 1.0)

    def bracket(self, at: Floats, wraps: bool = False) -> tuple[Ints, Ints, Floats, Mask]:
        """The centres on each side, the second's weight, and whether the axis covers the point."""
        centres = np.append(self.centres, self.centres[0] + 360) if wraps else self.centres
        position = np.interp(
            np.where(np.isnan(at), 0, at), centres, self._positions[: len(centres)]
        )
        first = position.astype(np.int64)
        inside = wraps | ((self.edges[0] - _SLACK <= at) & (at <= self.edges[-1] + _SLACK))
        return first % len(self), (first + 1) % len(self), position - first, inside


@dataclass(frozen=True)
class Grid:
    """Rows and columns along the coordinates of the surface. `meshes` has the other kinds."""

    north: Axis
    east: Axis
    surface: Surface

    @classmethod
    def through(cls, north: Floats, east: Floats, surface: Surface) -> Self:
        """The grid with these ascending cell centres."""
        grid = cls(Axis.through(north, _north_limit(surface)), Axis.through(east), surface)
        if grid.wraps:  # A global model's last rows reach the poles, wherever their centres lie.
            edges = grid.north.edges
            for end, inner in ((0, 1), (-1, -2)):
                if 90 - abs(edges[end]) < abs(edges[end] - edges[inner]):
                    edges[end] = math.copysign(90, edges[end])
        return grid

    @classmethod
    def regular(cls, box: Box, north_step: float, east_step: float, surface: Surface) -> Self:
        """Equal cells that cover the box, starting from its south-west corner."""
        require_cells(
            (1 + (box.north - box.south) / north_step) * (1 + (box.east - box.west) / east_step)
        )
        north = Axis.regular(box.south, box.north, north_step, _north_limit(surface))
        return cls(north, Axis.regular(box.west, box.east, east_step), surface)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.north), len(self.east)

    @property
    def wraps(self) -> bool:
        """Whether the grid circles the globe."""
        span = self.east.edges[-1] - self.east.edges[0]
        return self.surface is Surface.SPHERE and bool(span * (1 + 0.5 / len(self.east)) >= 360)

    @property
    def extent(self) -> Box:
        """The outer edges, with the western one from -180 to 180 on the sphere."""
        (south, north), (west, east) = self.north.edges[[0, -1]], self.east.edges[[0, -1]]
        if self.wraps:
            west, east = -180.0, 180.0
        elif self.surface is Surface.SPHERE and west >= 180:
            west, east = west - 360, east - 360
        return Box(float(west), float(south), float(east), float(north))

    def centres(
        self, rows: slice = slice(None), columns: slice = slice(None)
    ) -> tuple[Floats, Floats]:
        """The north and east of these cells on the surface, as arrays that broadcast together."""
        return self.north.centres[rows, None], self.east.centres[None, columns]

    def own_coordinates(self, north: Floats, east: Floats) -> tuple[Floats, Floats]:
        """Positions on the surface, in the terms of this grid's axes."""
        if self.surface is Surface.PLANE:
            return north, east
        start = self.east.centres[0] if self.wraps else self.east.edges[0] - _SLACK
        return north, start + (east - start) % 360

    def sample(self, values: Floats, north: Floats, east: Floats) -> Floats:
        """Interpolate bilinearly. The result is flat, and NaN off the grid.

        The outer half of an edge cell keeps the edge's value. A missing corner is passed over,
        unless the missing ones hold more than half of the weight.
        """
        north, east = self.own_coordinates(north, east)
        row, next_row, up, in_rows = self.north.bracket(north)
        column, next_column, right, in_columns = self.east.bracket(east, self.wraps)
        corners = [values[i, j] for i in (row, next_row) for j in (column, next_column)]

        def blend(at: list[Floats]) -> Floats:
            below, above = at[0] + right * (at[1] - at[0]), at[2] + right * (at[3] - at[2])
            return np.asarray(below + up * (above - below))

        result = blend(corners)
        if np.isnan(result).any():
            weight = blend([1.0 - np.isnan(corner) for corner in corners])
            result = blend(list(np.nan_to_num(corners))) / np.where(weight >= 0.5, weight, np.nan)
        return np.where(in_rows & in_columns, result, np.nan).ravel()

    def cell_of(self, north: Floats, east: Floats) -> Ints:
        """The flat index of the cell that holds each point, or -1."""
        north, east = self.own_coordinates(north, east)
        row, next_row, up, in_rows = self.north.bracket(north)
        column, next_column, right, in_columns = self.east.bracket(east, self.wraps)
        row, column = np.where(up < 0.5, row, next_row), np.where(right < 0.5, column, next_column)
        return np.where(in_rows & in_columns, row * self.shape[1] + column, -1).ravel()

    @property
    def areas(self) -> Floats:
        """Each cell's area in km²."""
        heights, widths = np.diff(self.north.edges), np.diff(self.east.edges)
        if self.surface is Surface.SPHERE:
            heights = EARTH_RADIUS_KM * np.diff(np.sin(np.radians(self.north.edges)))
            widths = KM_PER_DEGREE * widths
        return np.outer(heights, widths)

    def within(self, box: Box) -> "Grid":
        """The cells whose centres lie in the box."""
        east = self.east.centres
        if self.surface is Surface.SPHERE:
            east = box.west + (east - box.west) % 360
        rows = np.flatnonzero((box.south <= self.north.centres) & (self.north.centres <= box.north))
        columns = np.flatnonzero((box.west <= east) & (east <= box.east))
        require_cells(len(rows) * len(columns))
        columns = columns[np.argsort(east[columns])]
        bounds = self.east.bounds[columns] + (east - self.east.centres)[columns, None]
        east_axis = Axis(east[columns], np.append(bounds[:, 0], bounds[-1, 1]))
        return Grid(self.north[rows[0] : rows[-1] + 1], east_axis, self.surface)


CUT_THE_FILE = "Cut the file to a smaller region or period first."


def require_cells(
    count: float, remedy: str = "Give a coarser --grid, a smaller --bbox, or --start and --end."
) -> None:
    """Refuse a grid that is empty, or too large to hold."""
    if count == 0:
        raise InputError("No cell of the grid lies in --bbox. It is west,south,east,north.")
    if count > MAX_CELLS:
        raise InputError(
            f"That is {count:,.0f} grid values, and the limit is {MAX_CELLS:,}. {remedy}"
        )


def _north_limit(surface: Surface) -> float:
    return 90.0 if surface is Surface.SPHERE else math.inf


def bands(north: Floats) -> Floats:
    """Strips from south to north. Points sorted by strip, then eastward, lie near the next."""
    span = float(np.ptp(north)) if len(north) else 0.0
    return np.floor(north * (128 / span)) if span else np.zeros_like(north)
