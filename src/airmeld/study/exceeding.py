"""`exceedance`: the probability that a map passes each threshold, and its AQI categories."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from airmeld.arrays import Floats
from airmeld.errors import InputError
from airmeld.grids import require_cells
from airmeld.io.map_files import check_map_format, write_map
from airmeld.io.maps import map_dataset, provenance_attrs
from airmeld.io.options import as_list
from airmeld.io.outputs import GRID_SUFFIXES, TABLE_SUFFIXES, check_output, provenance
from airmeld.io.sources import PathLike
from airmeld.ledger import Ledger
from airmeld.metrics.categories import CATEGORIES
from airmeld.population.thresholds import Threshold, aqi_categories, has_aqi, threshold_for
from airmeld.population.uncertain_maps import UncertainMap
from airmeld.report.maps import AQI, Layer, map_figure, save_figure
from airmeld.report.paper_maps import exceedance_layers
from airmeld.study.saved_maps import SavedMap, open_map

_MOST_DRAWN = 4
_LIKELY = 0.9


def exceedance(
    map: Any,
    *,
    threshold: str | float | Sequence[str | float] | None = None,
    output: PathLike | None = None,
) -> xr.Dataset:
    """Map the probability that a monitor would read above each threshold.

    Args:
        map: A result of `fuse`, saved or not.
        threshold: Numbers in the map's units, or names such as `who`, `who-it1` and `us`.
        output: A file to write. It gets a PNG beside it.

    Returns:
        `exceedance_X` for each threshold, and `aqi_category` if the map's metric has an AQI.
    """
    ledger = Ledger()
    saved = open_map(map, ledger)
    grid, steps = saved.fused.grid, saved.fused.steps
    path = check_output(output, GRID_SUFFIXES + TABLE_SUFFIXES, saved.opened.sources)
    check_map_format(path, grid)
    data = exceedance_of(saved, as_list(threshold))
    record = provenance("exceedance", {"threshold": as_list(threshold)}, ledger)
    data.attrs["title"] = f"Exceedance: {saved.attrs.get('title', saved.name)}"
    data.attrs |= provenance_attrs(record)
    layers = exceedance_layers(data)
    lines = [_finding(layer, data[layer.variable].to_numpy()) for layer in layers]
    if path:
        picture = path.with_suffix(".png")
        write_map(data, path)
        save_figure(map_figure(data, grid, steps, layers[:_MOST_DRAWN]), picture)
        lines.append(f"Wrote {path} and {picture}")
    return data.assign_attrs(summary="\n".join(lines))


def exceedance_of(saved: SavedMap, given: list[Any]) -> xr.Dataset:
    fused, period = saved.fused, saved.fused.steps.period
    thresholds = [threshold_for(each, fused.quantity, period) for each in given]
    if thresholds and fused.sd is None:
        raise InputError(f"{saved.name} has no sd, so it has no probabilities. Give a map by fuse.")
    require_cells(fused.steps.count * fused.grid.areas.size)
    variables = {}
    for each in thresholds:
        attrs = {"long_name": f"probability above {each}", "units": "1", "threshold": each.value}
        variables[f"exceedance_{each.name.replace('.', '_')}"] = _probabilities(fused, each), attrs
    if has_aqi(fused.quantity, period):
        variables[AQI.variable] = _categories(fused)
    if not variables:
        raise InputError("Give --threshold: a number in the map's units, or a name such as who.")
    return map_dataset(fused.grid, fused.steps, variables)


def _finding(layer: Layer, values: Floats) -> str:
    if layer is AQI:
        return f"The worst AQI category is {CATEGORIES[int(np.nanmax(values, initial=0))].lower()}."
    likely = np.sum(values > _LIKELY) / max(np.isfinite(values).sum(), 1)
    return f"The {layer.title} is over {_LIKELY:.0%} in {likely:.1%} of all cells and steps."


def _probabilities(fused: UncertainMap, threshold: Threshold) -> Floats:
    frames = (fused.exceedance(step, threshold.value) for step in range(fused.steps.count))
    return np.array([frame.astype(np.float32) for frame in frames])


def _categories(fused: UncertainMap) -> tuple[Floats, dict[str, Any]]:
    frames = (aqi_categories(fused.estimate(s), fused.quantity) for s in range(fused.steps.count))
    return np.array([frame.astype(np.float32) for frame in frames]), {
        "long_name": "US AQI category of the estimate",
        "flag_values": np.arange(len(CATEGORIES), dtype=np.float32),
        "flag_meanings": " ".join(name.lower().replace(" ", "_") for name in CATEGORIES),
    }
