"""Pictures of gridded results: a panel for each variable and step."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from airmeld.arrays import Floats, Ints
from airmeld.grids import Grid
from airmeld.io.outputs import atomically
from airmeld.meshes import CellList, Mesh, ProjectedGrid
from airmeld.metrics.categories import CATEGORIES
from airmeld.observations import Observations
from airmeld.periods import Steps
from airmeld.report.figures.style import AQI_COLOURS
from airmeld.report.map_geometry import (
    cell_positions,
    is_in_km,
    limits_of,
    outlines_within,
    placed,
    stretch_of,
)
from airmeld.units import with_units

MOST_STEPS = 4
_PANEL_INCHES = 6.0
_MOST_CELLS_ACROSS = 1500
_LOGARITHMIC_SPAN, _WIDEST_SPAN = 20, 1000
_INCHES_TO_A_TICK = 0.9
_MONITOR_COLOUR, _SENSOR_COLOUR = "cyan", "lime"


@dataclass(frozen=True)
class Layer:
    variable: str
    colours: str | Colormap
    about_zero: bool = False
    marks_stations: bool = False
    limits: tuple[float, float] | None = None
    label: str = ""
    classes: tuple[str, ...] = ()
    """The name of each whole value, if the layer holds classes."""

    @property
    def title(self) -> str:
        return self.label or self.variable.replace("_", " ")

    @property
    def outline_colour(self) -> str:
        if self.about_zero or self.classes:
            return "#333333"
        # Shares reach both ends of their scale.
        return "#909090" if self.limits == (0, 1) else "white"

    def scale(self, values: Floats) -> ScalarMappable:
        if self.limits:
            return ScalarMappable(Normalize(*self.limits), self.colours)
        known = values[np.isfinite(values)]
        low, high = np.quantile(known, [0.001, 0.999]) if len(known) else (0, 1)
        if self.about_zero:
            high = max(-low, high, 1e-9)
            low = -high
        return ScalarMappable(Normalize(low, high), self.colours)

    def picture_scale(self, values: Floats) -> ScalarMappable:
        """Logarithmic where a plume would otherwise leave the rest of the map in one colour."""
        positive = values[np.isfinite(values) & (values > 0)]
        if len(positive) and not (self.limits or self.about_zero):
            low, high = np.quantile(positive, [0.01, 0.999])  # A few clean cells do not decide it.
            if high > _LOGARITHMIC_SPAN * low:
                return ScalarMappable(LogNorm(max(low, high / _WIDEST_SPAN), high), self.colours)
        return self.scale(values)


ESTIMATE = Layer("estimate", "viridis")
SD = Layer("sd", "magma", marks_stations=True)
AQI = Layer(
    "aqi_category",
    ListedColormap(AQI_COLOURS),
    limits=(-0.5, len(CATEGORIES) - 0.5),
    label="AQI category",
    classes=tuple(name.replace("Unhealthy for sensitive", "Sensitive") for name in CATEGORIES),
)


def save_figure(figure: Figure, path: Path) -> None:
    with atomically(path) as scratch:
        figure.savefig(scratch, dpi=120)


def map_figure(
    data: xr.Dataset,
    grid: Grid,
    steps: Steps,
    layers: Sequence[Layer],
    stations: Observations | None = None,
    step_means: Floats | None = None,
) -> Figure:
    """Up to four steps, evenly spread, and among them the first layer's highest.

    With that layer's `step_means`, no more of a map on disk is read than is drawn.
    """
    if step_means is None:
        frames = data[layers[0].variable].to_numpy().reshape(steps.count, -1)
        step_means = np.array([np.nan if np.isnan(f).all() else np.nanmean(f) for f in frames])
    shown = _steps_to_show(step_means)
    west, east, south, north = limits = limits_of(grid)
    in_km, stretch = is_in_km(grid), stretch_of(grid)
    shape = float(np.clip(stretch * (north - south) / max(east - west, 1e-9), 0.3, 1.2))
    # Wide maps stack downwards. Squarer ones run across, with a row for each variable.
    across = shape > 0.65 and len(shown) > 1
    rows, columns = (len(layers), len(shown)) if across else (len(shown), len(layers))
    inches = _PANEL_INCHES * min(2.6 / columns, 1.0 if columns * rows > 1 else 1.5)
    size = (columns * inches + 1.5, rows * (inches * shape + 0.4) + (0.9 if across else 1.6))
    figure = Figure(figsize=size, layout="compressed")
    laid_out = figure.subplots(rows, columns, squeeze=False, sharex=True, sharey=True)
    outlines = outlines_within(grid, limits)
    line_width = 0.4 if outlines.shape[1] > 2000 else 1.0

    for layer, panels in zip(layers, laid_out if across else laid_out.T, strict=True):
        variable, name = data[layer.variable], layer.title
        frames = np.array([_thinned(variable, grid, step) for step in shown], dtype=float)
        scale = layer.picture_scale(frames)
        if is_logarithmic := isinstance(scale.norm, LogNorm):  # Or zeros would look missing.
            frames = np.maximum(frames, scale.get_clim()[0] / 2)
        for axes, step, frame in zip(panels, shown, frames, strict=True):
            _draw(axes, grid, frame, scale)
            axes.plot(*outlines, color=layer.outline_colour, linewidth=line_width, alpha=0.7)
            if stations and layer.marks_stations:
                _mark_stations(axes, grid, stations[stations.step == step], west)
            axes.set(xlim=limits[:2], ylim=limits[2:], aspect=stretch, facecolor="0.85")
            heading = ["" if layer.label else name, steps.label(step)]  # A label is too long.
            axes.set_title(", ".join(filter(None, heading)), loc="left", fontsize=11)
        label = with_units(name, variable.attrs.get("units"))
        if stations and layer.marks_stations:
            has_sensors = stations.is_sensor.any()
            label += "\ncyan: monitors; green: sensors" if has_sensors else "; dots are stations"
        side = "right" if across else "bottom"
        extend = "neither" if layer.limits == (0, 1) or layer.classes else "both"
        bar = figure.colorbar(
            scale, ax=panels, location=side, label=label, extend=extend, aspect=30, pad=0.02
        )
        if is_logarithmic:
            bar.set_ticks(LogLocator(subs=(1, 2, 5)))
            bar.formatter, bar.minorformatter = StrMethodFormatter("{x:g}"), NullFormatter()
        if layer.classes:
            names = [name.replace(" ", "\n") for name in layer.classes]
            bar.set_ticks(range(len(names)), labels=names, fontsize=8)

    for axes in laid_out[-1]:
        axes.set_xticks(_inner_ticks(west, east, inches))
        axes.ticklabel_format(useOffset=False)
        axes.set_xlabel("x (km)" if in_km else "longitude")
    for axes in laid_out[:, 0]:
        axes.set_ylabel("y (km)" if in_km else "latitude")
    part = f" ({len(shown)} of {steps.count:,} steps)" if len(shown) < steps.count else ""
    if title := data.attrs["title"] + part:
        figure.suptitle(title, parse_math=False, wrap=True)
    return figure


def _stride(grid: Grid) -> int:
    """Of the cells that are drawn. Those that state their own positions all are."""
    is_lattice = isinstance(grid, ProjectedGrid) or not isinstance(grid, Mesh)
    return max(grid.shape) // _MOST_CELLS_ACROSS + 1 if is_lattice else 1


def _thinned(variable: xr.DataArray, grid: Grid, step: int) -> Floats:
    frame = variable.isel(time=step) if "time" in variable.dims else variable
    rows = frame[:: _stride(grid)].to_numpy()
    return np.atleast_2d(rows)[:, :: _stride(grid)]


def _steps_to_show(means: Floats) -> Ints:
    shown = np.unique(np.linspace(0, len(means) - 1, MOST_STEPS).round().astype(int))
    highest = np.argmax(np.nan_to_num(means, nan=-np.inf))
    shown[np.argmin(abs(shown - highest))] = highest
    return shown


def _inner_ticks(west: float, east: float, inches: float) -> Floats:
    """None is so near a panel's side that its label would meet one of the next panel."""
    margin = (east - west) * min(_INCHES_TO_A_TICK / 3 / inches, 0.25)
    low, high = west + margin, east - margin
    locator = MaxNLocator(max(int(inches / _INCHES_TO_A_TICK), 2), steps=[1, 2, 5, 10])
    ticks = np.asarray(locator.tick_values(low, high))
    return ticks[(low <= ticks) & (ticks <= high)]


