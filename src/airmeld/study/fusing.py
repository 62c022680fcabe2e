"""`fuse`: stations and models in, and a map or a table of points out."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl
import xarray as xr

from airmeld.blocks import Runner
from airmeld.cluster import runner_for
from airmeld.errors import InputError
from airmeld.fusion.methods import Method
from airmeld.grids import Grid, require_cells
from airmeld.io.map_files import check_map_format, open_saved, write_map
from airmeld.io.maps import dims_of, map_dataset
from airmeld.io.options import as_list
from airmeld.io.outputs import GRID_SUFFIXES, TABLE_SUFFIXES, check_output, provenance, write_table
from airmeld.io.sources import PathLike
from airmeld.io.stores import STREAMED_SUFFIXES, FileStore, MapShape, MemoryStore
from airmeld.io.unfinished import unfinished_output
from airmeld.ledger import counted
from airmeld.study import fused_maps
from airmeld.study.cases import Case, CaseKeywords, load_case
from airmeld.study.destinations import PointList, map_targets, read_points
from airmeld.study.fine_patterns import FinePattern
from airmeld.study.fingerprints import fingerprint_of
from airmeld.study.fused_maps import Tally
from airmeld.study.predicting import Destination, Fit, predict_into
from airmeld.study.results import deliver
from airmeld.targets import GridTargets

if TYPE_CHECKING:
    import pandas as pd

Cells = GridTargets | FinePattern
_ALWAYS = ("estimate", "sd", "offset", "model")
_PIECES_AT_ONCE = 2
"""Each fills the cores by itself. The second keeps them busy while the first is written."""
_MOST_LOADED = 4_000_000
_TOO_LARGE_TO_HOLD = (
    "Write it as .nc or .zarr, which have no such limit, or give a coarser --grid, a smaller "
    "--bbox, or --start and --end."
)


def fuse(
    stations: Any,
    *,
    model: Any = None,
    method: str = "auto",
    grid: Any = None,
    bbox: str | Sequence[float] | None = None,
    at: Any = None,
    downscale: Any = None,
    quantile: float | Sequence[float] = (),
    title: str | None = None,
    output: PathLike | None = None,
    restart: bool = False,
    scheduler: Any = None,
    **options: Unpack[CaseKeywords],
) -> "xr.Dataset | pd.DataFrame":
    """Fuse observations with models into a map, or into values at points.

    Args:
        stations: Files, folders, globs or archives, or pandas or polars tables.
        model: `FILE[:VARIABLE]`, an xarray object or a table of cells, or a list of them.
        method: `auto`, `becker2023`, a baseline, or an offset with or without `+bme`.
        grid: A spacing in degrees, one like `"12km"`, or a file or xarray object to copy.
        bbox: West, south, east and north.
        at: A table of points, in place of a grid.
        downscale: A finer model. The map moves to its grid and takes its pattern.
        quantile: Shares such as 0.05, each of which adds a variable such as `q05`.
        title: For the map and its picture.
        output: A file to write. A map also gets a PNG beside it. netCDF and Zarr are written a
            piece at a time, so they may be of any size, and a stopped job resumes.
        restart: Whether to discard what a stopped job has left of this output.
        scheduler: The address of a Dask scheduler, or a `distributed.Client`, to run the pieces.
        **options: `covariate`, `covariance`, `neighbours`, `start`, `end`, `column`, `units` and
            the others of `airmeld.study.cases.CaseKeywords`.

    Returns:
        `estimate`, `sd`, `offset` and `model`, as a dataset, or as a table with `at`.
        `attrs["summary"]` accounts for every row read, and says what was fitted. A map of
        over 4 million values that went to netCDF or Zarr is read from there as it is used.
    """
    if at is not None and any(option is not None for option in (grid, bbox, downscale)):
        raise InputError("Give either --at, or the options of a map: --grid, --bbox, --downscale.")
    chosen, quantiles = Method.named(method), as_list(quantile)
    if not all(0 < share < 1 for share in quantiles):
        raise InputError("--quantile is a share between 0 and 1, such as 0.95.")
    with runner_for(scheduler, _PIECES_AT_ONCE) as run:
        case = load_case(stations, model, [chosen], **options)
        job = _Job(case, chosen, quantiles, run)
        if at is not None:
            points = read_points(case, at)
            return job.table(points, check_output(output, TABLE_SUFFIXES, case.sources))
        targets = map_targets(case, grid, bbox)
        cells = targets if downscale is None else FinePattern.read(downscale, case, targets)
        path = check_output(output, GRID_SUFFIXES + TABLE_SUFFIXES, case.sources)
        check_map_format(path, cells.grid)
        if path and path.suffix.lower() in STREAMED_SUFFIXES:
            return job.streamed_map(cells, title, path, restart)
        return job.whole_map(cells, title, path)


def composite_weights(result: "xr.Dataset | pd.DataFrame") -> "pd.DataFrame":
    """The M3Fusion weights behind a result of `fuse`, with a row for each step and region."""
    return _fitted_table(result, "weights")


def sensor_verdicts(result: "xr.Dataset | pd.DataFrame") -> "pd.DataFrame":
    """For each sensor given to `fuse`, whether it was used, or why not."""
    return _fitted_table(result, "sensors")


def _fitted_table(result: "xr.Dataset | pd.DataFrame", name: str) -> "pd.DataFrame":
    record = result.attrs["provenance"]
    fitted = (json.loads(record) if isinstance(record, str) else record)["fitted"]
    if name not in fitted:
        raise InputError(f"This result of {fitted['method']} has no {name}.")
    return pl.DataFrame(fitted[name], infer_schema_length=None).to_pandas()


@dataclass(frozen=True)
class _Job:
    case: Case
    method: Method
    quantiles: list[float]
    run: Runner

    def table(self, points: PointList, path: Path | None) -> "pd.DataFrame":
        store = MemoryStore(points.targets.shape)
        fit = self._fill(store, points.targets)
        columns = store.arrays or dict.fromkeys(_ALWAYS, np.full(store.shape, np.nan))
        columns.pop("field_sd", None)  # It serves exposure, which takes a map.
        record, summary = self._account(fit, Tally.of(columns["estimate"], 1))
        results = pl.DataFrame(columns, nan_to_null=True)
        rows = points.rows.drop(*columns, strict=False).hstack(results)
        table = deliver(rows, path, record, summary)
        if path:
            table.attrs["summary"] += self._write_fitted(record, path)
        return table

    def whole_map(self, cells: Cells, title: str | None, path: Path | None) -> xr.Dataset:
        require_cells(math.prod(cells.shape), _TOO_LARGE_TO_HOLD)
        store, observations = MemoryStore(cells.shape), self.case.mapped
        fit = self._fill(store, cells)
        tally = Tally.of(store.arrays["estimate"], observations.steps.count)
        record, summary = self._account(fit, tally)
        data = fused_maps.dataset(cells.grid, observations, store.arrays, record, summary)
        data.attrs["title"] = title or data.attrs["title"]
        # As encoding, the groups travel with the dataset, and stay out of what xarray itself saves.
        data.encoding["groups"] = store.groups
        if path:
            write_map(data, path)
            data.attrs["summary"] += self._write_fitted(record, path)
            self._draw(data, cells.grid, tally, path)
        return data

    def streamed_map(
        self, cells: Cells, title: str | None, path: Path, restart: bool
    ) -> xr.Dataset:
        steps, quantity = self.case.mapped.steps, self.case.observations.quantity
        shape = MapShape(
            map_dataset(cells.grid, steps, {}),
            dims_of(cells.grid, steps),
            cells.piece_shape,
            partial(fused_maps.attrs_of, quantity),
        )
        fingerprint = fingerprint_of(self.case, self.method, self.quantiles, shape.empty)
        with unfinished_output(path, fingerprint, restart) as unfinished:
            store = FileStore(unfinished, shape, len(_ALWAYS) + 1 + len(self.quantiles))
            fit = self._fill(store, cells)
            with store.so_far() as data:
                tally = Tally.of(data["estimate"].variable, steps.count)
            record, summary = self._account(fit, tally)
            attrs = fused_maps.map_attrs(quantity, record, summary)
            store.finish(attrs | {"title": title or attrs["title"]})
        data = open_saved(path)
        if math.prod(cells.shape) <= _MOST_LOADED:
            data.load().close()
        data.attrs["summary"] += self._write_fitted(record, path)
        self._draw(data, cells.grid, tally, path)
        return data

    def _fill(self, store: MemoryStore | FileStore, destination: Destination) -> Fit:
        return predict_into(store, destination, self.case, self.method, self.quantiles, self.run)

    def _account(self, fit: Fit, tally: Tally) -> tuple[dict[str, Any], str]:
        """The provenance and the summary."""
        case, named = self.case, {"method": self.method.name}
        fitted = named | fit.parameters
        if case.sensor_verdicts is not None:
            fitted["sensors"] = case.sensor_verdicts.to_dicts()
        record = provenance("fuse", named | case.given, case.ledger, fitted=fitted)
        lines = fused_maps.describe(case, self.method, fit.findings, tally)
        return record, case.ledger.summary(*lines)

    def _write_fitted(self, record: dict[str, Any], path: Path) -> str:
        """The tables that go beside the output, and their lines of the summary."""
        lines = ""
        for name in (name for name in ("weights", "sensors") if name in record["fitted"]):
            table = path.with_suffix(f".{name}.csv")
            check_output(table, TABLE_SUFFIXES, self.case.sources)
            rows = pl.DataFrame(record["fitted"][name], infer_schema_length=None)
            write_table(rows, table, record | {"fitted": None})
            lines += f"\nWrote {table}"
        return lines

    def _draw(self, data: xr.Dataset, grid: Grid, tally: Tally, path: Path) -> None:
        from airmeld.report import maps  # Matplotlib is slow to load.

        observations, picture = self.case.mapped, path.with_suffix(".png")
        steps, layers = observations.steps, [maps.ESTIMATE, maps.SD]
        figure = maps.map_figure(data, grid, steps, layers, observations, tally.step_means)
        maps.save_figure(figure, picture)
        size = f"{counted(steps.count, 'map')} of {grid.shape[0]:,} by {grid.shape[1]:,} cells"
        data.attrs["summary"] += f"\nWrote {path} ({size}) and {picture}"
