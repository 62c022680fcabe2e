"""The cells of a map, as `--grid` and `--bbox` describe them."""

import math
import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

from airmeld.errors import InputError
from airmeld.grids import KM_PER_DEGREE, Box, Grid, Surface
from airmeld.io.models import GridInput, read_grid
from airmeld.observations import Observations

_CELLS_ACROSS = 200
_SPACING = re.compile(r"([-+]?[\d.]+(?:e-?\d+)?)\s*(km|°|deg(?:rees?)?)?", re.IGNORECASE)


def is_spacing(grid: Any) -> bool:
    return isinstance(grid, Real) or (
        isinstance(grid, str) and bool(_SPACING.fullmatch(grid.strip()))
    )


def choose_grid(
    grid: Any, bbox: str | Sequence[float] | None, model: Grid | None, observations: Observations
) -> Grid:
    """A map covers the box, or else the model's extent, or else the observations'."""
    surface = observations.surface
    box = None if bbox is None else parse_box(bbox, surface)
    if isinstance(grid, GridInput) or (grid is None and model is not None):
        chosen = read_grid(grid) if isinstance(grid, GridInput) else model
        if chosen is None or chosen.surface is not surface:
            raise InputError(
                f"--grid needs the coordinates of the stations, {' and '.join(surface.value)}."
            )
        return chosen.within(box) if box else chosen

    extent = box or (
        model.extent if model else Box.around(observations.north, observations.east, surface)
    )
    north_step, east_step = _spacing(grid, extent, surface)
    if box is None:
        extent = _snapped(extent, north_step, east_step, surface, outwards=model is None)
    return Grid.regular(extent, north_step, east_step, surface)


def _spacing(grid: Any, extent: Box, surface: Surface) -> tuple[float, float]:
    if grid is None:  # A round spacing that gives a couple of hundred cells across.
        rough = max(extent.east - extent.west, extent.north - extent.south, 0.01) / _CELLS_ACROSS
        decade = 10.0 ** math.floor(math.log10(rough))
        step = next(n * decade for n in (1, 2, 5, 10) if n * decade >= rough)
        return step, step
    parts = _SPACING.fullmatch(str(grid).strip())
    size = float(parts[1]) if parts and parts[1].count(".") < 2 and parts[1] != "." else 0
    if not parts or size <= 0:
        raise InputError(f"--grid must be above 0, as in 0.5 (degrees) or 12km, not {grid}.")
    if surface is Surface.PLANE or (parts[2] or "").lower() != "km":
        return size, size
    middle = math.radians((extent.south + extent.north) / 2)
    return size / KM_PER_DEGREE, size / KM_PER_DEGREE / math.cos(middle)


def _snapped(
    extent: Box, north_step: float, east_step: float, surface: Surface, outwards: bool
) -> Box:
    """Edges on multiples of the spacing: around every station, or with centres inside a model."""

    def snap(low: float, high: float, step: float) -> tuple[float, float]:
        if outwards:
            return math.floor(low / step) * step, (math.floor(high / step) + 1) * step
        first, last = math.ceil(low / step - 0.5 - 1e-9), math.floor(high / step + 0.5 + 1e-9)
        return first * step, last * step

    (south, north), (west, east) = (
        snap(extent.south, extent.north, north_step),
        snap(extent.west, extent.east, east_step),
    )
    if surface is Surface.SPHERE:
        south, north = max(south, -90), min(north, 90)
        west, east = (-180, 180) if east - west >= 360 - east_step else (west, east)
    return Box(west, south, east, north)


def parse_box(bbox: str | Sequence[float], surface: Surface) -> Box:
    try:
        west, south, east, north = map(
            float, re.split(r"[,;\s]+", bbox.strip()) if isinstance(bbox, str) else bbox
        )
    except (ValueError, TypeError):
        raise InputError(
            f"--bbox needs four numbers, west,south,east,north, not {bbox!r}."
        ) from None
    on_sphere = surface is Surface.SPHERE
    if on_sphere and east < west:  # It crosses the dateline.
        east += 360
    fits = not on_sphere or (max(abs(south), abs(north)) <= 90 and east - west <= 360)
    if not (west < east and south < north and fits and math.isfinite(west + south + east + north)):
        raise InputError(f"--bbox {bbox} is not a box. Its order is west,south,east,north.")
    return Box(west, south, east, north)