def _draw(axes: Axes, grid: Grid, values: Floats, scale: ScalarMappable) -> None:
    x, y = cell_positions(grid)
    style = {"cmap": scale.cmap, "norm": scale.norm}
    if isinstance(grid, CellList):
        size = 1.2 * (72 * _PANEL_INCHES) ** 2 / values.size
        axes.scatter(x, y, size, values, marker="s", linewidths=0, **style)  # type: ignore[arg-type]
    elif x.ndim == 2:
        axes.pcolormesh(x, y, values, shading="nearest", **style)  # type: ignore[arg-type]
    else:
        x, y = (np.append(edges[: -1 : _stride(grid)], edges[-1]) for edges in (x, y))
        axes.pcolorfast(x, y, values, **style)  # type: ignore[arg-type]


def _mark_stations(axes: Axes, grid: Grid, stations: Observations, west: float) -> None:
    x, y = placed(grid, stations.north, stations.east, west)
    sensor = stations.is_sensor
    size = np.clip(60 / np.sqrt(np.sum(~sensor) + 1), 0.7, 4)
    small = min(size / 2, np.clip(30 / np.sqrt(np.sum(sensor) + 1), 0.5, 2))
    for rows, colour, points in ((sensor, _SENSOR_COLOUR, small), (~sensor, _MONITOR_COLOUR, size)):
        axes.plot(x[rows], y[rows], "o", color=colour, markersize=points, markeredgewidth=0)
