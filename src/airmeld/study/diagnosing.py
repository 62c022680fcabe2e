"""`diagnose`: where and how a model errs, by RAMP's curves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack, cast

import numpy as np
import polars as pl
import xarray as xr
from scipy.spatial import KDTree

from airmeld.arrays import Floats
from airmeld.errors import InputError
from airmeld.fusion.mapping import evaluate_at
from airmeld.fusion.methods import Method
from airmeld.fusion.points import positions_of
from airmeld.fusion.ramp import Ramp
from airmeld.geostat.geometry import cluster_centres
from airmeld.grids import require_cells
from airmeld.io.map_files import write_map
from airmeld.io.outputs import provenance, write_table
from airmeld.io.sources import PathLike
from airmeld.observations import Observations
from airmeld.report.curves import curves_figure
from airmeld.report.maps import Layer, map_figure, save_figure
from airmeld.study import fused_maps
from airmeld.study.cases import CaseKeywords, load_case
from airmeld.study.destinations import PointList, map_targets, read_points
from airmeld.study.folders import check_folder
from airmeld.study.results import step_labels
from airmeld.targets import GridTargets

if TYPE_CHECKING:
    import pandas as pd

_MAP_FILES, _CURVE_FILES = ("errors.nc", "errors.png"), ("curves.csv", "curves.png")
_NETWORKS, _STATIONS_TO_A_NETWORK = 8, 100
_LAYERS = [
    Layer("systematic_error", "RdBu_r", about_zero=True),
    Layer("random_error", "magma"),
    Layer("ramp_weight", "cividis", marks_stations=True, limits=(0, 1)),
]


@dataclass(frozen=True)
class Diagnosis:
    map: xr.Dataset | None
    curves: "pd.DataFrame | None"
    """A row for each point and bin: `bin_model`, and the mean and sd of the observations there."""
    summary: str

    def __str__(self) -> str:
        return self.summary


def diagnose(
    stations: Any,
    *,
    model: Any = None,
    grid: Any = None,
    bbox: str | Sequence[float] | None = None,
    at: Any = None,
    output: PathLike | None = None,
    **options: Unpack[CaseKeywords],
) -> Diagnosis:
    """Map a model's systematic and random error, or with `at`, give RAMP's curve at each point.

    The arguments are those of `fuse`, and `output` is a folder. Several models are judged as their
    M3Fusion composite. The errors mean little where `ramp_weight` is low: no station is near.
    `at="networks"` picks up to eight stations, each amid a cluster of others, at the last step.
    """
    method = Method("wramp")
    case = load_case(stations, model, [method], forecasts=False, **options)
    observations = case.observations
    if isinstance(at, str) and at == "networks":
        at = _in_each_network(observations)
    points = None if at is None else read_points(case, at)
    targets = points.targets if points else map_targets(case, grid, bbox)
    require_cells(len(targets))
    names = _CURVE_FILES if points else _MAP_FILES
    folder = check_folder(output, names, case.sources)

    offset = cast(Ramp, method.learn_offset(observations, case.settings))
    ramp = offset.condition(observations)
    found = evaluate_at(
        lambda block: ramp.diagnosis(block, bool(points)), targets, case.grids, shows_progress=True
    )
    if not found or np.isnan(found["model"]).all():
        raise InputError("No point has a position, a model and a time that the stations have.")
    record = provenance(
        "diagnose", case.given, case.ledger, fitted={"method": "wramp"} | offset.parameters
    )
    notes = fused_maps.ramp_notes(observations, case.settings.ramp, regional=True)
    summary = case.ledger.summary(*offset.findings, *notes, _typical_errors(found))
    wrote = f"\nWrote {' and '.join(names)} in {folder}" if folder else ""
    if points:
        curves = _curves(points, found)
        if curves.is_empty():
            raise InputError(
                "No station has a value near the points' times, so there is no curve. Give other "
                "times, or a larger --ramp-window."
            )
        if folder:
            write_table(curves, folder / names[0], record)
            save_figure(curves_figure(curves, observations.quantity.units), folder / names[1])
        return Diagnosis(None, curves.to_pandas(), summary + wrote)

    cells = cast(GridTargets, targets).grid
    data = fused_maps.dataset(cells, observations, found, record, summary)
    data.attrs["title"] = "Model error, by RAMP"
    if folder:
        write_map(data, folder / names[0])
        # Elsewhere the errors are those of distant stations, and would steal the colour scale.
        informed = data.where(data["ramp_weight"] > 0).assign(ramp_weight=data["ramp_weight"])
        save_figure(
            map_figure(informed, cells, observations.steps, _LAYERS, observations),
            folder / names[1],
        )
    return Diagnosis(data, None, summary + wrote)


def _typical_errors(found: dict[str, Floats]) -> str:
    informed = (found["ramp_weight"] > 0) & ~np.isnan(found["model"])
    if not informed.any():
        return "No station is within RAMP's radius, so the errors are those of distant ones."
    systematic, random = (
        np.median(found[name][informed]) for name in ("systematic_error", "random_error")
    )
    return (
        f"Near stations, the median error is {systematic:+.3g} systematic and {random:.3g} random."
    )


def _in_each_network(observations: Observations) -> pl.DataFrame:
    last = observations[observations.step == observations.step.max()]
    xyz = positions_of(last)
    centres = cluster_centres(xyz, min(_NETWORKS, len(last) // _STATIONS_TO_A_NETWORK))
    chosen = last[np.unique(KDTree(xyz).query(centres if len(centres) else [xyz.mean(axis=0)])[1])]
    north, east = observations.surface.value
    names = [observations.station_names[int(station)] for station in chosen.station]
    table = pl.DataFrame({"site": names, north: chosen.north, east: chosen.east})
    return table.with_columns(step_labels(last.steps, chosen.step)) if last.steps.period else table


def _curves(points: PointList, found: dict[str, Floats]) -> pl.DataFrame:
    curves = found.pop("curves")
    point, bin_ = np.nonzero(~np.isnan(curves[..., 0]))
    model, mean, variance = curves[point, bin_].T
    rows = points.rows.drop(*found, strict=False).hstack(pl.DataFrame(found, nan_to_null=True))
    return rows[point].with_columns(
        point=point + 1, bin_model=model, bin_mean=mean, bin_sd=np.sqrt(np.maximum(variance, 0))
    )
