"""The interactive map: its layers, packed small enough to travel inside the page.

templates/map_view.js unpacks one frame at a time, and draws it with plotly.js.
"""

import base64
import html
import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from airmeld.arrays import Floats, Ints, Mask
from airmeld.blocks import run_blocks
from airmeld.grids import Grid
from airmeld.meshes import CurvilinearGrid
from airmeld.periods import Steps
from airmeld.report.map_geometry import (
    cell_positions,
    is_in_km,
    limits_of,
    outlines_within,
    placed,
    stretch_of,
)
from airmeld.report.maps import Layer
from airmeld.report.page import MapView
from airmeld.units import pretty_units

_MOST_BYTES = 14_000_000
"""For the frames. With plotly.js and the figures, that keeps a page under 25 MB."""
_MOST_STEPS, _MOST_CELLS, _OUTLINE_PIXELS = 400, 1_100_000, 2500
_MISSING = -(2**30)


@dataclass(frozen=True)
class ViewLayer:
    style: Layer
    frames: Callable[[int], Floats]
    units: str | None = None
    less: tuple[str, str] | None = None
    """The two layers of which this is the difference. It then takes no room in the page."""


@dataclass(frozen=True)
class Readings:
    """The observations, sorted by step."""

    north: Floats
    east: Floats
    step: Ints
    value: Floats
    is_sensor: Mask


