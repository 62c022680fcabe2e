"""`map_report`: one offline page about a fused map, and about what other commands made of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import xarray as xr

from airmeld.errors import InputError
from airmeld.io.options import as_list
from airmeld.io.outputs import atomically, check_output, read_result
from airmeld.io.sources import PathLike
from airmeld.ledger import Ledger, listed
from airmeld.observations import Kind
from airmeld.population.residents import ALL
from airmeld.population.thresholds import has_aqi
from airmeld.population.uncertain_maps import Frames
from airmeld.report.map_findings import MapFindings, Result
from airmeld.report.map_page import map_page
from airmeld.report.map_view import Readings, ViewLayer, map_view
from airmeld.report.maps import ESTIMATE, SD, Layer
from airmeld.report.paper_maps import exceedance_layers
from airmeld.study import error_models
from airmeld.study.exceeding import exceedance_of
from airmeld.study.saved_maps import SavedMap, identity, open_map
from airmeld.study.variograms import semivariances


@dataclass(frozen=True)
class MapReport:
    html: str
    summary: str

    def __str__(self) -> str:
        return self.summary


def map_report(
    map: Any,
    *,
    threshold: str | float | Sequence[str | float] | None = None,
    validation: PathLike | None = None,
    exposure: PathLike | None = None,
    diagnosis: PathLike | Sequence[PathLike] | None = None,
    comparison: PathLike | None = None,
    title: str | None = None,
    output: PathLike | None = None,
) -> MapReport:
    """Write an interactive map, with its validation, exposure and methods, as one HTML file.

    Args:
        map: A result of `fuse`, in memory or saved as netCDF or Zarr.
        threshold: As for `exceedance`. Each gets a layer.
        validation, diagnosis, comparison: The folders that `validate`, `diagnose` and `compare`
            wrote.
        exposure: The table that `exposure` wrote for a population. A cohort's is refused.
        title: In place of the map's own.
        output: A file to write.
    """
    saved = open_map(map, Ledger())
    if "fitted" not in saved.record:
        raise InputError(f"{saved.name} is not a map by fuse. Give one, saved as .nc or .zarr.")
    path, fused = check_output(output, [".html"], saved.opened.sources), saved.fused
    results = _results(validation, exposure, as_list(diagnosis), comparison)
    for result in results.values():
        if isinstance(result, Result):
            _require_same_map(saved, result.record)
    chances = None
    if as_list(threshold) or has_aqi(fused.quantity, fused.steps.period):
        chances = exceedance_of(saved, as_list(threshold))
    group, variograms = saved.group(error_models.GROUP), []
    if group is not None and fused.errors:
        variograms = semivariances(fused.errors, group)
    step = _step_to_show(saved, results.get("exposure"))
    view = map_view(fused.grid, fused.steps, _layers(saved, chances), _readings(saved), step)
    title, data = title or saved.attrs["title"], saved.opened.datasets[0]
    page = map_page(
        MapFindings(
            title, data, saved.record, fused.steps, view, step, variograms, chances, **results
        )
    )
    html, lines = page.html(), page.verdict.lines
    if path:
        with atomically(path) as scratch:
            scratch.write_text(html, encoding="utf-8")
        lines.append(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB)")
    return MapReport(html, "\n".join(lines))


def _results(
    validation: PathLike | None,
    exposure: PathLike | None,
    diagnoses: list[PathLike],
    comparison: PathLike | None,
) -> dict[str, Any]:
    """As keywords of `MapFindings`."""
    found: dict[str, Any] = {}
    if validation:
        found["scores"] = _result(Path(validation, "scores.csv"), "validate")
        found["by_distance"] = _result(Path(validation, "by_distance.csv"), "validate")
    if exposure:
        found["exposure"] = _result(Path(exposure), "exposure")
        if "population" not in found["exposure"].record["settings"]:
            raise InputError(f"{exposure} is about a cohort, which never enters a report.")
    for folder in diagnoses:
        if has_map := (errors := Path(folder, "errors.nc")).is_file():
            found["ramp_errors"] = xr.open_dataset(errors, cache=False)
        if (curves := Path(folder, "curves.csv")).is_file() or not has_map:
            found["ramp_curves"] = _result(curves, "diagnose")
    if comparison:
        found["differences"] = _result(Path(comparison, "regions.csv"), "compare")
        found["difference"] = xr.open_dataset(Path(comparison, "difference.nc"), cache=False)
    return found


def _result(path: Path, command: str) -> Result:
    return Result(*read_result(path, command))


def _require_same_map(saved: SavedMap, record: Mapping[str, Any]) -> None:
    """A table left from another map, or from older inputs, would be shown as this map's own."""
    command = record["command"]
    if "maps" in record:
        if identity(saved.opened) not in record["maps"]:
            raise InputError(
                f"The result of {command} is of another map than {saved.name}, or of an earlier "
                f"one. Run {command} on this map."
            )
        return
    ours, theirs = ({e["name"]: e["sha256"] for e in r["inputs"]} for r in (saved.record, record))
    differing = [name for name, digest in theirs.items() if digest not in ours.values()]
    is_unrelated = ours and differing and len(differing) == len(theirs)
    if is_unrelated or ours.keys() & differing:
        raise InputError(
            f"The result of {command} comes from other data than {saved.name} does "
            f"({listed(differing)}). Run {command} on the map's inputs."
        )


def _step_to_show(saved: SavedMap, exposure: Result | None) -> int:
    """Of years, the last. Of an episode's days or hours, the worst."""
    fused, steps = saved.fused, saved.fused.steps
    if steps.period is None or steps.period.unit == "Y":
        return steps.count - 1
    if exposure and (whole := exposure.table.filter(region=ALL).drop_nulls("mean")).height:
        worst = whole.sort("mean")["time"].tail(1).cast(pl.Datetime("ms")).to_numpy()
        return int(steps.locate(worst)[0]) % steps.count
    return int(np.argmax([np.nansum(fused.estimate(step)) for step in range(steps.count)]))


def _layers(saved: SavedMap, chances: xr.Dataset | None) -> list[ViewLayer]:
    fused, units = saved.fused, saved.fused.quantity.units
    layers = [ViewLayer(ESTIMATE, fused.estimate, units)]
    layers += [ViewLayer(SD, fused.sd, units)] if fused.sd else []
    if saved.record["settings"].get("model") and (model := saved.frames("model")):
        correction = Layer("correction", "RdBu_r", about_zero=True, label="correction to the model")
        layers += [
            ViewLayer(Layer("model", "viridis"), model, units),
            ViewLayer(
                correction, lambda s: fused.estimate(s) - model(s), units, ("estimate", "model")
            ),
        ]

    def frames(variable: xr.DataArray) -> Frames:
        return variable.to_numpy().reshape(fused.steps.count, -1).__getitem__

    if chances is not None:
        layers += [ViewLayer(s, frames(chances[s.variable])) for s in exceedance_layers(chances)]
    return layers


def _readings(saved: SavedMap) -> Readings | None:
    group, fused = saved.group("observations"), saved.fused
    if group is None:
        return None
    north, east, step, value, kind = (
        group[name].to_numpy() for name in (*fused.grid.surface.value, "step", "value", "kind")
    )
    # The observations may begin before the map, which may itself be a part of the one saved.
    lead = saved.record["settings"].get("lead_in_steps", 0)
    first = fused.errors.steps[0] if fused.errors else lead
    return Readings(north, east, step - first, value, kind == Kind.SENSOR)