def map_view(
    grid: Grid,
    steps: Steps,
    layers: Sequence[ViewLayer],
    readings: Readings | None,
    first_step: int,
) -> MapView:
    """The first layer is the estimate. A map too large for a page shows fewer cells or steps."""
    spread = np.linspace(0, steps.count - 1, _MOST_STEPS).round().astype(int)
    shown = np.union1d(spread, [first_step]).tolist()
    grid, cells = _drawable(grid)
    trial = [first_step, *shown[:: max(len(shown) // 6, 1)]]
    sample = {layer.style.variable: _stack(layer, trial, cells) for layer in layers}
    precision = _precision(sample[layers[0].style.variable])
    stored = {each.style.variable: _unit(each.style, precision) for each in layers if not each.less}

    def expected_bytes(skip: int) -> float:
        frames = ((f[::skip, ::skip], unit) for n, unit in stored.items() for f in sample[n])
        return sum(len(_packed(*frame)) for frame in frames) * len(shown) / len(trial)

    skip = math.ceil(math.sqrt(cells.size / _MOST_CELLS))
    while expected_bytes(skip) > _MOST_BYTES:
        skip += 1
    cells, limits = cells[::skip, ::skip], limits_of(grid)

    def described(layer: ViewLayer) -> dict[str, Any]:
        name = layer.style.variable
        # On one scale, the model and the estimate can be compared by eye.
        style = _style(layer, sample["estimate" if name == "model" else name])
        if layer.less:
            return style | {"less": layer.less}
        unit, frames = stored[name], (_stack(layer, [step], cells)[0] for step in shown)
        packed = list(run_blocks(lambda frame: _packed(frame, unit), frames))
        return style | {"unit": unit, "frames": packed}

    x, y = (np.append(edges[:-1:skip], edges[-1]) for edges in cell_positions(grid))
    decimals = max(4 - math.floor(math.log10(limits[1] - limits[0])), 0)
    outlines = outlines_within(grid, limits, _OUTLINE_PIXELS)
    data = {
        "x": x.round(6).tolist(),
        "y": y.round(6).tolist(),
        "axes": ["x (km)", "y (km)"] if is_in_km(grid) else ["longitude", "latitude"],
        "stretch": stretch_of(grid),
        "missing": _MISSING,
        "decimals": max(round(-math.log10(precision)), 0),
        "steps": [steps.label(step) for step in shown],
        "layers": {layer.style.variable: described(layer) for layer in layers},
        "outlines": [_packed(row[None], 10**-decimals) for row in outlines],
        "outlineUnit": 10**-decimals,
        "stations": readings and _stations(readings, grid, shown, precision),
    }
    notes = []
    if len(shown) < steps.count:
        notes.append(f"The page shows {len(shown)} of {steps.count:,} steps.")
    if skip > 1:
        notes.append(f"To stay small, it shows one row and column in {skip}.")
    titles = {layer.style.variable: layer.style.title for layer in layers}
    return MapView(
        " ".join(notes), titles, len(shown), shown.index(first_step), readings is not None, data
    )


def _drawable(grid: Grid) -> tuple[Grid, Ints]:
    """A grid of rows and columns, and the map's cell (or -1) to show in each of its own."""
    if not isinstance(grid, CurvilinearGrid):
        return grid, np.arange(math.prod(grid.shape)).reshape(grid.shape)
    box, across = grid.extent, 2 * math.sqrt(math.prod(grid.shape))
    spacing = (box.north - box.south) / across, (box.east - box.west) / across
    regular = Grid.regular(box, *spacing, grid.surface)
    return regular, grid.cell_of(*regular.centres()).reshape(regular.shape)


def _stack(layer: ViewLayer, steps: list[int], cells: Ints) -> Floats:
    return np.array([np.append(layer.frames(step), np.nan)[cells] for step in steps])


def _precision(values: Floats) -> float:
    """A power of ten that gives a usual value about three digits."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return 10.0 ** math.floor(math.log10(np.median(sizes) / 70)) if len(sizes) else 1.0


def _unit(style: Layer, precision: float) -> float:
    """Classes are whole, and probabilities go by the percent."""
    return 1 if style.classes else 0.01 if style.limits else precision


def _style(layer: ViewLayer, sample: Floats) -> dict[str, Any]:
    style = layer.style
    scale = style.scale(sample)
    if style.classes:
        count = len(style.classes)
        colours = [
            ((n + end) / count, to_hex(scale.cmap(n))) for n in range(count) for end in (0, 1)
        ]
    else:
        colours = [(at, to_hex(scale.cmap(at))) for at in np.linspace(0, 1, 17).tolist()]
    return {
        "title": style.title,
        "units": html.escape(pretty_units(layer.units) or "", quote=False),  # Plotly reads tags.
        "colours": colours,
        "limits": scale.get_clim(),
        "classes": style.classes,
        "isShare": style.limits == (0, 1),
        "outline": style.outline_colour,
    }


def _stations(readings: Readings, grid: Grid, shown: list[int], unit: float) -> dict[str, Any]:
    x, y = placed(grid, readings.north, readings.east, limits_of(grid)[0])
    sites, site = np.unique(
        np.column_stack([~readings.is_sensor, x, y]), axis=0, return_inverse=True
    )

    def frame(step: int) -> str:
        rows = slice(*np.searchsorted(readings.step, [step, step + 1]))
        counts = np.bincount(site[rows], minlength=len(sites))
        sums = np.bincount(site[rows], readings.value[rows], len(sites))
        return _packed((sums / np.where(counts > 0, counts, np.nan))[None], unit)

    is_monitor, x, y = sites.round(4).T.tolist()
    return {
        "x": x,
        "y": y,
        "isMonitor": is_monitor,
        "unit": unit,
        "frames": list(map(frame, shown)),
    }


def _packed(values: Floats, unit: float) -> str:
    """Whole units, each less the one before, with like bytes together, deflated, in base 64."""
    whole = np.nan_to_num(values.ravel() / unit, nan=_MISSING).clip(_MISSING, -_MISSING - 1)
    changes = np.diff(whole.round().astype("<i4"), prepend=np.int32(0))
    folded = (changes << 1) ^ (changes >> 31)  # Small changes of either sign get small codes.
    planes = folded.view(np.uint8).reshape(-1, 4).T
    return base64.b64encode(zlib.compress(planes.tobytes())).decode()
